/* The sites that a periodic convolution or a pooling reads. Offsets that the lattice's rotations
 * and reflections exchange form a shell and share a weight. Shell 0 is the site itself. */
#pragma once

#include "core/lattice/geometry.h"

enum { MAX_RADIUS = 8, MAX_SHELLS = 45, MAX_OFFSETS = 729 };

typedef struct Stencil {
    size_t sites, shells; /* `sites` are those written */
    size_t first[MAX_SHELLS + 1];
    float scale[MAX_SHELLS];
    uint32_t *table;              /* [site][offset] */
    const struct Stencil *mirror; /* of the transposed map */
} Stencil;

size_t stencil_offsets(size_t dimensions, size_t radius);

/* The shells do not depend on the extents. Other offsets that wrap onto the site itself are left
 * out, so that only shell 0 enters a divergence. `stencil` must not move. */
bool stencil_open(Stencil *stencil, const Sizes *shape, size_t radius, Arena *arena, Error *err)
    MUST_CHECK;

/* Sums over blocks of two sites each way; the extents are even. */
bool stencil_open_pooling(Stencil *pooling, const Sizes *shape, Arena *arena, Error *err)
    MUST_CHECK;

Sizes pooled_shape(Sizes shape);
