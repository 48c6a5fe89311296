#include "core/lattice/cells.h"
#include "core/transport/field_kernels.h"

INLINE void sum_offsets(size_t count, size_t run, const Stencil *stencil, size_t shell, bool adds,
                        float *out, const float *in) {
    const size_t offsets = stencil->first[stencil->shells], sites = stencil->sites;
    const uint32_t *near = stencil->table + stencil->first[shell];
    const float scale = stencil->scale[shell];
    for (size_t site = 0; site < sites; site++, near += offsets, out += run)
        for (size_t i = 0; i < run; i += WIDTH) {
            Floats sum = count ? load(in + near[0] * run + i) : (Floats){0};
            _Pragma("GCC unroll 8") for (size_t k = 1; k < count; k++) {
                sum += load(in + near[k] * run + i);
            }
            store(out + i, adds ? load(out + i) + scale * sum : scale * sum);
        }
}

INLINE void sum_with_run(size_t run, const Stencil *stencil, size_t shell, bool adds, float *out,
                         const float *in) {
    const size_t count = stencil->first[shell + 1] - stencil->first[shell];
    if (count == 1)
        sum_offsets(1, run, stencil, shell, adds, out, in);
    else if (count == 4)
        sum_offsets(4, run, stencil, shell, adds, out, in);
    else if (count == 8)
        sum_offsets(8, run, stencil, shell, adds, out, in);
    else
        sum_offsets(count, run, stencil, shell, adds, out, in);
}

static void sum_shell(const Stencil *stencil, size_t shell, size_t run, bool adds, float *out,
                      const float *in) {
    if (run == LANES)
        sum_with_run(LANES, stencil, shell, adds, out, in);
    else
        sum_with_run(run, stencil, shell, adds, out, in);
}

INLINE float *strided_at(Strided array, size_t feature, size_t site, size_t component) {
    return array.data + feature * array.feature_step + site * array.site_step +
           component * array.component_step;
}

static void multiply(size_t features, size_t sites, size_t components, Strided out, Strided a,
                     Strided b) {
    for (size_t f = 0; f < features; f++)
        for (size_t c = 0; c < components; c++)
            for (size_t site = 0; site < sites; site++)
                for (size_t lane = 0; lane < LANES; lane += WIDTH)
                    add_to(strided_at(out, f, site, c) + lane,
                           load(strided_at(a, f, site, c) + lane) *
                               load(strided_at(b, f, site, c) + lane));
}

/* Lambert's continued fraction, cut where it reaches 1. It is odd, and good to 1e-4. */
static void apply_tanh(float *values, size_t count) {
    const float limit = 4.97f;
    for (size_t i = 0; i < count; i += WIDTH) {
        Floats x = load(values + i);
        x = choose(x > limit, splat(limit), choose(x < -limit, splat(-limit), x));
        const Floats z = x * x;
        store(values + i, x * (135135 + z * (17325 + z * (378 + z))) /
                              (135135 + z * (62370 + z * (3150 + z * 28))));
    }
}

static void tanh_backward(float *gradient, const float *values, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(gradient + i, load(gradient + i) * (1 - load(values + i) * load(values + i)));
}

static void apply_log1p(float *out, const float *in, const float *gradient, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(out + i, gradient ? load(out + i) + load(gradient + i) / (1 + load(in + i))
                                : inline_log(1 + load(in + i)));
}

INLINE void waves_of(size_t order, Waves waves, const float *x, size_t count, Matrix features,
                     float *x_gradient) {
    for (size_t i = 0; i < count; i += WIDTH) {
        const Phase turn = phase_of(load(x + i) * (waves.frequency * (float)M_1_PI));
        Phase phase = turn;
        Floats value = order ? splat(order == 1) : load(x + i), sum = {0};
        for (size_t f = 0; f < waves.features; f++) {
            float *feature = matrix_from(features, f).data + i;
            if (x_gradient)
                sum += load(feature) * value;
            else
                store(feature, value);
            const float rate = (float)(f + 1) * waves.frequency;
            value = order == 1 ? phase.cos : phase.sin * (order ? -rate : 1 / rate);
            phase = (Phase){phase.cos * turn.cos - phase.sin * turn.sin,
                            phase.sin * turn.cos + phase.cos * turn.sin};
        }
        if (x_gradient)
            add_to(x_gradient + i, sum);
    }
}

static void waves(const Waves *waves, const float *x, size_t count, Matrix features,
                  float *x_gradient) {
    if (x_gradient)
        waves_of(waves->order ? 2 : 1, *waves, x, count, features, x_gradient);
    else
        waves_of(waves->order ? 1 : 0, *waves, x, count, features, NULL);
}

static void blend_lanes(float *out, const float *start, const PerLane *factor, const float *in,
                        size_t count) {
    float factors[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        factors[lane] = (float)factor->lane[lane];
    for (size_t i = 0; i < count; i += WIDTH)
        store(out + i,
              (start ? load(start + i) : (Floats){0}) + load(factors + i % LANES) * load(in + i));
}

static void add_dot(PerLane *sum, double factor, const float *a, const float *b, size_t count) {
    PerLane total = {0};
    FOR_BLOCKS(block, count / LANES) {
        Floats part = {0};
        for (size_t i = block.first * LANES + block.lane; i < block.end * LANES; i += LANES)
            part += b ? load(a + i) * load(b + i) : load(a + i);
        add_to_lanes(&total, block.lane, part);
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sum->lane[lane] += factor * total.lane[lane];
}

const FieldKernels PER_ISA(field_kernels) = {sum_shell,   multiply, apply_tanh,  tanh_backward,
                                             apply_log1p, waves,    blend_lanes, add_dot};
