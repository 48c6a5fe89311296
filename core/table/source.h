/* A file's bytes, seen through a window that moves forward, so that memory does not grow with the
 * file. Sources stack: a request's body, an archive's entry, the content of a compressed file. */
#pragma once

#include "core/base/buffer.h"

#define MAX_FILE_BYTES ((size_t)1 << 31)
enum {
    LONGEST_LINE = 1 << 20,
    SOURCE_STEP = 1 << 18, /* read at a time; it stays in the cache */
    SOURCE_PADDING = 32,   /* zero bytes that follow the window */
};

typedef struct {
    Bytes bytes;
    bool mapped; /* from a file, so its pages can be given back, and read again */
} Content;

/* Takes a mapped content's pages out of the resident memory. */
void content_rest(Content content);

/* Gives up to `room` bytes, and none only at the end. */
typedef bool SourceRead(void *state, char *out, size_t room, size_t *count, Error *err);

typedef struct {
    Bytes window;
    bool ended;    /* the window reaches the end */
    size_t passed; /* the bytes before the window */
    size_t limit;  /* of the whole, a multiple of 1 GiB; MAX_FILE_BYTES unless changed */
    SourceRead *read;
    void *state;
    Buffer *storage;
} Source;

/* The window is empty at first. */
bool source_open(SourceRead *read, void *state, Arena *arena, Source **source, Error *err)
    MUST_CHECK;
bool source_of(Content content, Arena *arena, Source **source, Error *err) MUST_CHECK;

void source_pass(Source *source, size_t count);

/* Widens the window to at least `wanted` bytes, or to the end. It may move in memory. */
bool source_fill(Source *source, size_t wanted, Error *err) MUST_CHECK;

typedef struct {
    char *text; /* ended by NUL, without its line break; NULL at the end */
    size_t length, number;
    bool terminated;
} Line;

/* Moves on from `line`, which is zeroed at first. The text lasts until the next call. */
bool source_line(Source *source, Line *line, Error *err) MUST_CHECK;
