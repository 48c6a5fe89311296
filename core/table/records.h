/* Splits text into lines of fields, for measurement tables and manifests alike. It takes a UTF-8
 * byte-order mark, any line ending, blank lines, and fields parted by blanks, tabs, commas or
 * semicolons, quoted or not. */
#pragma once

#include "core/table/source.h"

enum { LONGEST_NUMBER = 80, LONGEST_PREAMBLE = 16 << 20 };

typedef struct {
    Bytes text;
    size_t at;
    Source *source; /* if not NULL, `text` is its window */
    bool flowing;   /* set by the caller: no more rewinds, so the window may move */
    char delimiter; /* ' ' stands for any run of blanks and tabs */
    Buffer *storage, *offsets, *pointers;
    struct csv_parser *parser;
    bool comma_seen, point_seen; /* as decimal marks */

    /* The current record. */
    size_t line, next_line;
    Bytes raw; /* its text, without a comment's '#' */
    size_t count;
    char **fields;
    bool comment;    /* it began with '#', which is not part of the fields */
    bool terminated; /* it ended with a line break */
} Records;

/* The delimiter is the one that the first rows of numbers use. The caller may set another. */
bool records_open(Records *records, Bytes text, Arena *arena, Error *err) MUST_CHECK;
bool records_follow(Records *records, Source *source, Arena *arena, Error *err) MUST_CHECK;

/* Brings in more of the source, if there is any. */
bool records_widen(Records *records, Error *err) MUST_CHECK;
void records_rewind(Records *records);

/* Moves to the next record that has a field; `count` is 0 at the end. Empty fields at the end of a
 * line are dropped. */
bool records_next(Records *records, Error *err) MUST_CHECK;

/* The current fields, filled up to `width` with empty ones. */
bool records_copy(const Records *records, size_t width, Arena *arena, const char ***fields,
                  Error *err) MUST_CHECK;

/* Whether the text ends with the current record's last field, with nothing to close it. */
bool records_ends_in_field(const Records *records);

/* True if the whole field is a decimal number, NaN and infinity included. Takes Fortran exponents,
 * and a decimal comma where commas do not part the fields. */
bool records_number(Records *records, const char *field, double *value);

/* Fails once both decimal marks have been seen: one of them might group thousands. */
bool records_check_marks(const Records *records, Error *err) MUST_CHECK;

/* As `records_number`, with either decimal mark. */
bool field_is_number(const char *field);

/* Empty, or what programs write in place of a value: NA, ?, *****, #N/A and the like. */
bool field_is_missing(const char *field);

/* A number, a missing value, or something that begins as a number does. */
bool field_resembles_value(const char *field);
