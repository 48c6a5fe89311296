/* Moments and histograms of Markov chains, with errors that allow for autocorrelation. */
#pragma once

#include "core/base/notes.h"
#include "core/base/numeric.h"
#include "core/stats/blocks.h"
#include "core/stats/histogram.h"
#include "core/stats/moments.h"

/* One observable along the streams. With several estimates a row, `values` holds their means and
 * `spread` what cancels their noise; otherwise spread[0] is NULL. */
typedef struct {
    const double *values, *spread[SPREADS];
} Series;

/* A row's noise-free first to fourth powers, about `origin`. */
static inline void series_powers(const Series *series, size_t row, double origin,
                                 double power[SPREADS + 1]) {
    const bool noisy = series->spread[0];
    const double d = series->values[row] - origin, m2 = noisy ? series->spread[0][row] : 0,
                 m3 = noisy ? series->spread[1][row] : 0;
    power[0] = d;
    power[1] = d * d + m2;
    power[2] = d * (d * d + 3 * m2) + m3;
    power[3] = d * (d * (d * d + 6 * m2) + 4 * m3) + (noisy ? series->spread[2][row] : 0);
}

typedef struct {
    Estimate statistic[STATISTICS];
    Autocorrelation gamma; /* of the values themselves */
} ChainMoments;

/* Errors come from the Gamma method, or with `blocks` above 0, from a jackknife over that many.
 * The notes say what could not be estimated, and why. */
bool chain_moments(const Series *series, const Streams *streams, size_t blocks,
                   ChainMoments *result, Notes *notes, Error *err) MUST_CHECK;

/* Noise in the estimates hides the moments above their number: makes those NaN, with a note. */
void drop_unresolved_moments(Estimate statistic[STATISTICS], size_t estimates, Notes *notes);

/* The density per cell, and its error from blocks of rows; NaN errors if tau is. */
bool chain_histogram(const Binning *binning, const double *const *values, const Streams *streams,
                     double tau, double *density, double *error, Error *err) MUST_CHECK;

typedef struct {
    size_t up, down;    /* passages between the peaks */
    size_t valley_rows; /* in the middle fifth between them */
    bool starts_low, starts_high;
} Tunnelling;

Tunnelling chain_tunnelling(const double *values, const Streams *streams, const Peaks *peaks);

/* The two peaks of the values' own histogram, if it has two. */
Peaks chain_peaks(const double *values, size_t count);

/* The chance that the streams' means would scatter more, judged by each stream's own fluctuations;
 * NaN if there is nothing to compare. */
bool chain_agreement(const double *values, const Streams *streams, double *chance, Error *err)
    MUST_CHECK;
