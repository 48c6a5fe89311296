#include "core/simd/vector.h"

#include "core/nn/token_kernels.h"

#define VARIANCE_FLOOR 1e-5f

INLINE float *cell(Matrix matrix, size_t feature, size_t column) {
    return matrix.data + feature * matrix.stride + column;
}

/* Over a head's features, between two columns. */
INLINE Floats dot(const Head *head, Matrix a, size_t a_column, Matrix b, size_t b_column) {
    Floats sum = {0};
    for (size_t f = 0; f < head->features; f++)
        sum += load(cell(a, f, a_column)) * load(cell(b, f, b_column));
    return sum;
}

/* The sum of a feature over the tokens of the examples from `example` on, with weights. */
INLINE Floats blend(const Head *head, const Floats *weight, Matrix from, size_t feature,
                    size_t example) {
    Floats sum = {0};
    for (size_t t = 0; t < head->tokens; t++)
        sum += weight[t] * load(cell(from, feature, t * head->examples + example));
    return sum;
}

static void attend(const Head *call) {
    const Head h = *call;
    const float scale = 1 / __builtin_sqrtf((float)h.features);
    for (size_t column = 0; column < h.tokens * h.examples; column += WIDTH) {
        const size_t example = column % h.examples;
        Floats share[MAX_TOKENS], highest = splat(-__builtin_inff()), total = {0};
        for (size_t t = 0; t < h.tokens; t++) {
            share[t] = scale * dot(&h, h.query, column, h.key, t * h.examples + example);
            highest = choose(share[t] > highest, share[t], highest);
        }
        /* Shares too small to matter would become slow denormal numbers further on. */
        for (size_t t = 0; t < h.tokens; t++)
            total += share[t] = keep(share[t] - highest > -20, vector_exp(share[t] - highest));
        total = 1 / total;
        for (size_t t = 0; t < h.tokens; t++)
            store(cell(h.share, t, column), share[t] *= total);
        for (size_t f = 0; f < h.features; f++)
            store(cell(h.out, f, column), blend(&h, share, h.value, f, example));
    }
}

static void attend_backward(const Head *call, const Head *gradient) {
    const Head h = *call, to = *gradient;
    const float scale = 1 / __builtin_sqrtf((float)h.features);
    for (size_t column = 0; column < h.tokens * h.examples; column += WIDTH) {
        const size_t example = column % h.examples;
        Floats share[MAX_TOKENS], to_score[MAX_TOKENS], mean = {0};
        for (size_t t = 0; t < h.tokens; t++) {
            share[t] = load(cell(h.share, t, column));
            to_score[t] = dot(&h, to.out, column, h.value, t * h.examples + example);
            mean += share[t] * to_score[t];
        }
        for (size_t t = 0; t < h.tokens; t++)
            to_score[t] = scale * share[t] * (to_score[t] - mean);
        for (size_t f = 0; f < h.features; f++) {
            const Floats query = load(cell(h.query, f, column)),
                         incoming = load(cell(to.out, f, column));
            add_to(cell(to.query, f, column), blend(&h, to_score, h.key, f, example));
            for (size_t t = 0; t < h.tokens; t++) {
                add_to(cell(to.key, f, t * h.examples + example), to_score[t] * query);
                add_to(cell(to.value, f, t * h.examples + example), share[t] * incoming);
            }
        }
    }
}

INLINE Floats standardised(const Normalising *n, size_t feature, size_t column) {
    return (load(cell(n->in, feature, column)) - load(n->mean + column)) *
           load(n->per_deviation + column);
}

static void normalise(const Normalising *call) {
    const Normalising n = *call;
    const float per_feature = 1 / (float)n.features;
    for (size_t c = 0; c < n.columns; c += WIDTH) {
        Floats mean = {0}, variance = {0};
        for (size_t f = 0; f < n.features; f++)
            mean += per_feature * load(cell(n.in, f, c));
        for (size_t f = 0; f < n.features; f++) {
            const Floats centred = load(cell(n.in, f, c)) - mean;
            variance += centred * centred;
        }
        store(n.mean + c, mean);
        store(n.per_deviation + c, 1 / vector_sqrt(per_feature * variance + VARIANCE_FLOOR));
        for (size_t f = 0; f < n.features; f++)
            store(cell(n.out, f, c), (1 + n.gain[f]) * standardised(&n, f, c) + n.bias[f]);
    }
}

static void normalise_backward(const Normalising *call, const Normalising *gradient) {
    const Normalising n = *call, to = *gradient;
    const float per_feature = 1 / (float)n.features;
    for (size_t c = 0; c < n.columns; c += WIDTH) {
        Floats mean = {0}, along = {0};
        for (size_t f = 0; f < n.features; f++) {
            const Floats incoming = (1 + n.gain[f]) * load(cell(to.out, f, c));
            mean += incoming;
            along += incoming * standardised(&n, f, c);
        }
        for (size_t f = 0; f < n.features; f++)
            add_to(cell(to.in, f, c), load(n.per_deviation + c) *
                                          ((1 + n.gain[f]) * load(cell(to.out, f, c)) -
                                           per_feature * (mean + along * standardised(&n, f, c))));
    }
    for (size_t f = 0; f < n.features; f++) {
        Floats to_gain = {0}, to_bias = {0};
        for (size_t c = 0; c < n.columns; c += WIDTH) {
            to_gain += load(cell(to.out, f, c)) * standardised(&n, f, c);
            to_bias += load(cell(to.out, f, c));
        }
        for (int lane = 0; lane < WIDTH; lane++) {
            to.gain[f] += to_gain[lane];
            to.bias[f] += to_bias[lane];
        }
    }
}

static void add(float *out, const float *a, const float *b, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH)
        store(out + i, load(a + i) + load(b + i));
}

const TokenKernels PER_ISA(token_kernels) = {attend, attend_backward, normalise, normalise_backward,
                                             add};
