#include "core/stats/blocks.h"

#include <string.h>

#include "core/base/numeric.h"

#define TAUS_PER_BLOCK 8.0
#define MOST_BLOCKS 200.0
#define FEWEST_BLOCKS_OF_ONE_STREAM 4.0

static void split_evenly(Blocks *blocks, size_t rows, size_t count) {
    const size_t first = blocks->edge[blocks->count];
    for (size_t b = 1; b <= count; b++)
        blocks->edge[++blocks->count] = first + b * rows / count;
}

bool blocks_even(size_t rows, size_t count, Arena *arena, Blocks *blocks, Error *err) {
    *blocks = (Blocks){0, NEW(arena, size_t, count + 1)};
    split_evenly(blocks, rows, count);
    return true;
}

bool blocks_for_chains(const Streams *streams, double tau, Arena *arena, Blocks *blocks,
                       Error *err) {
    const double rows = (double)streams->rows;
    const double wanted = clamp(rows / (TAUS_PER_BLOCK * tau),
                                streams->count > 1 ? 1 : FEWEST_BLOCKS_OF_ONE_STREAM, MOST_BLOCKS);
    *blocks = (Blocks){0, NEW(arena, size_t, (size_t)MOST_BLOCKS + streams->count + 1)};
    for (size_t s = 0; s < streams->count; s++) {
        const double length = (double)streams->lengths[s];
        if (length > 0)
            split_evenly(blocks, streams->lengths[s],
                         (size_t)clamp(round(wanted * length / rows), 1, length));
    }
    return true;
}

void blocks_resample(const Blocks *blocks, Random *random, double *multiplicity) {
    memset(multiplicity, 0, blocks->count * sizeof *multiplicity);
    for (size_t draw = 0; draw < max_size(blocks->count - 1, 1); draw++)
        multiplicity[random_below(random, blocks->count)]++;
}
