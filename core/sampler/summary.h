/* Observables of Markov chains, with errors by the Gamma method. A derived observable is linearised
 * about the means. What the chains cannot tell is NaN, and the notes say why. */
#pragma once

#include "core/base/notes.h"
#include "core/sampler/sample.h"

typedef struct {
    Estimate observable[OBSERVABLES];
    Estimate tau[MEASUREMENTS]; /* in samples */
    size_t slowest;             /* of those that must equilibrate; MEASUREMENTS if none is known */
} ChainSummary;

bool summarise_chains(const SamplePlan *plan, const SampleRun *run, ChainSummary *summary,
                      Notes *notes, Error *err) MUST_CHECK;

/* Makes the correlation length NaN, with a note, where it has no meaning or is lost in noise. */
void vet_correlation_length(const Theory *theory, Estimate *length, Notes *notes);
