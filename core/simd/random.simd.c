/* Arrays of Gaussian numbers. */
#include "core/simd/draws.h"

static void gaussians(RandomLanes *random, float *out, size_t count) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        Generator generator = generator_load(random, lane);
        fill_with_gaussians(&generator, out + lane, LANES, count / LANES);
        generator_store(random, lane, &generator);
    }
}

const RandomKernels PER_ISA(random) = {gaussians};
