/* The first rows of a table without a header, from which its kind is told. */
#pragma once

#include "core/table/reader.h"

enum { GLIMPSED_ROWS = 24, GLIMPSED_COLUMNS = 16 };

typedef struct {
    size_t rows, columns; /* the usual number of values in a row, which may be more than are held */
    double value[GLIMPSED_ROWS][GLIMPSED_COLUMNS];
} Glimpse;

/* False unless the text begins with rows of numbers, perhaps below comments that name no columns,
 * and the user has not named them either. Rows of an unusual width are passed over. */
bool glimpse(Bytes start, const Reading *reading, Glimpse *seen);

/* Whether a column holds whole numbers from 0 up, as trajectory numbers are. */
bool glimpse_is_whole(const Glimpse *seen, size_t column);
