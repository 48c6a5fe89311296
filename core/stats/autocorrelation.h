/* The integrated autocorrelation time by the Gamma method with automatic windowing (Wolff,
 * hep-lat/0306017). It is measured about the mean of all streams, so streams that disagree count as
 * slow. Uncorrelated rows have tau = 0.5. */
#pragma once

#include <stddef.h>

#include "core/base/error.h"

enum { FEWEST_ROWS_FOR_ERRORS = 8 };
#define FEWEST_RELIABLE_SAMPLES 25.0

/* Independent chains, stored one after another. */
typedef struct {
    size_t rows, count;
    const size_t *lengths;
} Streams;

/* All but the mean and the variance are NaN for a constant or a tiny series. */
typedef struct {
    double mean, variance;
    double error; /* of the mean; widened to the streams' scatter if they disagree */
    double tau, tau_error;
    double agreement; /* the chance of a larger scatter among the streams' means; NaN for one */
    bool reliable;    /* the window closed, with enough independent samples */
} Autocorrelation;

/* `least_window` keeps the sum open where noise may hide a slow mode of known length. */
bool autocorrelation(const double *values, const Streams *streams, size_t least_window,
                     Autocorrelation *result, Error *err) MUST_CHECK;

/* The tau that the error implies, which is larger than `tau` where the streams disagree. */
static inline double effective_tau(const Autocorrelation *gamma, size_t rows) {
    return gamma->error * gamma->error * (double)rows / (2 * gamma->variance);
}
