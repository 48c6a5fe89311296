#include "core/stats/chain.h"

#include <gsl/gsl_cdf.h>
#include <string.h>

static void add_rows(MomentSums *sums, const Series *series, size_t first, size_t end) {
    const double *spread[SPREADS];
    for (size_t k = 0; k < SPREADS; k++)
        spread[k] = series->spread[0] ? series->spread[k] + first : NULL;
    moments_add(sums, series->values + first, NULL, spread[0] ? spread : NULL, end - first);
}

/* Each row's first-order contribution to a statistic, whose mean has the statistic's error. */
static void linearise(const Series *series, size_t rows, const double *value, Statistic which,
                      double *out) {
    const double per_variance = 1 / value[VARIANCE], per_width = sqrt(per_variance);
    for (size_t i = 0; i < rows; i++) {
        double power[SPREADS + 1];
        series_powers(series, i, value[MEAN], power);
        const double z = power[0] * per_width, z2 = power[1] * per_variance;
        out[i] = which == VARIANCE ? power[1]
                 : which == SKEWNESS
                     ? power[2] * per_variance * per_width - 3 * z - 1.5 * value[SKEWNESS] * z2
                     : power[3] * square(per_variance) - 4 * value[SKEWNESS] * z -
                           2 * value[KURTOSIS] * z2;
    }
}

static bool gamma_errors(const Series *series, const Streams *streams, const double *value,
                         ChainMoments *result, Error *err) {
    SCRATCH(scratch);
    double *contribution = NEW(scratch, double, streams->rows);
    result->statistic[MEAN].error = result->gamma.error;
    for (Statistic s = VARIANCE; s < STATISTICS && value[VARIANCE] > 0; s++) {
        Autocorrelation gamma;
        linearise(series, streams->rows, value, s, contribution);
        TRY(autocorrelation(contribution, streams, (size_t)(2 * result->gamma.tau), &gamma, err));
        result->statistic[s].error = gamma.error;
    }
    return true;
}

static bool jackknife_errors(const Series *series, size_t rows, size_t count, ChainMoments *result,
                             Error *err) {
    SCRATCH(scratch);
    Blocks blocks;
    TRY(blocks_even(rows, count, scratch, &blocks, err));
    MomentSums *after = NEW(scratch, MomentSums, count), before = {0}, scatter[STATISTICS] = {0};
    for (size_t b = count - 1; b > 0; b--) {
        after[b - 1] = after[b];
        add_rows(&after[b - 1], series, blocks.edge[b], blocks.edge[b + 1]);
    }
    for (size_t b = 0; b < count; b++) {
        double without[STATISTICS];
        moments_merge(&after[b], &before);
        moments_finish(&after[b], without);
        for (Statistic s = MEAN; s < STATISTICS; s++)
            moments_add(&scatter[s], &without[s], NULL, NULL, 1);
        add_rows(&before, series, blocks.edge[b], blocks.edge[b + 1]);
    }
    for (Statistic s = MEAN; s < STATISTICS; s++) {
        const double error = sqrt(scatter[s].central[0] * (double)(count - 1) / (double)count);
        result->statistic[s].error = error > 0 ? error : NAN;
    }
    return true;
}

static void explain(const ChainMoments *result, size_t rows, Notes *notes) {
    const Autocorrelation *gamma = &result->gamma;
    if (rows == 0)
        notes_add(notes, "there are no rows left after the cut");
    else if (rows < FEWEST_ROWS_FOR_ERRORS)
        notes_add(notes,
                  "too few rows (%zu) to estimate an error or tau_int; at least %d are needed",
                  rows, FEWEST_ROWS_FOR_ERRORS);
    else if (!(gamma->variance > 0))
        notes_add(notes,
                  "the series is constant, so it has no error, skewness, kurtosis or tau_int");
    else if (!(result->statistic[VARIANCE].value > 0))
        notes_add(notes,
                  "the estimates' noise swamps the variance, so there is no skewness or kurtosis");
    else if (!gamma->reliable)
        notes_add(notes,
                  "the errors are unreliable: the chain is too short, with about %.1f independent "
                  "samples (tau_int is at least %.3g)",
                  (double)rows / (2 * gamma->tau), gamma->tau);
    else
        for (Statistic s = MEAN; s < STATISTICS; s++)
            if (isnan(result->statistic[s].error))
                notes_add(notes, "the %s does not fluctuate, so it has no error",
                          statistic_names[s]);
}

