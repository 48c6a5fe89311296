/* Gaussian numbers by Box-Muller from xoshiro128++ (Blackman and Vigna), one stream per lane. */
#include "core/simd/vector.h"

#include <math.h>

INLINE Words rotate(Words x, int bits) {
    return x << bits | x >> (32 - bits);
}

/* Uniform on (0, 1], with 31 bits. */
INLINE Floats next_uniform(Words s[4]) {
    const Words result = rotate(s[0] + s[3], 7) + s[0], shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 11);
    return (__builtin_convertvector((Mask)(result >> 1), Floats) + 0.5f) * 0x1p-31f;
}

static void gaussians(RandomLanes *random, float *out, size_t count) {
    for (size_t lane = 0; lane < LANES; lane += WIDTH) {
        Words state[4];
        for (int k = 0; k < 4; k++)
            memcpy(&state[k], &random->state[k][lane], sizeof(Words));
        for (size_t i = lane; i < count; i += 2 * LANES) {
            const Floats radius = vector_sqrt(vector_abs(2 * vector_log(next_uniform(state))));
            const Floats angle = next_uniform(state) * (float)(2 * M_PI);
            store(out + i, radius * SLEEF_FLOAT(cos, u35)(angle));
            store(out + i + LANES, radius * SLEEF_FLOAT(sin, u35)(angle));
        }
        for (int k = 0; k < 4; k++)
            memcpy(&random->state[k][lane], &state[k], sizeof(Words));
    }
}

const RandomKernels PER_ISA(random) = {gaussians};
