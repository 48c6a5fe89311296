/* Finds the start of a stream that has not yet reached equilibrium.
 *
 * The candidate cut minimises the naive error of what remains (the MSER rule). It counts only if
 * the rows before it stand apart from the later halves of all the ensemble's streams, so a visit to
 * a phase that the ensemble shows later too is not taken for a transient. */
#pragma once

#include "core/stats/autocorrelation.h"

typedef struct {
    size_t cut; /* rows to drop: twice the transient, at most half the stream; 0 if none is seen */
    bool plain; /* far beyond anything in equilibrium */
    bool drifting; /* the stream has not settled after its first half either */
} Transient;

/* Fills one Transient per stream. Several observables combine by calling this for each: it only
 * ever raises what `transients` holds. */
bool find_transients(const double *values, const Streams *streams, Transient *transients,
                     Error *err) MUST_CHECK;
