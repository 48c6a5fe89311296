/* BLAKE2b-256, in hexadecimal: identifies tables, task inputs, model files and tokens. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    char hex[65];
} Digest;

/* Of the pieces, one after another. */
Digest digest_of(const Bytes *pieces, size_t count);
