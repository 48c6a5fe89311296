#include "core/table/reader.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"
#include "core/table/history.h"

/* Bytes from a file's start in which to recognise it. Only a log's preamble needs the most. */
enum { GLANCE = 1 << 12, LOOK = 1 << 16, SEARCH = 4 << 20 };
enum { FIRST_CAPACITY = 256 };

const char *const drop_reasons[] = {
    [DROPPED_RESTART] = "superseded by a restart",
    [DROPPED_CUT] = "cut short",
    [DROPPED_INCOMPLETE] = "lacking a measurement",
    [DROPPED_INEXACT] = "made without the Metropolis test",
    [DROPPED_UNPAIRED] = "absent from the chain's other file",
};

/* The first that recognises a file reads it. */
static const Reader *const readers[] = {
    &npy_reader,        &simulateqcd_reader, &milc_reader,   &openqcd_reader,
    &grid_reader,       &hirep_reader,       &cl2qcd_reader, &cl2qcd_condensate_reader,
    &observable_reader, &frankfurt_reader,   &text_reader,
};

bool recognise(Source *source, Reading *reading, Error *err) {
    TRY(source_fill(source, GLANCE, err));
    const bool is_text = !memchr(source->window.data, 0, min_size(source->window.size, GLANCE));
    reading->reader = npy_reader.recognises(source->window, reading) ? &npy_reader : NULL;
    for (size_t size = LOOK, seen = 0; is_text && !reading->reader && size <= SEARCH; size *= 8) {
        TRY(source_fill(source, size, err));
        for (size_t i = 0; source->window.size > seen && i < COUNT_OF(readers); i++)
            if (!reading->reader && readers[i]->recognises(source->window, reading))
                reading->reader = readers[i];
        seen = source->window.size;
    }
    return true;
}

const char *reading_file_name(const Reading *reading) {
    const char *slash = reading->path ? strrchr(reading->path, '/') : NULL;
    return slash ? slash + 1 : reading->path ? reading->path : "";
}

static void release_columns(void *values) {
    for (double **column = values; *column; column++)
        free(*column);
}

bool reading_name_columns(Reading *reading, Names names, Error *err) {
    Table *table = &reading->table;
    if (names.count > MAX_COLUMNS)
        return FAIL(ERROR_TOO_LARGE, "the file has more than %d columns", MAX_COLUMNS);
    *table = (Table){0, 0, NEW(reading->arena, const char *, names.count),
                     NEW(reading->arena, double *, names.count + 1)};
    for (size_t c = 0; c < names.count; c++)
        if (!is_skipped_column(names.values[c]))
            table->names[table->columns++] = PRINT(reading->arena, "%s", names.values[c]);
    return (table->columns || FAIL(ERROR_INVALID, "columns= skips every column")) &&
           arena_defer(reading->arena, release_columns, table->values, err) &&
           table_settle_names(table, reading->arena, err);
}

static void look_for_jumps(Reading *reading) {
    const double *numbers = table_trajectories(&reading->table);
    const size_t rows = reading->table.rows;
    if (!numbers || !rows)
        return;
    bool jumps = reading->rows_sent && numbers[0] <= reading->last_sent;
    for (size_t row = 1; row < rows; row++)
        jumps |= numbers[row] <= numbers[row - 1];
    reading->jumps_back |= jumps;
    reading->first_sent = reading->rows_sent ? reading->first_sent : numbers[0];
    reading->last_sent = numbers[rows - 1];
}

static bool check_rows(const Reading *reading, Error *err) {
    return reading->rows_sent + reading->table.rows <= MAX_TABLE_ROWS ||
           FAIL(ERROR_TOO_LARGE, "the file has more than %d rows", MAX_TABLE_ROWS);
}

bool reading_make_room(Reading *reading, Error *err) {
    Table *table = &reading->table;
    if (table->rows < reading->capacity)
        return true;
    TRY(check_rows(reading, err));
    if (reading->sink && table->rows == BLOCK_ROWS) {
        look_for_jumps(reading);
        TRY(reading->sink->take(reading->sink, table, err));
        reading->rows_sent += table->rows;
        table->rows = 0;
        return true;
    }
    reading->capacity = max_size(FIRST_CAPACITY, 2 * reading->capacity);
    for (size_t c = 0; c < table->columns; c++) {
        double *grown = realloc(table->values[c], reading->capacity * sizeof *grown);
        TRY(grown || OUT_OF_MEMORY());
        table->values[c] = grown;
    }
    return true;
}

bool reading_add_row(Reading *reading, const double *values, Error *err) {
    Table *table = &reading->table;
    TRY(reading_make_room(reading, err));
    for (size_t c = 0; c < table->columns; c++)
        table->values[c][table->rows] = values[c];
    table->rows++;
    return true;
}

static bool follow_restarts(Reading *reading, Error *err) {
    if (reading->rows_sent) {
        const Table rest = reading->table;
        TRY(reading->sink->recall(reading->sink, &rest, reading->arena, &reading->table, err));
        reading->rows_sent = 0;
    }
    TRY(history_follow_restarts(&reading->table, reading->arena, &reading->left, err));
    notes_add(reading->notes,
              "the trajectory numbers jump back; %zu rows from before a restart were dropped",
              reading->left.rows);
    reading->dropped[DROPPED_RESTART] += reading->left.rows;
    return true;
}

bool read_measurements(Source *source, Reading *reading, Error *err) {
    TRY(reading->reader || recognise(source, reading, err));
    reading->reader = reading->reader ? reading->reader : &text_reader;
    TRY(reading->reader->read(source, reading, err) && check_rows(reading, err));
    if (!reading->rows_sent && !reading->table.rows)
        return FAIL(ERROR_UNSUPPORTED, "the file has no rows of numbers that are whole");
    look_for_jumps(reading);
    return !reading->jumps_back || follow_restarts(reading, err);
}
