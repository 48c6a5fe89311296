/* One Adam update, with a running average of the weights. */
#include "core/simd/vector.h"

static float squared_norm(const float *values, size_t count) {
    Floats sum = {0};
    for (size_t i = 0; i < count; i += WIDTH)
        sum += load(values + i) * load(values + i);
    float total = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        total += sum[lane];
    return total;
}

static void step(const AdamStep *call) {
    const AdamStep s = *call;
    for (size_t i = 0; i < s.count; i += WIDTH) {
        /* The offset keeps the moments of unused weights away from slow subnormal numbers. */
        const Floats gradient = load(s.gradient + i) * s.gradient_scale + 1e-16f;
        const Floats momentum =
            ADAM_MOMENTUM_DECAY * load(s.momentum + i) + (1 - ADAM_MOMENTUM_DECAY) * gradient;
        const Floats variance = ADAM_VARIANCE_DECAY * load(s.variance + i) +
                                (1 - ADAM_VARIANCE_DECAY) * gradient * gradient;
        const Floats spread = vector_sqrt(variance * s.variance_correction) + 1e-8f;
        const Floats weights = load(s.weights + i) - s.step_size * momentum / spread;
        store(s.momentum + i, momentum);
        store(s.variance + i, variance);
        store(s.weights + i, weights);
        add_to(s.average + i, s.averaging * (weights - load(s.average + i)));
        store(s.gradient + i, splat(0));
    }
}

const AdamKernels PER_ISA(adam) = {squared_norm, step};
