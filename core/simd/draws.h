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
    const Floats tail = (2.f / 3 + z * (2.f / 5)) + z * z * (2.f / 7 + z * (2.f / 9));
    return (2 * s + __builtin_convertvector(exponent, Floats) * (float)M_LN2) + s * z * tail;
}

typedef struct {
    Floats cos, sin;
} Phase;

/* cos x and sin(x) / x from z = x^2, for |x| <= pi / 2. The powers are paired, which shortens the
 * chain of dependent operations. */
INLINE Phase cos_and_sinc(Floats z) {
    const Floats z2 = z * z, z4 = z2 * z2;
    return (Phase){1 + z * ((z * (1.f / 24) - 0.5f) + z2 * (z * (1.f / 40320) - 1.f / 720) +
                            z4 * (z * (1.f / 479001600) - 1.f / 3628800)),
                   1 + z * ((z * (1.f / 120) - 1.f / 6) + z2 * (z * (1.f / 362880) - 1.f / 5040) +
                            z4 * (z * (1.f / 6227020800.f) - 1.f / 39916800))};
}

/* Of the angle pi * half_turns. */
INLINE Phase phase_of(Floats half_turns) {
    const Floats shifted = half_turns + 0x1.8p23f; /* its last bits are the nearest integer */
    const Floats x = (half_turns - (shifted - 0x1.8p23f)) * (float)M_PI;
    const Phase near = cos_and_sinc(x * x);
    const Words sign = (Words)shifted << 31;
    return (Phase){(Floats)((Words)near.cos ^ sign), near.sin * (Floats)((Words)x ^ sign)};
}

/* Box-Muller, from the logarithm of one uniform number, and from another. */
INLINE void to_gaussians(Floats logarithm, Floats uniform, Floats pair[2]) {
    const Floats radius = vector_sqrt(vector_abs(2 * logarithm));
    const Phase phase = phase_of(2 * uniform);
    pair[0] = radius * phase.cos;
    pair[1] = radius * phase.sin;
}

INLINE void draw_gaussians(Generator *generator, Floats pair[2]) {
    const Floats logarithm = inline_log(draw_uniform(generator));
    to_gaussians(logarithm, draw_uniform(generator), pair);
}

/* Fills out[0], out[stride], ... with `count` vectors, as `draw_gaussians` would. Short loops in
 * turn are faster than one long one, whose iterations the processor cannot overlap. */
INLINE void fill_with_gaussians(Generator *generator, float *out, size_t stride, size_t count) {
    const float *end = out + count / 2 * 2 * stride;
    Floats pair[2];
    for (float *at = out; at < end; at += 2 * stride) {
        store(at, inline_log(draw_uniform(generator)));
        store(at + stride, draw_uniform(generator));
    }
    for (float *at = out; at < end; at += 2 * stride) {
        to_gaussians(load(at), load(at + stride), pair);
        store(at, pair[0]);
        store(at + stride, pair[1]);
    }
    if (count % 2) {
        draw_gaussians(generator, pair);
        store(out + (count - 1) * stride, pair[0]);
    }
}
