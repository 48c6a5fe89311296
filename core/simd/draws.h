/* Random numbers within vector loops, for *.simd.c files only: xoshiro128++ (Blackman and Vigna),
 * one stream per lane. The logarithm and the sine are inline because a call to SLEEF spills every
 * vector register; they are good to 2e-7. */
#pragma once

#include <math.h>

#include "core/simd/vector.h"

typedef struct {
    Words state[4];
} Generator;

/* The WIDTH streams from `lane` on. */
INLINE Generator generator_load(const RandomLanes *random, size_t lane) {
    Generator generator;
    UNROLL for (int k = 0; k < 4; k++) {
        memcpy(&generator.state[k], &random->state[k][lane], sizeof(Words));
    }
    return generator;
}

INLINE void generator_store(RandomLanes *random, size_t lane, const Generator *generator) {
    UNROLL for (int k = 0; k < 4; k++) {
        memcpy(&random->state[k][lane], &generator->state[k], sizeof(Words));
    }
}

INLINE Words rotate_words(Words x, int bits) {
    return x << bits | x >> (32 - bits);
}

/* On (0, 1], with 31 bits. */
INLINE Floats draw_uniform(Generator *generator) {
    Words *s = generator->state;
    const Words result = rotate_words(s[0] + s[3], 7) + s[0], shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate_words(s[3], 11);
    return (__builtin_convertvector((Mask)(result >> 1), Floats) + 0.5f) * 0x1p-31f;
}

/* For positive normal numbers, by the series of artanh about the nearest power of two. */
INLINE Floats inline_log(Floats x) {
    const Mask exponent = ((Mask)x - 0x3f3504f3) >> 23; /* the bits of sqrt(1/2) */
    const Floats mantissa = (Floats)((Words)x - ((Words)exponent << 23));
    const Floats s = (mantissa - 1) / (mantissa + 1), z = s * s;
    return s * (2 + z * (2.f / 3 + z * (2.f / 5 + z * (2.f / 7 + z * (2.f / 9))))) +
           __builtin_convertvector(exponent, Floats) * (float)M_LN2;
}

typedef struct {
    Floats cos, sin;
} Phase;

/* Of the angle pi * half_turns, by Taylor series about the nearest multiple of pi. */
INLINE Phase phase_of(Floats half_turns) {
    const Floats shifted = half_turns + 0x1.8p23f; /* its last bits are the nearest integer */
    const Floats x = (half_turns - (shifted - 0x1.8p23f)) * (float)M_PI, z = x * x;
    Floats cos = splat(1.f / 479001600), sin = splat(1.f / 6227020800.f);
    static const float factorial[] = {1,   1,    2,     6,      24,      120,
                                      720, 5040, 40320, 362880, 3628800, 39916800};
    UNROLL for (int k = 10; k >= 0; k -= 2) {
        cos = 1 / factorial[k] - z * cos;
        sin = 1 / factorial[k + 1] - z * sin;
    }
    const Words sign = (Words)shifted << 31;
    return (Phase){(Floats)((Words)cos ^ sign), (Floats)((Words)(sin * x) ^ sign)};
}

/* Two independent standard normals, by Box-Muller. */
INLINE void draw_gaussians(Generator *generator, Floats pair[2]) {
    const Floats radius = vector_sqrt(vector_abs(2 * inline_log(draw_uniform(generator))));
    const Phase phase = phase_of(2 * draw_uniform(generator));
    pair[0] = radius * phase.cos;
    pair[1] = radius * phase.sin;
}
