/* Blocks of consecutive rows, long enough to be nearly independent, for resampling. */
#pragma once

#include "core/base/arena.h"
#include "core/simd/random.h"
#include "core/stats/autocorrelation.h"

/* Block b is rows [edge[b], edge[b + 1]). */
typedef struct {
    size_t count;
    size_t *edge;
} Blocks;

/* Every row is used: block lengths differ by one at most. Needs 1 <= count <= rows. */
bool blocks_even(size_t rows, size_t count, Arena *arena, Blocks *blocks, Error *err) MUST_CHECK;

/* Blocks of about 8 tau or more, none spanning two streams. */
bool blocks_for_chains(const Streams *streams, double tau, Arena *arena, Blocks *blocks, Error *err)
    MUST_CHECK;

/* A bootstrap draw: how often each block counts. Drawing one block fewer than there are removes
 * the bootstrap's bias, which matters when they are few. */
void blocks_resample(const Blocks *blocks, Random *random, double *multiplicity);
