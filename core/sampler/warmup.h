/* Decides when LANES chains have reached equilibrium.
 *
 * The later half of the updates so far is judged. It must span 10 autocorrelation times of every
 * measurement, show no drift, and show no difference between even and odd walkers, which may have
 * started cold and hot. If it fails, an open-ended warm-up doubles its length. */
#pragma once

#include "core/base/codec.h"
#include "core/lattice/observables.h"

typedef struct {
    size_t updates; /* in all, as planned so far */
    size_t settled;
    double tau; /* of the slowest measurement, in updates; NaN if unknown */
} Verdict;

typedef struct {
    Measured *window;
    struct {
        size_t done, longest, rows;
        Verdict verdict;
    } state;
} Warmup;

/* It takes `least` updates, and goes on if need be up to `most`. */
bool warmup_open(Warmup *warmup, size_t least, size_t most, Arena *arena, Error *err) MUST_CHECK;
void warmup_codec(Codec *codec, Warmup *warmup);

static inline bool warmup_is_over(const Warmup *warmup) {
    return warmup->state.done == warmup->state.verdict.updates;
}

/* Call after every update until the warm-up is over. */
bool warmup_observe(Warmup *warmup, Meter *meter, const Theory *theory, const float *field,
                    Error *err) MUST_CHECK;

/* The longer and the worse of the two. Start from `first_verdict`. */
Verdict verdict_merge(Verdict a, Verdict b);
static const Verdict first_verdict = {0, true, NAN};

/* False for a sign that symmetry may freeze without harm, and for what the theory lacks. */
bool must_equilibrate(const Theory *theory, Measurement measurement);
