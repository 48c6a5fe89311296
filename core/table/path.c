#include "core/table/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/numeric.h"

#define DIGITS "0123456789"
#define WHOLE SIZE_MAX
enum { LONGEST_NAME = 255, LONGEST_NUMERAL = 40, MOST_PAIRS = 12 };

Numeral numeral_at(const char *text) {
    const char *end = text + strspn(text, DIGITS);
    const bool has_point =
        end > text && (*end == '.' || *end == 'p') && isdigit((unsigned char)end[1]);
    return (Numeral){text, has_point ? end + 1 + strspn(end + 1, DIGITS) : end, has_point};
}

static size_t length_of(Numeral numeral) {
    return (size_t)(numeral.end - numeral.start);
}

double numeral_value(Numeral numeral, size_t whole_digits) {
    char text[LONGEST_NUMERAL + 2];
    const size_t length = min_size(length_of(numeral), LONGEST_NUMERAL),
                 whole = min_size(length,
                                  numeral.has_point ? strspn(numeral.start, DIGITS) : whole_digits),
                 rest = min_size(length, whole + numeral.has_point);
    snprintf(text, sizeof text, "%.*s.%.*s", (int)whole, numeral.start, (int)(length - rest),
             numeral.start + rest);
    return strtod(text, NULL);
}

void label_append(Label *label, const char *text, size_t length) {
    size_t used = strlen(label->text);
    for (size_t i = 0, dot = used && length; i < length + dot; i++) {
        if (used == LONGEST_LABEL)
            memmove(label->text, label->text + 1, --used);
        const char c = (char)(i < dot ? '.' : text[i - dot]);
        label->text[used++] = (char)(isalnum((unsigned char)c) || c == '.' || c == '-' ? c : '_');
    }
    label->text[used] = 0;
    if (label->text[0] == '.' || label->text[0] == '-')
        label->text[0] = '_';
}

/* A word of a name is a run of such pairs, as in L12T4b1.60k13575. */
typedef struct {
    char key[12]; /* in lower case */
    const char *letters;
    bool negative;
    Numeral number;
} Pair;

typedef struct {
    size_t count;
    Pair pair[MOST_PAIRS];
    const char *rest; /* what follows the last number */
} Word;

static size_t letters_at(const char *text) {
    size_t count = 0;
    while (isalpha((unsigned char)text[count]))
        count++;
    return count;
}

static bool is_one_of(const char *key, const char *const *keys) {
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}
#define IS(key, ...) is_one_of(key, (const char *const[]){__VA_ARGS__, NULL})

static Word word_at(const char *text) {
    Word word = {.rest = text};
    for (Pair *pair = word.pair; word.count < MOST_PAIRS; word.count++, pair++) {
        const size_t letters = letters_at(word.rest);
        if (!letters || letters >= sizeof pair->key)
            break;
        for (size_t i = 0; i < letters; i++)
            pair->key[i] = (char)tolower((unsigned char)word.rest[i]);
        const char *at = word.rest + letters;
        const bool spelt_out = IS(pair->key, "beta", "mass", "kappa", "am", "ns", "nt", "nf",
                                  "seed", "stream", "chain");
        at += *at == '=' || (spelt_out && (*at == '_' || *at == '-'));
        pair->letters = word.rest;
        pair->negative = *at == '-';
        pair->number = numeral_at(at + (*at == '-' || *at == '+'));
        if (!length_of(pair->number) || (pair->negative && !pair->number.has_point))
            break;
        word.rest = pair->number.end;
    }
    return word;
}

static size_t count_key(const Word *word, const char *key) {
    size_t count = 0;
    for (size_t i = 0; i < word->count; i++)
        count += strcmp(word->pair[i].key, key) == 0;
    return count;
}

typedef struct {
    PathFacts *facts;
    bool told; /* by the current name */
    Error *err;
} Reader;

static bool tell(Reader *reader, const char *name, double value) {
    reader->told = true;
    return found_add(&reader->facts->parameters, name, value, reader->err);
}

static void tell_stream(Reader *reader, const char *start, const char *end) {
    reader->told = true;
    label_append(&reader->facts->stream, start, (size_t)(end - start));
}

