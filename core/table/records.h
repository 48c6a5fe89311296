/* Splits text into lines of fields, for measurement tables and manifests alike. It takes a UTF-8
 * byte-order mark, any line ending, blank lines, and fields parted by blanks, tabs, commas or
 * semicolons, quoted or not. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    Bytes text;
    size_t at;
    char delimiter; /* ' ' stands for any run of blanks and tabs */
    Buffer *storage, *offsets, *pointers;
    struct csv_parser *parser;
    bool comma_seen, point_seen; /* as decimal marks */

    /* The current record. */
    size_t line, next_line;
    size_t count;
    char **fields;
    bool comment;    /* it began with '#', which is not part of the fields */
    bool terminated; /* it ended with a line break */
} Records;

/* The delimiter is taken from the last whole line that is no comment. */
bool records_open(Records *records, Bytes text, Arena *arena, Error *err) MUST_CHECK;

/* Moves to the next record that has a field; `count` is 0 at the end. Empty fields at the end of a
 * line are dropped. */
bool records_next(Records *records, Error *err) MUST_CHECK;

/* True if the whole field is a decimal number, NaN and infinity included. Takes Fortran exponents,
 * and a decimal comma where commas do not part the fields. */
bool records_number(Records *records, const char *field, double *value);

/* Fails once both decimal marks have been seen: one of them might group thousands. */
bool records_check_marks(const Records *records, Error *err) MUST_CHECK;
