#include "core/table/header.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/table/table.h"

enum { MOST_TITLE_LINES = 50 };

/* The first whole row, or failing that some damaged one. */
typedef struct {
    size_t line, width;
} Anchor;

typedef struct {
    Header header;
    size_t standard; /* how many of its names are */
    size_t equal;    /* the line of a different candidate that is as good; else 0 */
    size_t beaten;   /* likewise of one that is worse */
} Candidate;

typedef struct {
    Candidate plain, commented;
    Candidate misfit; /* with too few or too many names */
} Candidates;

static Names fields_of(const Records *records) {
    return (Names){records->count, (const char **)records->fields};
}

static bool same_names(Names a, Names b) {
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = strcasecmp(a.values[i], b.values[i]) == 0;
    return same;
}

static size_t count_names(Names names, bool (*counts)(const char *)) {
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += counts(names.values[i]);
    return count;
}

static bool is_word(const char *field) {
    bool letter = false;
    for (const char *c = field; *c; c++)
        letter |= isalpha((unsigned char)*c) || *c & 0x80;
    return letter && !field_resembles_value(field);
}

static bool is_skipped(Names given, size_t column) {
    return column < given.count && is_skipped_column(given.values[column]);
}

static bool is_whole_row(const Records *records, Names given) {
    for (size_t i = 0; i < records->count; i++)
        if (!is_skipped(given, i) && !field_is_number(records->fields[i]))
            return false;
    return true;
}

static bool find_anchor(Records *records, Names given, Anchor *anchor, Error *err) {
    *anchor = (Anchor){0};
    for (size_t titles = 0; titles < MOST_TITLE_LINES; titles += !records->comment) {
        TRY(records_next(records, err));
        if (!records->count)
            return anchor->line || FAIL(ERROR_INVALID, "the file has no rows of numbers");
        if (records->comment || !count_names(fields_of(records), field_is_number))
            continue;
        *anchor = (Anchor){records->line, given.count ? given.count : records->count};
        if (is_whole_row(records, given))
            return true;
    }
    return anchor->line ||
           FAIL(ERROR_INVALID, "line %zu: no table of numbers has begun", records->line);
}

static bool is_mostly_standard(const Candidate *candidate) {
    return 2 * candidate->standard > candidate->header.names.count;
}

/* Prose may mention columns, but hardly in this way. */
static bool is_evident(const Candidate *candidate) {
    const Names names = candidate->header.names;
    return is_mostly_standard(candidate) &&
           (candidate->standard == names.count || is_trajectory_name(names.values[0]));
}

/* Of equals the later one is kept. */
static bool consider(Candidate *best, const Records *records, Arena *arena, Error *err) {
    const size_t standard = count_names(fields_of(records), is_standard_name);
    if (same_names(best->header.names, fields_of(records)))
        return true;
    if (standard < best->standard) {
        best->beaten = records->line;
        return true;
    }
    *best = (Candidate){{{records->count}, records->line},
                        standard,
                        .equal = standard == best->standard ? best->header.line : 0,
                        .beaten = best->header.line};
    return records_copy(records, records->count, arena, &best->header.names.values, err);
}

static bool gather(Records *records, Anchor anchor, Arena *arena, Candidates *found, Error *err) {
    records_rewind(records);
    for (;;) {
        TRY(records_next(records, err));
        if (records->line >= anchor.line)
            return true;
        const Names names = fields_of(records);
        if (count_names(names, field_is_number) || !count_names(names, is_word))
            continue;
        if (names.count == anchor.width)
            TRY(consider(records->comment ? &found->commented : &found->plain, records, arena,
                         err));
        else if (!records->comment || 2 * count_names(names, is_standard_name) > names.count)
            TRY(consider(&found->misfit, records, arena, err));
    }
}

/* An uncommented line wins, unless it may be a title above a commented header. */
static Candidate choose_fitting(Candidate plain, Candidate commented) {
    if (!plain.header.line)
        return commented;
    if (!commented.header.line || same_names(plain.header.names, commented.header.names))
        return plain;
    const bool below = commented.header.line > plain.header.line,
               better = commented.standard > plain.standard;
    if (below && better && is_evident(&commented) && !is_mostly_standard(&plain))
        return commented;
    if (below && (better || is_evident(&commented)))
        plain.equal = commented.header.line;
    plain.beaten = commented.header.line;
    return plain;
}

