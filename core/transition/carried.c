#include "core/transition/carried.h"

#define MOST_MISSING_WEIGHT 0.16

bool carried_new(size_t fits, Arena *arena, Carried *carried, Error *err) {
    *carried = (Carried){fits, NEW(arena, double, fits), NEW(arena, double, fits)};
    for (size_t f = 0; f < fits; f++)
        carried->value[f] = NAN;
    return true;
}

void carried_codec(Codec *codec, Carried *carried) {
    codec_size(codec, &carried->fits, UINT16_MAX);
    if (!codec->output) {
        carried->value = codec_new(codec, carried->fits, sizeof(double));
        carried->weight = codec_new(codec, carried->fits, sizeof(double));
    }
    if (!codec_ok(codec))
        return;
    codec_block(codec, carried->value, carried->fits * sizeof(double));
    codec_block(codec, carried->weight, carried->fits * sizeof(double));
    codec_block(codec, &carried->misfit, sizeof(double));
}

Estimate carried_estimate(const Carried *carried) {
    double squares = 0, asked = 0, missing = 0;
    for (size_t f = 1; f < carried->fits; f++) {
        const double shift = carried_shift(carried, f);
        asked += carried->weight[f];
        missing += isnan(shift) ? carried->weight[f] : 0;
        squares += isnan(shift) ? 0 : square(shift);
    }
    /* The fits without a value are the ones that lie furthest out. */
    const double widening = 1 + 3 * missing / asked;
    return (Estimate){carried->value[0], missing < MOST_MISSING_WEIGHT * fmin(asked, 1)
                                             ? hypot(widening * sqrt(squares), carried->misfit)
                                             : NAN};
}

bool carried_sum(const Carried *const *terms, const double *factor, size_t count, Arena *arena,
                 Carried *sum, Error *err) {
    TRY(carried_new(terms[0]->fits, arena, sum, err));
    sum->value[0] = 0;
    for (size_t i = 0; i < count; i++) {
        sum->value[0] += factor[i] * terms[i]->value[0];
        sum->misfit = hypot(sum->misfit, factor[i] * terms[i]->misfit);
    }
    for (size_t f = 1; f < sum->fits; f++) {
        double shift = 0;
        for (size_t i = 0; i < count; i++) {
            shift += factor[i] * carried_shift(terms[i], f);
            sum->weight[f] = fmax(sum->weight[f], terms[i]->weight[f]);
        }
        sum->value[f] = sum->value[0] + shift / sqrt(sum->weight[f]);
    }
    return true;
}
