/* Reading a measurement file. Each format is a Reader, recognised from the content. */
#pragma once

#include "core/base/notes.h"
#include "core/base/params.h"
#include "core/table/table.h"

#define MAX_FILE_BYTES ((size_t)1 << 31)

typedef struct {
    Table table;
    size_t rows_dropped; /* repeated after a restart, or cut short */
    Notes *notes;
} Reading;

typedef struct {
    bool (*recognises)(Bytes content);
    /* `columns`, if not empty, names the columns in place of a header. Those named
     * SKIPPED_COLUMN are not read. */
    bool (*read)(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err);
} Reader;

extern const Reader npy_reader, text_reader;

/* Reads a file, compressed or not, into one chain with rising trajectory numbers. The caller sets
 * `reading->notes`. */
bool read_measurements(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err)
    MUST_CHECK;
