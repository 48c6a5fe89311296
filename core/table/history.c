#include "core/table/history.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const double *numbers;
    size_t rows;
} Numbering;

static Numbering numbering(const Table *table) {
    return (Numbering){table_trajectories(table), table->rows};
}

static double number_at(Numbering chain, size_t row) {
    return row >= chain.rows ? INFINITY : chain.numbers ? chain.numbers[row] : (double)row;
}

static void copy_row(Table *to, size_t to_row, const Table *from, size_t from_row) {
    for (size_t c = 0; c < to->columns; c++)
        to->values[c][to_row] = from->values[c][from_row];
}

/* The dropped rows that no kept row repeats exactly. */
static size_t count_lost(const Table *table, const double *numbers, const size_t *kept,
                         size_t count) {
    size_t lost = 0;
    for (size_t row = 0; row < table->rows; row++) {
        size_t low = 0, high = count - 1;
        while (low < high) {
            const size_t middle = (low + high) / 2;
            if (numbers[kept[middle]] < numbers[row])
                low = middle + 1;
            else
                high = middle;
        }
        lost += !table_rows_equal(table, row, table, kept[low]);
    }
    return lost;
}

bool history_follow_restarts(Table *table, size_t *dropped, Error *err) {
    SCRATCH(scratch);
    const double *numbers = table_trajectories(table);
    size_t first_jump = 1;
    while (numbers && first_jump < table->rows && numbers[first_jump] > numbers[first_jump - 1])
        first_jump++;
    *dropped = 0;
    if (!numbers || first_jump >= table->rows)
        return true;

    size_t *kept = NEW(scratch, size_t, table->rows), count = 0;
    for (size_t row = 0; row < table->rows; row++) {
        while (count && numbers[kept[count - 1]] >= numbers[row])
            count--;
        kept[count++] = row;
    }
    const size_t lost = count_lost(table, numbers, kept, count);
    if (lost >= count)
        return FAIL(ERROR_INVALID,
                    "row %zu: " TRAJECTORY
                    " goes from %.15g back to %.15g, and reading that as a restart would lose %zu "
                    "of %zu rows; give each chain its own file, in rising order",
                    first_jump + 1, numbers[first_jump - 1], numbers[first_jump], lost,
                    table->rows);
    for (size_t row = 0; row < count; row++)
        copy_row(table, row, table, kept[row]);
    *dropped = table->rows - count;
    table->rows = count;
    return true;
}

Overlap history_overlap(const Table *stored, const Table *added) {
    const Numbering a = numbering(stored), b = numbering(added);
    Overlap overlap = {number_at(a, 0) <= number_at(b, b.rows - 1) &&
                           number_at(b, 0) <= number_at(a, a.rows - 1),
                       number_at(b, b.rows - 1) >= number_at(a, a.rows - 1)};
    for (size_t i = 0, j = 0; i < a.rows && j < b.rows;) {
        const double from_a = number_at(a, i), from_b = number_at(b, j);
        if (from_a == from_b) {
            overlap.shared++;
            overlap.differing += !table_rows_equal(stored, i, added, j);
        }
        i += from_a <= from_b;
        j += from_b <= from_a;
    }
    return overlap;
}

bool history_merge(const Table *stored, const Table *added, Arena *arena, Table *merged,
                   Error *err) {
    const Numbering a = numbering(stored), b = numbering(added);
    const size_t rows = a.rows + b.rows - history_overlap(stored, added).shared;
    if (rows > MAX_TABLE_ROWS)
        return FAIL(ERROR_TOO_LARGE, "the stream would have more than %d rows", MAX_TABLE_ROWS);
    TRY(table_like(stored, rows, arena, merged, err));
    for (size_t row = 0, i = 0, j = 0; row < rows; row++) {
        const double from_a = number_at(a, i), from_b = number_at(b, j);
        copy_row(merged, row, from_b <= from_a ? added : stored, from_b <= from_a ? j : i);
        i += from_a <= from_b;
        j += from_b <= from_a;
    }
    return true;
}
