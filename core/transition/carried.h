/* A quantity carried through every fit of a model, so that whatever is computed from several of
 * them gets an error with their correlations in it. */
#pragma once

#include "core/density/location.h"

typedef struct {
    size_t fits;
    /* Per fit, the central one first. A value is NaN where the fit does not define it. A weight is
     * that of `location_fit_weight`, and 0 for a fit that was not asked. */
    double *value, *weight;
    double misfit; /* the model error that no fit shows */
} Carried;

/* All values NaN, and all weights 0. */
bool carried_new(size_t fits, Arena *arena, Carried *carried, Error *err) MUST_CHECK;
void carried_codec(Codec *codec, Carried *carried);

/* The fit's difference from the central value, times the root of its weight. */
static inline double carried_shift(const Carried *carried, size_t fit) {
    return carried->weight[fit] > 0
               ? sqrt(carried->weight[fit]) * (carried->value[fit] - carried->value[0])
               : 0;
}

/* The error is NaN without fits to take it from, or if too many of them lack a value. */
Estimate carried_estimate(const Carried *carried);

/* The sum of factor[i] * terms[i]. A shift that a term lacks is missing from the sum too. */
bool carried_sum(const Carried *const *terms, const double *factor, size_t count, Arena *arena,
                 Carried *sum, Error *err) MUST_CHECK;
