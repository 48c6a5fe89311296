/* Tar and zip archives and compressed files, read from memory. Nothing is extracted to disk. */
#pragma once

#include "core/base/buffer.h"

enum { MAX_ARCHIVE_ENTRIES = 200000 };
#define MAX_UNPACKED_BYTES ((size_t)32 << 30)

typedef struct {
    struct archive *source;
    Bytes packed;
    size_t entries;
    void **paths_read; /* the root of a tsearch tree */
    const char *path;  /* of the current file, without a leading "./"; NULL at the end */
    const char *link;  /* what it links to, if it is a link */
} Archive;

bool is_archive(Bytes content);

bool archive_open(Archive *archive, Bytes content, Arena *arena, Error *err) MUST_CHECK;

/* Moves to the next file, passing over folders. Fails at a second copy of a file that was read, and
 * at the end if a checksum is wrong: what was read counts only then. */
bool archive_next(Archive *archive, Error *err) MUST_CHECK;
bool archive_content(Archive *archive, Arena *arena, Bytes *content, Error *err) MUST_CHECK;

/* Replaces gzip, bzip2, xz or zstd content by what it holds, and leaves anything else. */
bool decompress(Bytes *content, Arena *arena, Error *err) MUST_CHECK;
