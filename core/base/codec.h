/* Binary layouts, described once. A function that passes each field to a codec writes the object
 * when the codec writes, and rebuilds it when the codec reads.
 *
 * Everything is little-endian and padded to 8 bytes. Arrays and texts that are read point into the
 * input, which must be 8-byte aligned and outlive them. After the first fault a reader yields zeros
 * and NULLs, so a layout need only test `codec_ok` before it follows a pointer or an index. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"

typedef struct {
    Buffer *output; /* NULL when reading */
    Bytes unread;
    Arena *arena;
    bool damaged;
} Codec;

static inline Codec codec_writer(Buffer *output) {
    return (Codec){.output = output};
}
static inline Codec codec_reader(Bytes input, Arena *arena) {
    return (Codec){.unread = input, .arena = arena};
}
static inline bool codec_ok(const Codec *codec) {
    return !codec->damaged;
}

/* Marks the input as damaged unless the condition holds. Returns `codec_ok`. */
bool codec_require(Codec *codec, bool condition);

/* False if input was damaged or left over, or output lost. */
bool codec_finish(const Codec *codec, Error *err) MUST_CHECK;

/* Copies a block in or out. For anything but numbers it is portable only within one build. */
void codec_block(Codec *codec, void *block, size_t size);

void codec_size(Codec *codec, size_t *value, size_t maximum);
void codec_flag(Codec *codec, bool *value);
void codec_real(Codec *codec, double *value);
void codec_text(Codec *codec, const char **text);
void codec_bytes(Codec *codec, Bytes *bytes);

/* Arrays of finite numbers. */
void codec_reals(Codec *codec, const double **values, size_t count);
void codec_floats(Codec *codec, const float **values, size_t count);

/* Zeroed memory for what is being read; NULL once anything has failed. */
void *codec_new(Codec *codec, size_t count, size_t size);

/* Passes the count, and returns `items` when writing or a zeroed array when reading. The caller
 * then passes each item, which must take at least 8 bytes. */
void *codec_list(Codec *codec, void *items, size_t *count, size_t item_size);
#define CODEC_LIST(codec, items, count)                                     \
    do {                                                                    \
        void *listed = codec_list(codec, items, &(count), sizeof *(items)); \
        if (!(codec)->output)                                               \
            (items) = listed;                                               \
    } while (0)
