/* A request's body as it arrives: in memory while small, then in an unnamed file. */
#pragma once

#include <stdatomic.h>

#include "core/base/buffer.h"

typedef struct {
    const char *path;
    size_t most_files;
    atomic_size_t files;
} SpoolFolder;

typedef struct {
    SpoolFolder *folder;
    Buffer *memory;
    int file; /* -1 until it is needed */
    size_t size;
    void *mapped;
} Spool;

/* `spool` must not move, and is closed with the arena. */
bool spool_open(Spool *spool, SpoolFolder *folder, Arena *arena, Error *err) MUST_CHECK;
bool spool_append(Spool *spool, const char *data, size_t size, Error *err) MUST_CHECK;
bool spool_finish(Spool *spool, Bytes *content, Error *err) MUST_CHECK;
