#include "core/table/reader.h"

#include "core/base/numeric.h"
#include "core/table/archive.h"
#include "core/table/history.h"

/* Text is what none of these recognises. */
static const Reader *const readers[] = {&npy_reader};

static const Reader *reader_of(Bytes content) {
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->recognises(content))
            return readers[i];
    return &text_reader;
}

static bool check_columns(Names columns, Error *err) {
    for (size_t c = 0; c < columns.count; c++)
        if (!is_skipped_column(columns.values[c]))
            return true;
    return !columns.count || FAIL(ERROR_INVALID, "columns= skips every column");
}

bool read_measurements(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err) {
    SCRATCH(scratch);
    TRY(check_columns(columns, err) && decompress(&content, scratch, err));
    TRY(reader_of(content)->read(content, columns, arena, reading, err));
    TRY(table_settle_names(&reading->table, arena, err));
    size_t repeated;
    TRY(history_follow_restarts(&reading->table, &repeated, err));
    if (repeated)
        notes_add(reading->notes,
                  "the trajectory numbers jump back; %zu rows from before a restart were dropped",
                  repeated);
    reading->rows_dropped += repeated;
    return true;
}
