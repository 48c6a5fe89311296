/* Tables of numbers as JSON, CSV or NumPy, streamed in constant memory. */
#pragma once

#include "api/route.h"

typedef enum { FORMAT_JSON, FORMAT_CSV, FORMAT_NPY } Format;
extern const char *const format_names[];
#define FORMAT_PARAM(owner)                                                          \
    {                                                                                \
        PARAM(owner, format, PARAM_CHOICE), "Of the reply.", .fallback = "\"json\"", \
                                                             .choices = format_names \
    }

enum { TABLE_BLOCK = 256 };

typedef struct {
    Names columns;
    size_t rows;
    /* Fills up to TABLE_BLOCK rows from `first` on, as out[column * TABLE_BLOCK + row]. Calls come
     * in order. What is not finite is written as null, or left empty. */
    bool (*fill)(void *state, size_t first, size_t count, double *out, Error *err);
    void *state;
    bool flat; /* one column, given as a plain list under its own name */
} TableSource;

/* A source that reads whole columns. */
bool table_from_columns(Names names, const double *const *columns, size_t rows, Arena *arena,
                        TableSource *source, Error *err) MUST_CHECK;

/* In JSON the table joins the fields of `head`. In the other formats, its version, seed,
 * flags and warnings go into Latflow-* headers. The caller holds a turn. */
bool reply_table(Call *call, Format format, const TableSource *source, json_t *head, Error *err)
    MUST_CHECK;
