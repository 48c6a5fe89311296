#include "core/table/reader.h"

#include "core/table/archive.h"
#include "core/table/history.h"

/* The last one takes anything. */
static const Reader *const readers[] = {&npy_reader, &text_reader};

bool read_measurements(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err) {
    SCRATCH(scratch);
    TRY(decompress(&content, scratch, err));
    const Reader *const *reader = readers;
    while (!(*reader)->recognises(content))
        reader++;
    TRY((*reader)->read(content, columns, arena, reading, err));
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
