/* Loops over the cells of a field, and their values in registers; for *.simd.c files only. */
#pragma once

#include "core/lattice/lattice.h"
#include "core/simd/draws.h"

/* A few cells of WIDTH walkers. Sums are float within a block, and double across blocks. */
typedef struct {
    size_t first, end, lane;
} Block;

enum { BLOCK_CELLS = 16 };

INLINE Block next_block(Block block, size_t cells) {
    if (block.lane + WIDTH < LANES)
        return (Block){block.first, block.end, block.lane + WIDTH};
    return (Block){block.end, min_size(block.end + BLOCK_CELLS, cells)};
}

#define FOR_BLOCKS(block, cells)                                                 \
    for (Block block = {0, min_size(BLOCK_CELLS, cells)}; block.first < (cells); \
         block = next_block(block, cells))

#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define FOR_COMPONENTS(c, n) for (size_t c = 0; c < (n); c++)

/* Calls the inline function with the usual sizes of a sphere as constants. */
#define WITH_COMPONENTS(n, function, ...)  \
    ((n) == 2   ? function(2, __VA_ARGS__) \
     : (n) == 3 ? function(3, __VA_ARGS__) \
     : (n) == 4 ? function(4, __VA_ARGS__) \
                : function(n, __VA_ARGS__))

INLINE void add_to_lanes(PerLane *sum, size_t lane, Floats values) {
    float spilled[WIDTH];
    store(spilled, values);
    for (size_t i = 0; i < WIDTH; i++)
        sum->lane[lane + i] += spilled[i];
}

/* `array` already points at the block's lane. */
INLINE void load_cell(size_t n, const float *array, size_t cell, Floats *value) {
    FOR_COMPONENTS(c, n) {
        value[c] = load(array + (cell * n + c) * LANES);
    }
}

INLINE void store_cell(size_t n, float *array, size_t cell, const Floats *value) {
    FOR_COMPONENTS(c, n) {
        store(array + (cell * n + c) * LANES, value[c]);
    }
}

INLINE Floats dot(size_t n, const Floats *a, const Floats *b) {
    Floats even = a[0] * b[0], odd = n > 1 ? a[1] * b[1] : (Floats){0};
    for (size_t c = 2; c + 1 < n; c += 2) {
        even += a[c] * b[c];
        odd += a[c + 1] * b[c + 1];
    }
    return n > 1 && n % 2 ? even + a[n - 1] * b[n - 1] + odd : even + odd;
}

/* The sum of a site's 2 D neighbours. */
INLINE void sum_neighbours(size_t n, const uint32_t *neighbours, size_t dimensions,
                           const float *field, size_t site, Floats *sum) {
    const uint32_t *near = neighbours + 2 * dimensions * site;
    for (size_t mu = 0; mu < MAX_DIMENSIONS && (mu == 0 || mu < dimensions); mu++) {
        const float *ahead = field + near[2 * mu] * n * LANES,
                    *behind = field + near[2 * mu + 1] * n * LANES;
        FOR_COMPONENTS(c, n) {
            const Floats both = load(ahead + c * LANES) + load(behind + c * LANES);
            sum[c] = mu ? sum[c] + both : both;
        }
    }
}

/* The order parameter of a theory in which that is the field itself. */
static inline void add_field_as_order(const Lattice *lattice, const float *field,
                                      const uint32_t *sites, size_t count, float *sums) {
    const size_t floats = lattice->anatomy.order_components * LANES;
    for (size_t i = 0; i < floats; i += WIDTH) {
        Floats sum = {0};
        for (size_t s = 0; s < count; s++)
            sum += load(field + sites[s] * floats + i);
        add_to(sums + i, sum);
    }
}

/* Metropolis: true with the chance min(1, exp(-rise)). */
INLINE Mask draw_acceptance(Generator *generator, Floats rise) {
    return inline_log(draw_uniform(generator)) <= -rise;
}
