/* What the fuzz targets share. Each defines `exercise`, which may fail, but only with a message. */
#pragma once

#include <gsl/gsl_errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/buffer.h"

enum { FUZZED_BYTES = 1 << 20 }; /* unpacked; more would only take longer */

/* The input is aligned, as a request's body is. */
static bool exercise(Bytes input, Arena *arena, Error *err);

static inline void require(bool holds) {
    if (!holds)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data,
                           size_t size) { // NOLINT(misc-definitions-in-headers)
    SCRATCH(arena);
    Error problem = {0};
    char *copy = malloc(size + !size);
    gsl_set_error_handler_off();
    require(arena_defer(arena, free, copy, &problem));
    memcpy(copy, data, size);
    require(exercise((Bytes){copy, size}, arena, &problem) || (problem.kind && *problem.message));
    return 0;
}
