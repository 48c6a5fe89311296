#include "core/base/codec.h"

#include <string.h>

#include "core/base/numeric.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "stored data assumes a 64-bit little-endian machine");

enum { WORD = 8 };

bool codec_require(Codec *codec, bool condition) {
    codec->damaged |= !condition;
    return codec_ok(codec);
}

bool codec_finish(const Codec *codec, Error *err) {
    if (codec->damaged || codec->unread.size)
        return FAIL(ERROR_INVALID, "the stored data is damaged");
    return !codec->output || buffer_check(codec->output, err);
}

/* Writes `source` and returns it, or returns the next `count` items of the input. */
static const void *pass(Codec *codec, const void *source, size_t count, size_t size) {
    if (codec->output) {
        buffer_append(codec->output, source, count * size);
        buffer_append(codec->output, (char[WORD]){0}, -(count * size) % WORD);
        return source;
    }
    if (!codec_require(codec, count <= codec->unread.size / WORD * WORD / size))
        return NULL;
    const char *start = codec->unread.data;
    const size_t used = round_up(count * size, WORD);
    if (used)
        codec->unread = (Bytes){start + used, codec->unread.size - used};
    return start;
}

void codec_block(Codec *codec, void *block, size_t size) {
    const void *source = pass(codec, block, size, 1);
    if (codec->output || !size)
        return;
    if (source)
        memcpy(block, source, size);
    else
        memset(block, 0, size);
}

void codec_size(Codec *codec, size_t *value, size_t maximum) {
    codec_block(codec, value, sizeof *value);
    if (!codec->output && !codec_require(codec, *value <= maximum))
        *value = 0;
}

void codec_flag(Codec *codec, bool *value) {
    size_t word = codec->output && *value;
    codec_size(codec, &word, 1);
    if (!codec->output)
        *value = word;
}

void codec_real(Codec *codec, double *value) {
    codec_block(codec, value, sizeof *value);
}

void codec_bytes(Codec *codec, Bytes *bytes) {
    codec_size(codec, &bytes->size, codec->unread.size);
    const char *data = pass(codec, bytes->data, bytes->size, 1);
    if (!codec->output)
        *bytes = (Bytes){data, data ? bytes->size : 0};
}

void codec_text(Codec *codec, const char **text) {
    Bytes bytes = codec->output ? (Bytes){*text, strlen(*text) + 1} : (Bytes){0};
    codec_bytes(codec, &bytes);
    if (!codec->output)
        *text = codec_require(codec, bytes.size && !bytes.data[bytes.size - 1]) ? bytes.data : "";
}

#define DEFINE_FINITE_ARRAY(name, type)                                \
    void name(Codec *codec, const type **values, size_t count) {       \
        const type *array = pass(codec, *values, count, sizeof(type)); \
        if (codec->output)                                             \
            return;                                                    \
        bool finite = true;                                            \
        for (size_t i = 0; array && i < count; i++)                    \
            finite &= isfinite(array[i]) != 0;                         \
        *values = codec_require(codec, finite) ? array : NULL;         \
    }
DEFINE_FINITE_ARRAY(codec_reals, double)
DEFINE_FINITE_ARRAY(codec_floats, float)

void *codec_new(Codec *codec, size_t count, size_t size) {
    void *items = codec_ok(codec) ? arena_array(codec->arena, count, size, &(Error){0}) : NULL;
    codec_require(codec, items != NULL);
    return items;
}

void *codec_list(Codec *codec, void *items, size_t *count, size_t item_size) {
    codec_size(codec, count, codec->unread.size / WORD);
    if (codec->output)
        return items;
    items = codec_new(codec, *count, item_size);
    if (!items)
        *count = 0;
    return items;
}
