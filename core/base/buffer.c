#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

static void release_buffer(void *buffer) {
    buffer_free(buffer);
}

Buffer *buffer_new(Arena *arena, Error *err) {
    Buffer *buffer = arena_array(arena, 1, sizeof *buffer, err);
    return buffer && arena_defer(arena, release_buffer, buffer, err) ? buffer : NULL;
}

char *buffer_room(Buffer *buffer, size_t size) {
    if (buffer->failed)
        return NULL;
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        const size_t capacity = max_size(buffer->size + size, 2 * buffer->capacity + 64);
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void buffer_append(Buffer *buffer, const void *data, size_t size) {
    char *room = buffer_room(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

void buffer_print(Buffer *buffer, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_append(buffer, text, (size_t)length + 1);
    buffer->size -= !buffer->failed;
    free(text);
}

bool buffer_check(const Buffer *buffer, Error *err) {
    return !buffer->failed || OUT_OF_MEMORY();
}

NameList join_names(const char *const *names, size_t count) {
    NameList list = {"none"};
    for (size_t i = 0, used = 0; i < count && used < sizeof list.text; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? ", " : "",
                                 names[i]);
    return list;
}

size_t find_name(const char *const *names, size_t count, const char *name) {
    size_t i = 0;
    while (i < count && strcmp(names[i], name) != 0)
        i++;
    return i;
}
