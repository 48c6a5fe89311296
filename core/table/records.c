#include "core/table/records.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 20, LONGEST_NUMBER = 80 };

static bool is_break(char c) {
    return c == '\n' || c == '\r';
}
static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static Bytes trimmed(const char *start, const char *end) {
    while (start < end && *start == ' ')
        start++;
    while (end > start && is_blank(end[-1]))
        end--;
    return (Bytes){start, (size_t)(end - start)};
}

static size_t occurrences(Bytes line, char wanted) {
    size_t count = 0;
    for (size_t i = 0; i < line.size; i++)
        count += line.data[i] == wanted;
    return count;
}

/* The last line with a digit that is no comment, preferring one that was not cut short. */
static Bytes typical_line(Bytes text) {
    Bytes unterminated = {0};
    for (const char *end = text.data + text.size; end > text.data;) {
        const char *start = end;
        bool digit = false;
        while (start > text.data && !is_break(start[-1]))
            digit |= isdigit((unsigned char)*--start) != 0;
        const Bytes line = trimmed(start, end);
        if (digit && line.data[0] != '#') {
            if (end < text.data + text.size)
                return line;
            unterminated = line;
        }
        end = start > text.data ? start - 1 : start;
    }
    return unterminated;
}

static char delimiter_of(Bytes line) {
    size_t commas = 0, loose_commas = 0, tabs = 0, semicolons = 0;
    bool quoted = false;
    for (size_t i = 0; i < line.size; i++) {
        const char c = line.data[i];
        quoted ^= c == '"';
        if (quoted)
            continue;
        commas += c == ',';
        loose_commas += c == ',' && i + 1 < line.size && is_blank(line.data[i + 1]);
        tabs += c == '\t';
        semicolons += c == ';';
    }
    if (semicolons && semicolons + 1 >= commas)
        return ';';
    if (commas && (loose_commas || !tabs))
        return ',';
    return tabs && (!occurrences(line, ' ') || occurrences(line, '"')) ? '\t' : ' ';
}

static void release_parser(void *parser) {
    csv_free(parser);
}

bool records_open(Records *records, Bytes text, Arena *arena, Error *err) {
    if (text.size && memchr(text.data, 0, text.size))
        return FAIL(ERROR_INVALID, "this is not UTF-8 or ASCII text (it holds NUL bytes, as UTF-16 "
                                   "does); save it as UTF-8");
    const size_t mark = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    text = text.size ? (Bytes){text.data + mark, text.size - mark} : (Bytes){"", 0};
    *records =
        (Records){.text = text, .delimiter = delimiter_of(typical_line(text)), .next_line = 1};
    records->storage = CHECKED(buffer_new(arena, err));
    records->offsets = CHECKED(buffer_new(arena, err));
    records->pointers = CHECKED(buffer_new(arena, err));
    records->parser = NEW(arena, struct csv_parser, 1);
    csv_init(records->parser, 0);
    return arena_defer(arena, release_parser, records->parser, err);
}

static void add_field(void *data, size_t size, void *context) {
    Records *records = context;
    buffer_append(records->offsets, &records->storage->size, sizeof(size_t));
    buffer_append(records->storage, data, size);
    buffer_append(records->storage, "", 1);
}

static void split_on_blanks(Records *records, Bytes line) {
    for (size_t i = 0; i < line.size; i++) {
        if (is_blank(line.data[i]))
            continue;
        const bool quoted = line.data[i] == '"';
        const size_t start = i += quoted;
        while (i < line.size && (quoted ? line.data[i] != '"' : !is_blank(line.data[i])))
            i++;
        add_field((char *)line.data + start, i - start, records);
    }
}

static int is_padding(unsigned char c) {
    return c == ' ';
}

static void split(Records *records, Bytes line) {
    records->storage->size = records->offsets->size = records->pointers->size = 0;
    /* A header may be parted by blanks above rows that are parted by tabs. */
    const char delimiter = records->delimiter;
    if (delimiter == ' ' ||
        (!occurrences(line, delimiter) && (records->comment || delimiter == '\t'))) {
        split_on_blanks(records, line);
        return;
    }
    csv_set_delim(records->parser, (unsigned char)delimiter);
    csv_set_space_func(records->parser, delimiter == '\t' ? is_padding : NULL);
    records->storage->failed |=
        csv_parse(records->parser, line.data, line.size, add_field, NULL, records) != line.size;
    csv_fini(records->parser, add_field, NULL, records);
}

/* A line break inside a quoted field belongs to the field. */
static Bytes next_line(Records *records) {
    const char *start = records->text.data + records->at,
               *limit = records->text.data + records->text.size;
    const char *end = start;
    bool quoted = false;
    records->line = records->next_line++;
    for (; end < limit && (quoted || !is_break(*end)); end++) {
        if (*end == '"' && *start != '#')
            quoted = !quoted && (end == start || end[-1] == records->delimiter || end[-1] == '"');
        records->next_line += *end == '\n';
    }
    records->terminated = end < limit;
    const size_t ending = !records->terminated                                  ? 0
                          : end + 1 < limit && end[0] == '\r' && end[1] == '\n' ? 2
                                                                                : 1;
    records->at = (size_t)(end - records->text.data) + ending;
    return trimmed(start, end);
}

bool records_next(Records *records, Error *err) {
    records->count = 0;
    while (!records->count && records->at < records->text.size) {
        Bytes line = next_line(records);
        if (line.size > LONGEST_LINE)
            return FAIL(ERROR_TOO_LARGE, "line %zu is longer than %d bytes, or leaves a quote open",
                        records->line, LONGEST_LINE);
        records->comment = line.size && line.data[0] == '#';
        while (line.size && line.data[0] == '#')
            line = (Bytes){line.data + 1, line.size - 1};
        split(records, line);
        const size_t count = records->offsets->size / sizeof(size_t);
        records->fields = (char **)buffer_room(records->pointers, count * sizeof(char *));
        TRY(buffer_check(records->storage, err) && buffer_check(records->offsets, err) &&
            buffer_check(records->pointers, err));
        for (size_t i = 0; i < count; i++) {
            records->fields[i] =
                records->storage->data + ((const size_t *)records->offsets->data)[i];
            if (records->fields[i][0])
                records->count = i + 1;
        }
    }
    return true;
}

bool records_number(Records *records, const char *field, double *value) {
    char plain[LONGEST_NUMBER + 2], *end;
    size_t length = 0;
    bool comma = false, point = false, digit = false;
    for (const char *c = field; *c; c++) {
        if (length >= LONGEST_NUMBER || *c == 'x' || *c == 'X')
            return false;
        /* Fortran drops the letter from a three-digit exponent. */
        if ((*c == '-' || *c == '+') && point && digit && strlen(c) == 4)
            plain[length++] = 'e';
        comma |= *c == ',';
        point |= *c == '.';
        plain[length++] = (char)(*c == ',' ? '.' : (*c == 'D' || *c == 'd') ? 'e' : *c);
        digit = *c >= '0' && *c <= '9';
    }
    plain[length] = 0;
    *value = strtod(plain, &end);
    if (!length || *end || (comma && records->delimiter == ','))
        return false;
    records->comma_seen |= comma;
    records->point_seen |= point;
    return true;
}

bool records_check_marks(const Records *records, Error *err) {
    return !(records->comma_seen && records->point_seen) ||
           FAIL(ERROR_INVALID,
                "line %zu: the file has numbers with a point and with a comma, so either might "
                "group thousands; use one decimal mark and no grouping",
                records->line);
}