/* In l246f5, two digits are Ns and the others Nt. */
static bool tell_extents(Reader *reader, const Word *word, Numeral number) {
    if (count_key(word, "t") || count_key(word, "nt") || length_of(number) < 3 || word->count == 1)
        return tell(reader, "ns", numeral_value(number, WHOLE));
    return tell(reader, "ns", numeral_value((Numeral){number.start, number.start + 2}, WHOLE)) &&
           tell(reader, "nt", numeral_value((Numeral){number.start + 2, number.end}, WHOLE));
}

/* f21 with two masses is 2 + 1 flavours. */
static double flavours_of(const Word *word, Numeral number) {
    double sum = 0;
    for (const char *digit = number.start; digit < number.end; digit++)
        sum += *digit - '0';
    return !number.has_point && count_key(word, "m") == length_of(number)
               ? sum
               : numeral_value(number, WHOLE);
}

/* b4640 is 4.640, and SIMULATeQCD's b0464000 is the same. */
static double beta_of(const Pair *pair) {
    const size_t length = length_of(pair->number);
    const bool padded = length == 7 && (*pair->number.start == '0' || *pair->number.start == '1');
    return numeral_value(pair->number, padded ? 2 : pair->key[1] && length <= 2 ? WHOLE : 1);
}

/* Any short name before a decimal number is a parameter, or its ensembles would be taken for one.
 */
static bool is_other_parameter(const Pair *pair) {
    return pair->number.has_point && strlen(pair->key) <= 3 &&
           !IS(pair->key, "v", "ver", "run", "out", "log", "job", "o", "e", "err", "cfg", "dat");
}

/* One letter and a few digits, alone, is more often a serial number than a parameter. */
static bool is_convincing(const Word *word, const Pair *pair) {
    return pair->key[1] || pair->number.has_point || word->count > 1 ||
           length_of(pair->number) >= 3;
}

static bool read_pair(Reader *reader, const Word *word, const Pair *pair, size_t *masses) {
    const char *key = pair->key;
    const Numeral number = pair->number;
    const double sign = pair->negative ? -1 : 1, whole = sign * numeral_value(number, WHOLE);
    const bool integer = !number.has_point, named_run = word->count > 1;
    if (IS(key, "ns", "nt", "nf"))
        return tell(reader, key, whole);
    if (IS(key, "mui"))
        return tell(reader, "mu_i", whole);
    if (IS(key, "b", "beta") && is_convincing(word, pair))
        return tell(reader, "beta", beta_of(pair));
    if (IS(key, "k", "kappa") && is_convincing(word, pair))
        return tell(reader, "kappa", numeral_value(number, 0));
    if (IS(key, "m", "am", "mass", "ml") && is_convincing(word, pair) && quark_mass_name(*masses))
        return tell(reader, quark_mass_name((*masses)++), sign * numeral_value(number, 0));
    if (IS(key, "ms"))
        return tell(reader, quark_mass_name(1), numeral_value(number, 0));
    if (integer && IS(key, "l") && (named_run || *pair->letters == 'L'))
        return tell_extents(reader, word, number);
    if (integer && IS(key, "s") && count_key(word, "t"))
        return tell(reader, "ns", whole);
    if (integer && IS(key, "t") && count_key(word, "l") + count_key(word, "s"))
        return tell(reader, "nt", whole);
    if (IS(key, "f") && count_key(word, "l"))
        return tell(reader, "nf", flavours_of(word, number));
    if (integer && IS(key, "s", "seed", "stream", "str", "chain", "rep", "r"))
        tell_stream(reader, pair->letters, number.end);
    else if (is_other_parameter(pair)) {
        char name[sizeof pair->key];
        snprintf(name, sizeof name, "%.*s", (int)strlen(key), pair->letters);
        return tell(reader, name, whole);
    }
    return true;
}