bool chain_moments(const Series *series, const Streams *streams, size_t blocks,
                   ChainMoments *result, Notes *notes, Error *err) {
    if (blocks > streams->rows)
        return FAIL(ERROR_INVALID, "blocks: %zu rows cannot fill %zu blocks", streams->rows,
                    blocks);
    MomentSums sums = {0};
    double value[STATISTICS];
    add_rows(&sums, series, 0, streams->rows);
    moments_finish(&sums, value);
    for (Statistic s = MEAN; s < STATISTICS; s++)
        result->statistic[s] = (Estimate){s == MEAN || streams->rows > 1 ? value[s] : NAN, NAN};
    TRY(autocorrelation(series->values, streams, 0, &result->gamma, err));
    if (!isnan(result->gamma.tau))
        TRY(blocks ? jackknife_errors(series, streams->rows, blocks, result, err)
                   : gamma_errors(series, streams, value, result, err));
    explain(result, streams->rows, notes);
    if (blocks && (double)streams->rows < 4 * result->gamma.tau * (double)blocks)
        notes_add(notes, "the errors are unreliable: the blocks are shorter than 4 tau_int");
    return true;
}

void drop_unresolved_moments(Estimate statistic[STATISTICS], size_t estimates, Notes *notes) {
    for (size_t s = estimates; estimates > 1 && s < STATISTICS; s++) {
        statistic[s] = (Estimate){NAN, NAN};
        notes_add(notes, "a noise-free %s needs %zu estimates a row, and there are %zu",
                  statistic_names[s], s + 1, estimates);
    }
}

bool chain_histogram(const Binning *binning, const double *const *values, const Streams *streams,
                     double tau, double *density, double *error, Error *err) {
    SCRATCH(scratch);
    const size_t cells = binning_cells(binning);
    const double rows = (double)streams->rows, per_row = 1 / (rows * binning_cell_size(binning));
    Blocks blocks;
    TRY(blocks_for_chains(streams, tau, scratch, &blocks, err));
    double *in_block = NEW(scratch, double, cells);
    memset(density, 0, cells * sizeof *density);
    memset(error, 0, cells * sizeof *error);
    histogram_add(binning, values, NULL, streams->rows, density);
    for (size_t b = 0; b < blocks.count; b++) {
        const size_t first = blocks.edge[b], length = blocks.edge[b + 1] - first;
        const double *block[2] = {values[0] + first, values[binning->dimensions - 1] + first};
        memset(in_block, 0, cells * sizeof *in_block);
        histogram_add(binning, block, NULL, length, in_block);
        for (size_t c = 0; c < cells; c++)
            error[c] += square(in_block[c] - density[c] * (double)length / rows);
    }
    const double unbias = (double)blocks.count / ((double)blocks.count - 1);
    for (size_t c = 0; c < cells; c++) {
        /* An empty bin is still uncertain by a row. */
        error[c] = isnan(tau) ? NAN : fmax(sqrt(error[c] * unbias), 1) * per_row;
        density[c] *= per_row;
    }
    return true;
}

Tunnelling chain_tunnelling(const double *values, const Streams *streams, const Peaks *peaks) {
    const double middle = (peaks->low + peaks->high) / 2, gap = peaks->high - peaks->low;
    Tunnelling found = {0};
    for (size_t s = 0; s < streams->count; values += streams->lengths[s++]) {
        int phase = 0;
        for (size_t i = 0; i < streams->lengths[s]; i++) {
            const double offset = (values[i] - middle) / gap;
            const int now = offset < -0.4 ? -1 : offset > 0.4 ? 1 : phase;
            found.valley_rows += fabs(offset) < 0.1;
            found.starts_low |= phase == 0 && now < 0;
            found.starts_high |= phase == 0 && now > 0;
            found.up += phase < 0 && now > 0;
            found.down += phase > 0 && now < 0;
            phase = now;
        }
    }
    return found;
}

Peaks chain_peaks(const double *values, size_t count) {
    enum { BINS = 32 };
    double cells[BINS] = {0};
    Binning binning = {1, {axis_empty(BINS)}};
    axis_cover(&binning.axis[0], values, count);
    histogram_add(&binning, &values, NULL, count, cells);
    return histogram_peaks(&binning.axis[0], cells, 0.02, true);
}

bool chain_agreement(const double *values, const Streams *streams, double *chance, Error *err) {
    SCRATCH(scratch);
    double *within = NEW(scratch, double, streams->rows);
    MomentSums means = {0};
    double freedom = -1;
    for (size_t s = 0, first = 0; s < streams->count; first += streams->lengths[s++]) {
        MomentSums own = {0};
        moments_add(&own, values + first, NULL, NULL, streams->lengths[s]);
        for (size_t i = first; i < first + streams->lengths[s]; i++)
            within[i] = values[i] - own.mean;
        moments_add(&means, &own.mean, &own.weight, NULL, 1);
        freedom += own.weight > 0;
    }
    Autocorrelation gamma;
    TRY(autocorrelation(within, streams, 0, &gamma, err));
    /* An F test, because short chains measure their own fluctuations poorly. */
    const double ratio = means.central[0] / freedom / (2 * gamma.tau * gamma.variance);
    const double fluctuation_freedom = fmax(2 * square(gamma.tau / gamma.tau_error), 2);
    *chance = freedom >= 1 && isfinite(ratio) ? gsl_cdf_fdist_Q(ratio, freedom, fluctuation_freedom)
                                              : NAN;
    return true;
}
