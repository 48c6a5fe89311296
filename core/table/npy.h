/* NumPy's .npy format, for arrays of one or two dimensions. */
#pragma once

#include "core/base/buffer.h"

/* A view of the content it was parsed from. A one-dimensional array has one column. */
typedef struct {
    size_t rows, columns;
    const char *data; /* of the row `first_row`, which is 0 unless the caller moves on */
    size_t first_row;
    size_t row_step, column_step; /* in bytes */
    enum { NPY_F8, NPY_F4, NPY_I8, NPY_I4 } type;
} NpyArray;

bool npy_recognises(Bytes content);
bool npy_parse(Bytes content, NpyArray *array, Error *err) MUST_CHECK;

/* Copies `count` values of a column, from row `first` on. Fails on one that is not finite. */
bool npy_column(const NpyArray *array, size_t column, size_t first, size_t count, double *out,
                Error *err) MUST_CHECK;

/* The header of a row-major float64 array; no `columns` gives one dimension. */
void npy_write_header(Buffer *out, size_t rows, size_t columns);