/* 24^3x6, 24x24x24x6, or the same with the time first. */
static bool read_lattice(Reader *reader, const char *text) {
    double extent[4];
    size_t count = 0;
    for (bool more = true; more && count < 4; text += more) {
        const Numeral number = numeral_at(text);
        if (!length_of(number) || number.has_point)
            return true;
        const bool cubed = count <= 1 && strncmp(number.end, "^3", 2) == 0;
        for (size_t i = 0; i < (cubed ? 3 : 1); i++)
            extent[count++] = numeral_value(number, WHOLE);
        text = number.end + (cubed ? 2 : 0);
        more = *text == 'x';
    }
    if (count < 4 || extent[1] != extent[2] || (extent[0] != extent[1] && extent[3] != extent[1]))
        return true;
    return tell(reader, "ns", extent[1]) &&
           tell(reader, "nt", extent[0] == extent[1] ? extent[3] : extent[0]);
}

static bool is_word(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 &&
           !isalnum((unsigned char)text[strlen(word)]);
}

/* Returns what follows the word; NULL on failure. */
static const char *read_word(Reader *reader, const char *text) {
    const Word word = word_at(text);
    const size_t trailing = letters_at(word.rest);
    size_t masses = 0;
    if (is_word(text, "muiPiT"))
        reader->told = reader->facts->at_roberge_weiss = true;
    if (is_word(text, "hot") || is_word(text, "cold"))
        tell_stream(reader, text, text + letters_at(text));
    /* An ensemble's name may end in the letter of its stream. */
    const bool lettered = trailing == 1 && count_key(&word, "l") && count_key(&word, "b");
    for (size_t i = 0; (!trailing || lettered) && i < word.count; i++)
        if (!read_pair(reader, &word, &word.pair[i], &masses))
            return NULL;
    if (lettered)
        tell_stream(reader, word.rest, word.rest + 1);
    return read_lattice(reader, text) ? word.rest + strcspn(word.rest, "_.-, ") : NULL;
}

static bool read_name(Reader *reader, const char *name, bool is_file) {
    const Numeral leading = numeral_at(name);
    if (is_file && leading.has_point && name[1] == '.' &&
        isnan(found_value(&reader->facts->parameters, "beta"))) {
        const char *suffix = leading.end + (*leading.end == '_');
        TRY(tell(reader, "beta", numeral_value(leading, WHOLE)));
        label_append(&reader->facts->suffix, suffix, strcspn(suffix, "."));
    }
    for (const char *at = name; *at; at += *at != 0)
        at = CHECKED(read_word(reader, at));
    return true;
}

/* Copies the next name of a path, and returns what follows it. */
static const char *next_name(const char *path, char name[LONGEST_NAME + 1]) {
    const size_t length = strcspn(path, "/");
    snprintf(name, LONGEST_NAME + 1, "%.*s", (int)length, path);
    return path + length + strspn(path + length, "/");
}

bool path_read(const char *path, PathFacts *facts, Error *err) {
    *facts = (PathFacts){0};
    while (*path) {
        char name[LONGEST_NAME + 1];
        Reader reader = {facts, .err = err};
        path = next_name(path, name);
        TRY(read_name(&reader, name, !*path) ||
            FAIL_IN("the path is ambiguous, so give a pattern or a manifest"));
        if (*path && !reader.told)
            label_append(&facts->folders, name, strlen(name));
    }
    return true;
}

bool path_is_telling(const char *name) {
    Reader reader = {&(PathFacts){0}, .err = &(Error){0}};
    return read_name(&reader, name, false) && reader.told;
}

static bool matches_any(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}
#define MATCHES(name, ...) matches_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* BaHaMAS names a backup by the date and time of day: rhmc_output_2024-05-17_0930. Logs of jobs may
 * be named so too, and are no copies. */
const char *path_exclusion(const char *path, size_t chosen) {
    if (strstr(path, "_thermalizeFrom"))
        return "thermalisation";
    for (path += chosen; *path;) {
        char name[LONGEST_NAME + 1];
        path = next_name(path, name);
        if (MATCHES(name, ".[!.]*", "__MACOSX"))
            return "hidden";
        if (MATCHES(name, "*thermali[sz]e*", "*thermali[sz]ation*", "therm", "therm[_.0-9]*",
                    "*_therm"))
            return "thermalisation";
        if (MATCHES(name, "*~", "*[._]bak", "*[._]bak.*", "*[._]old", "*.orig", "*backup*",
                    "trash*", "#*#",
                    "*output*_[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]_[0-9][0-9]*",
                    "*.dat_[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"))
            return "a backup copy";
    }
    return NULL;
}
