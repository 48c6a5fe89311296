/* Unit vectors of n components in registers; for *.simd.c files only. The local updates are for
 * the weight exp(s.J), where J is the pull of the neighbours. */
#pragma once

#include "core/lattice/cells.h"

#define NEGLIGIBLE 1e-15f /* gives a direction to a vector that is zero */

/* Removes rounding drift, by one step of Newton's method. */
INLINE void sphere_renormalise(size_t n, Floats *s) {
    const Floats scale = 1.5f - 0.5f * dot(n, s, s);
    FOR_COMPONENTS(c, n) {
        s[c] *= scale;
    }
}

INLINE void sphere_project(size_t n, const Floats *s, Floats *v) {
    const Floats along = dot(n, s, v);
    FOR_COMPONENTS(c, n) {
        v[c] -= along * s[c];
    }
}

/* Turns s through the angle `rate` * |v| towards v, and transports v. */
INLINE void sphere_advance(size_t n, float rate, Floats *s, Floats *v) {
    const Floats speed2 = dot(n, v, v), angle2 = speed2 * (rate * rate);
    Phase turn = cos_and_sinc(angle2);
    Floats forward = turn.sin * rate;
    if (__builtin_expect(any_lane(angle2 > (float)(M_PI_2 * M_PI_2)), 0)) {
        const Floats speed = vector_sqrt(speed2 + NEGLIGIBLE * NEGLIGIBLE);
        turn = phase_of(speed * (rate * (float)M_1_PI));
        forward = turn.sin / speed;
    }
    const Floats inward = forward * speed2;
    FOR_COMPONENTS(c, n) {
        const Floats before = s[c];
        s[c] = turn.cos * before + forward * v[c];
        v[c] = turn.cos * v[c] - inward * before;
    }
    sphere_renormalise(n, s);
}

/* Replaces J by the gradient of -s.J on a sphere of that radius. */
INLINE void sphere_gradient(size_t n, float radius, const Floats *s, Floats *pull) {
    const Floats along = dot(n, s, pull);
    FOR_COMPONENTS(c, n) {
        pull[c] = (along * s[c] - pull[c]) * (1 / radius);
    }
}

/* One component of a uniform point on the sphere (Ulrich 1984), and a fair sign. */
INLINE Phase draw_component(size_t n, Generator *generator) {
    if (n == 3)
        return (Phase){2 * draw_uniform(generator) - 1};
    Phase phase = phase_of(2 * draw_uniform(generator));
    if (n > 3) {
        const Floats u = draw_uniform(generator);
        phase.cos *= vector_sqrt(
            vector_abs(1 - (n == 4 ? u : vector_exp(inline_log(u) * (2 / (float)(n - 2))))));
    }
    return phase;
}

/* The angle to J, whose length is `kappa`, by rejection from a Moebius map of the uniform
 * distribution (Wood 1994). At least 65% of the proposals pass, for every n and kappa. */
INLINE Phase draw_polar_angle(size_t n, Generator *generator, Floats kappa) {
    const float freedom = (float)(n - 1);
    const Floats b = freedom / (2 * kappa + vector_sqrt(4 * kappa * kappa + freedom * freedom));
    Phase chosen = {0};
    Mask open = ~(Mask){0};
    do {
        UNROLL for (int attempt = 0; attempt < 2; attempt++) { /* two hide each other's latency */
            const Phase u = draw_component(n, generator);
            const Floats t = (1 + b) / ((1 + u.cos) + b * (1 - u.cos));
            const Mask refused =
                freedom * (1 - t + inline_log(t)) < inline_log(draw_uniform(generator));
            chosen = (Phase){choose(open, u.cos, chosen.cos), choose(open, u.sin, chosen.sin)};
            open &= refused;
        }
    } while (any_lane(open));
    const Floats near = 1 + chosen.cos, far = b * (1 - chosen.cos), scale = 1 / (near + far);
    const Floats root = n == 2 ? vector_sqrt(b) * chosen.sin : vector_sqrt(vector_abs(near * far));
    return (Phase){(near - far) * scale, 2 * root * scale};
}

/* `s` has room for an even number of components. Overwrites J. */
INLINE void sphere_heat_bath(size_t n, Generator *generator, Floats *pull, Floats *s) {
    pull[0] += NEGLIGIBLE;
    const Floats kappa = vector_sqrt(dot(n, pull, pull)), inverse = 1 / kappa;
    FOR_COMPONENTS(c, n) {
        pull[c] *= inverse;
    }
    Phase angle = draw_polar_angle(n, generator, kappa);
    if (n == 2) {
        s[0] = -pull[1];
        s[1] = pull[0];
    } else {
        for (size_t c = 0; c < n && n <= 4; c += 2)
            draw_gaussians(generator, s + c);
        if (n > 4)
            fill_with_gaussians(generator, (float *)s, WIDTH, n);
        sphere_project(n, pull, s);
        angle.sin /= vector_sqrt(dot(n, s, s) + NEGLIGIBLE);
    }
    FOR_COMPONENTS(c, n) {
        s[c] = angle.cos * pull[c] + angle.sin * s[c];
    }
    sphere_renormalise(n, s);
}

/* Reflects s about J, which keeps the action. Overwrites J. */
INLINE void sphere_overrelax(size_t n, Floats *pull, Floats *s) {
    pull[0] += NEGLIGIBLE;
    const Floats scale = 2 * dot(n, s, pull) / dot(n, pull, pull);
    FOR_COMPONENTS(c, n) {
        s[c] = scale * pull[c] - s[c];
    }
    sphere_renormalise(n, s);
}

INLINE void sphere_update(size_t n, bool overrelax, Generator *generator, Floats *pull, Floats *s) {
    if (overrelax)
        sphere_overrelax(n, pull, s);
    else
        sphere_heat_bath(n, generator, pull, s);
}
