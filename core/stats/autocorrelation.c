#include "core/stats/autocorrelation.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/numeric.h"
#include "core/simd/kernels.h"
#include "core/stats/moments.h"

enum { MOST_DIRECT_LAGS = 512 }; /* beyond this a Fourier transform is cheaper */
#define WINDOW_FACTOR 2.0        /* Wolff's S */
#define DISAGREEMENT_LEVEL 0.01

typedef struct {
    const double *deviations;
    const Streams *streams;
    size_t last_lag;
    double *transformed; /* all lagged sums, once they are needed */
} Lags;

static bool transform_lags(Lags *lags, Arena *arena, Error *err) {
    lags->transformed = NEW(arena, double, lags->last_lag + 1);
    double *work = NEW(arena, double, 8 * (lags->last_lag + 1));
    const double *stream = lags->deviations;
    for (size_t s = 0; s < lags->streams->count; stream += lags->streams->lengths[s++]) {
        const size_t length = lags->streams->lengths[s],
                     last = min_size(length, lags->last_lag + 1);
        size_t size = 2;
        while (size < length + last)
            size *= 2;
        memset(work, 0, size * sizeof *work);
        memcpy(work, stream, length * sizeof *work);
        gsl_fft_real_radix2_transform(work, 1, size);
        work[0] *= work[0];
        work[size / 2] *= work[size / 2];
        for (size_t k = 1; k < size / 2; k++) {
            work[k] = square(work[k]) + square(work[size - k]);
            work[size - k] = 0;
        }
        gsl_fft_halfcomplex_radix2_inverse(work, 1, size);
        for (size_t t = 0; t < last; t++)
            lags->transformed[t] += work[t];
    }
    return true;
}

static double covariance_at(const Lags *lags, size_t lag) {
    double sum = lags->transformed ? lags->transformed[lag] : 0;
    size_t pairs = 0;
    const double *stream = lags->deviations;
    for (size_t s = 0; s < lags->streams->count; stream += lags->streams->lengths[s++]) {
        const size_t length = lags->streams->lengths[s];
        if (length <= lag)
            continue;
        pairs += length - lag;
        if (!lags->transformed)
            sum += kernels()->sums->dot(stream, stream + lag, length - lag);
    }
    return sum / (double)pairs;
}

/* The bias of cutting the sum here has fallen below the noise of going on. */
static bool window_closes(double tau, double window, double rows) {
    if (tau <= 0.5)
        return true;
    const double slowest = WINDOW_FACTOR / log((2 * tau + 1) / (2 * tau - 1));
    return exp(-window / slowest) < slowest / sqrt(window * rows);
}

static void compare_streams(const double *deviations, const Streams *streams,
                            Autocorrelation *result) {
    double scatter = 0, freedom = -1;
    for (size_t s = 0; s < streams->count; deviations += streams->lengths[s++]) {
        double sum = 0;
        for (size_t i = 0; i < streams->lengths[s]; i++)
            sum += deviations[i];
        if (streams->lengths[s]) {
            scatter += square(sum) / (double)streams->lengths[s] / (double)streams->rows;
            freedom++;
        }
    }
    if (freedom < 1)
        return;
    result->agreement = gsl_cdf_chisq_Q(scatter / square(result->error), freedom);
    if (result->agreement < DISAGREEMENT_LEVEL)
        result->error = sqrt(scatter / freedom);
}

bool autocorrelation(const double *values, const Streams *streams, size_t least_window,
                     Autocorrelation *result, Error *err) {
    SCRATCH(scratch);
    MomentSums sums = {0};
    moments_add(&sums, values, NULL, NULL, streams->rows);
    const double rows = (double)streams->rows, variance = sums.central[0] / rows;
    *result = (Autocorrelation){sums.mean, variance, NAN, NAN, NAN, NAN, false};
    if (streams->rows < FEWEST_ROWS_FOR_ERRORS || !(variance > 0))
        return true;

    double *deviations = NEW(scratch, double, streams->rows);
    for (size_t i = 0; i < streams->rows; i++)
        deviations[i] = values[i] - sums.mean;
    Lags lags = {deviations, streams};
    for (size_t s = 0; s < streams->count; s++)
        lags.last_lag = max_size(lags.last_lag, streams->lengths[s] / 2);

    double tau = 0.5;
    size_t window = 0;
    bool closed = lags.last_lag == 0;
    while (!closed && window < lags.last_lag) {
        if (++window == MOST_DIRECT_LAGS)
            TRY(transform_lags(&lags, scratch, err));
        tau += covariance_at(&lags, window) / variance;
        closed = window >= min_size(least_window, lags.last_lag) &&
                 window_closes(tau, (double)window, rows);
    }
    /* Subtracting the sample mean biases every covariance low. */
    result->tau = fmax(0.5, tau * (1 + (2 * (double)window + 1) / rows));
    result->tau_error =
        2 * result->tau * sqrt(fmax((double)window + 0.5 - result->tau, 0.5) / rows);
    result->error = sqrt(2 * result->tau * variance / rows);
    result->reliable = closed && rows / (2 * result->tau) >= FEWEST_RELIABLE_SAMPLES;
    if (streams->count > 1)
        compare_streams(deviations, streams, result);
    return true;
}
