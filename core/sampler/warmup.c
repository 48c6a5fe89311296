#include "core/sampler/warmup.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

#include "core/stats/autocorrelation.h"

enum { FEWEST_ROWS = 8, MOST_ROWS = 256 };
#define TAUS_IN_WINDOW 10.0
#define FALSE_ALARM 1e-4 /* of each test */

bool warmup_open(Warmup *warmup, size_t least, size_t most, Arena *arena, Error *err) {
    *warmup = (Warmup){NEW(arena, Measured, MOST_ROWS), {0, most, 0, {least, false, NAN}}};
    return true;
}

void warmup_codec(Codec *codec, Warmup *warmup) {
    codec_block(codec, &warmup->state, sizeof warmup->state);
    if (codec_require(codec, warmup->state.rows <= MOST_ROWS))
        codec_block(codec, warmup->window, warmup->state.rows * sizeof *warmup->window);
}

Verdict verdict_merge(Verdict a, Verdict b) {
    return (Verdict){max_size(a.updates, b.updates), a.settled && b.settled, fmax(a.tau, b.tau)};
}

bool must_equilibrate(const Theory *theory, Measurement measurement) {
    return observable_name(theory, measurement) &&
           (measurement != ORDER || theory->coupling[EXTERNAL_FIELD] != 0);
}

static bool consistent_with_zero(const double *values, size_t count) {
    const double t = gsl_stats_mean(values, 1, count) /
                     sqrt(gsl_stats_variance(values, 1, count) / (double)count);
    return isnan(t) || 2 * gsl_cdf_tdist_Q(fabs(t), (double)count - 1) > FALSE_ALARM;
}

/* `tau` is in rows, and NaN for a constant. */
static bool judge_measurement(const Warmup *warmup, Measurement measurement, bool *steady,
                              double *tau, Error *err) {
    const size_t rows = warmup->state.rows, half = rows / 2;
    double series[LANES * MOST_ROWS], drift[LANES] = {0}, contrast[LANES / 2] = {0};
    size_t lengths[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        double *values = series + lane * rows;
        lengths[lane] = rows;
        for (size_t row = 0; row < rows; row++) {
            values[row] = warmup->window[row].value[measurement].lane[lane];
            contrast[lane / 2] += lane % 2 ? values[row] : -values[row];
        }
        for (size_t row = 0; row < half; row++)
            drift[lane] += values[half + row] - values[row];
    }
    Autocorrelation gamma;
    TRY(autocorrelation(series, &(Streams){LANES * rows, LANES, lengths}, 0, &gamma, err));
    *tau = effective_tau(&gamma, LANES * rows);
    *steady = gamma.variance == 0 ||
              (gamma.reliable && TAUS_IN_WINDOW * *tau <= (double)rows &&
               consistent_with_zero(drift, LANES) && consistent_with_zero(contrast, LANES / 2));
    return true;
}

static bool judge(Warmup *warmup, const Theory *theory, size_t stride, Error *err) {
    Verdict *verdict = &warmup->state.verdict;
    const bool enough = warmup->state.rows >= FEWEST_ROWS;
    bool frozen = false;
    *verdict = (Verdict){verdict->updates, enough, NAN};
    for (Measurement m = 0; enough && m < MEASUREMENTS; m++) {
        bool steady = true;
        double tau = NAN;
        TRY(!must_equilibrate(theory, m) || judge_measurement(warmup, m, &steady, &tau, err));
        verdict->settled &= steady;
        frozen |= m == CHARGE && must_equilibrate(theory, m) && isnan(tau);
        verdict->tau = fmax(verdict->tau, tau * (double)stride);
    }
    if (!verdict->settled && 2 * verdict->updates <= warmup->state.longest)
        verdict->updates *= 2;
    /* Chains with a frozen charge sample one sector, and waiting would not free them. */
    verdict->settled &= !frozen;
    warmup->state.rows = 0;
    return true;
}

bool warmup_observe(Warmup *warmup, Meter *meter, const Theory *theory, const float *field,
                    Error *err) {
    const size_t window = warmup->state.verdict.updates / 2,
                 stride = max_size(divide_up(window, MOST_ROWS), 1),
                 left = warmup->state.verdict.updates - ++warmup->state.done;
    if (left < window && left % stride == 0)
        measure(meter, theory, field, &warmup->window[warmup->state.rows++]);
    return left || judge(warmup, theory, stride, err);
}
