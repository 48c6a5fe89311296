/* Byte strings: a borrowed view, and a growing buffer whose allocation failure is checked once. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    const char *data;
    size_t size;
} Bytes;

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} Buffer;

/* An empty buffer that is freed with the arena. */
Buffer *buffer_new(Arena *arena, Error *err) MUST_CHECK;
void buffer_free(Buffer *buffer);

/* Room for `size` more bytes, which the caller then adds to `size`; NULL on failure. */
char *buffer_room(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);

/* Appends text, and keeps a NUL after it that `size` does not count. */
void buffer_print(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* False if any append was lost. */
bool buffer_check(const Buffer *buffer, Error *err) MUST_CHECK;

static inline Bytes buffer_bytes(const Buffer *buffer) {
    return (Bytes){buffer->data, buffer->size};
}

/* The names, joined by commas, for messages; cut to fit. */
typedef struct {
    char text[256];
} NameList;
NameList join_names(const char *const *names, size_t count);

/* The position of `name`, or `count`. */
size_t find_name(const char *const *names, size_t count, const char *name);