/* A header of the wrong width is chosen so that the rows are reported as not fitting it. */
static Candidate choose(const Candidates *found) {
    const Candidate fitting = choose_fitting(found->plain, found->commented);
    if (!fitting.header.line || (!fitting.standard && is_evident(&found->misfit)))
        return (Candidate){found->misfit.header};
    return fitting;
}

static bool check_choice(const Candidate *chosen, Anchor anchor, Notes *notes, Error *err) {
    const size_t line = chosen->header.line;
    if (!line)
        return FAIL(ERROR_UNSUPPORTED,
                    "line %zu: no header names these %zu columns; add one, or give columns=a,b,c",
                    anchor.line, anchor.width);
    if (chosen->equal)
        return FAIL(ERROR_INVALID,
                    "line %zu and line %zu could each be the header; delete one, or give "
                    "columns=a,b,c",
                    line < chosen->equal ? line : chosen->equal,
                    line < chosen->equal ? chosen->equal : line);
    if (chosen->beaten && !is_evident(chosen))
        notes_add(notes, "line %zu was taken as the header, rather than line %zu", line,
                  chosen->beaten);
    return true;
}

/* Above the header only a line of nothing but values is a row. Below it, a title must not be
 * mistakable for one. */
static bool is_damaged_row(const Records *records, const Header *header, size_t width) {
    const Names fields = fields_of(records);
    if (records->line < header->line)
        return fields.count == width &&
               count_names(fields, field_is_number) + count_names(fields, field_is_missing) ==
                   width;
    return field_resembles_value(fields.values[0]) ||
           (fields.count == width && count_names(fields, field_resembles_value));
}

static bool move_to_rows(Records *records, Anchor anchor, const Header *header, Notes *notes,
                         Error *err) {
    records_rewind(records);
    for (;;) {
        TRY(records_next(records, err));
        if (records->comment || header_is_repeated(header->names, records))
            continue;
        if (records->line >= anchor.line || is_damaged_row(records, header, anchor.width))
            return true;
        if (records->line > header->line && count_names(fields_of(records), is_word))
            notes_add(notes, "line %zu was passed over as a title", records->line);
    }
}

bool header_find(Records *records, Names given, Arena *arena, Header *header, Notes *notes,
                 Error *err) {
    Anchor anchor;
    Candidates found = {0};
    TRY(find_anchor(records, given, &anchor, err) && gather(records, anchor, arena, &found, err));
    const Candidate chosen = choose(&found);
    TRY(given.count || check_choice(&chosen, anchor, notes, err));
    const bool fits = chosen.header.names.count == anchor.width;
    *header = fits || !given.count ? chosen.header : (Header){0};
    return move_to_rows(records, anchor, header, notes, err);
}

/* Without a label such as "columns:". */
static Names listed_names(Names names, const Records *records) {
    const Names fields = fields_of(records);
    const bool labelled =
        records->comment && fields.count == names.count + 1 && strchr(fields.values[0], ':');
    return (Names){fields.count - labelled, fields.values + labelled};
}

bool header_is_repeated(Names names, const Records *records) {
    return names.count && same_names(names, listed_names(names, records));
}

static bool header_has(Names names, const char *name) {
    return table_find(&(Table){.columns = names.count, .names = names.values}, name) < names.count;
}

bool header_is_contradicted(Names names, const Records *records) {
    const Names listed = listed_names(names, records);
    if (listed.count != names.count)
        return false;
    for (size_t i = 0; i < listed.count; i++)
        if (field_resembles_value(listed.values[i]) && !header_has(names, listed.values[i]))
            return false;
    size_t known = 0, in_place = 0, renamed = 0;
    for (size_t i = 0; i < listed.count; i++) {
        const char *name = listed.values[i];
        const bool same = strcasecmp(name, names.values[i]) == 0;
        known += header_has(names, name) || is_standard_name(name);
        in_place += same;
        renamed += !same && !is_skipped_column(names.values[i]);
    }
    return renamed && (2 * known > listed.count || 2 * in_place >= listed.count);
}
