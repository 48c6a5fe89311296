/* Arrays of Gaussian numbers. */
#include "core/simd/draws.h"

static void gaussians(RandomLanes *random, float *out, size_t count) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        Generator generator = generator_load(random, lane);
        for (size_t i = lane; i < count; i += 2 * LANES) {
            Floats pair[2];
            draw_gaussians(&generator, pair);
            store(out + i, pair[0]);
            store(out + i + LANES, pair[1]);
        }
        generator_store(random, lane, &generator);
    }
}

const RandomKernels PER_ISA(random) = {gaussians};
