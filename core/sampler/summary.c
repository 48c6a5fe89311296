#include "core/sampler/summary.h"

#include <gsl/gsl_statistics_double.h>
#include <string.h>

#include "core/stats/autocorrelation.h"

enum { FEWEST_CHAINS_FOR_SCATTER = 8 };
#define DISAGREEMENT_LEVEL 1e-4

typedef struct {
    const Theory *theory;
    const SampleRun *run;
    Streams streams;
    double mean[OBSERVABLES], spread[MEASUREMENTS];
    double *series, *chain_means;
    Notes *notes;
} Analysis;

void vet_correlation_length(const Theory *theory, Estimate *length, Notes *notes) {
    if (theory->coupling[DEFECT] != 1)
        notes_add(notes, "correlation_length is null: a defect breaks translation invariance");
    else if (!(length->value > 4 * length->error))
        notes_add(notes, "correlation_length is null: the structure factors g0 and g1 are not "
                         "known to differ");
    else
        return;
    *length = (Estimate){NAN, NAN};
}

/* Chains in equilibrium give an error by their scatter, however short they are. */
static double error_from_scatter(const Analysis *analysis, const double *series) {
    const size_t chains = analysis->streams.count, length = analysis->run->length;
    if (!analysis->run->warmup.settled || chains < FEWEST_CHAINS_FOR_SCATTER)
        return NAN;
    for (size_t chain = 0; chain < chains; chain++)
        analysis->chain_means[chain] = gsl_stats_mean(series + chain * length, 1, length);
    return gsl_stats_sd(analysis->chain_means, 1, chains) / sqrt((double)chains);
}

static bool analyse_measurement(Analysis *analysis, Measurement m, ChainSummary *summary,
                                Error *err) {
    const char *name = observable_name(analysis->theory, m);
    const bool vital = must_equilibrate(analysis->theory, m);
    Autocorrelation gamma;
    TRY(autocorrelation(analysis->run->values[m], &analysis->streams, 0, &gamma, err));
    analysis->mean[m] = gamma.mean;
    analysis->spread[m] = sqrt(gamma.variance);
    double error = gamma.error;
    if (gamma.variance == 0 && analysis->streams.rows > 1) {
        notes_add(analysis->notes, "%s never changed, so what depends on it is null", name);
    } else if (!gamma.reliable || analysis->run->length == 1) {
        error = vital ? error_from_scatter(analysis, analysis->run->values[m]) : NAN;
        notes_add(analysis->notes, "the chains are too short for the autocorrelation of %s, so %s",
                  name, isnan(error) ? "what depends on it is null" : "its tau is null");
    } else {
        summary->tau[m] = (Estimate){gamma.tau, gamma.tau_error};
        if (vital && gamma.agreement < DISAGREEMENT_LEVEL)
            notes_add(analysis->notes,
                      "the chains disagree on %s, so a slow mode is hidden; its error was widened",
                      name);
    }
    if (!isnan(error))
        summary->observable[m] = (Estimate){gamma.mean, error};
    return true;
}

static double slope_of(const Analysis *analysis, size_t observable, Measurement m) {
    const double step = 1e-6 * analysis->spread[m];
    double moved[2][OBSERVABLES];
    for (size_t side = 0; side < 2; side++) {
        memcpy(moved[side], analysis->mean, sizeof analysis->mean);
        moved[side][m] += side ? step : -step;
        derive_observables(analysis->theory, moved[side]);
    }
    return step > 0 ? (moved[1][observable] - moved[0][observable]) / (2 * step) : 0;
}

static bool analyse_derived(Analysis *analysis, size_t observable, ChainSummary *summary,
                            Error *err) {
    bool by_scatter = false;
    memset(analysis->series, 0, analysis->streams.rows * sizeof *analysis->series);
    for (Measurement m = 0; m < MEASUREMENTS; m++) {
        const double slope = slope_of(analysis, observable, m), *values = analysis->run->values[m];
        if (slope == 0)
            continue;
        if (isnan(slope + summary->observable[m].error))
            return true;
        by_scatter |= isnan(summary->tau[m].value);
        for (size_t row = 0; row < analysis->streams.rows; row++)
            analysis->series[row] += slope * (values[row] - analysis->mean[m]);
    }
    Autocorrelation gamma;
    TRY(autocorrelation(analysis->series, &analysis->streams, 0, &gamma, err));
    const double error = by_scatter ? error_from_scatter(analysis, analysis->series) : gamma.error;
    if (error > 0)
        summary->observable[observable] = (Estimate){analysis->mean[observable], error};
    return true;
}

/* One unknown tau could be the longest. */
static size_t find_slowest(const Analysis *analysis, const ChainSummary *summary) {
    size_t slowest = ENERGY;
    for (Measurement m = 0; m < MEASUREMENTS; m++) {
        if (!must_equilibrate(analysis->theory, m))
            continue;
        if (isnan(summary->tau[m].value))
            return MEASUREMENTS;
        slowest = summary->tau[m].value > summary->tau[slowest].value ? m : slowest;
    }
    return slowest;
}

bool summarise_chains(const SamplePlan *plan, const SampleRun *run, ChainSummary *summary,
                      Notes *notes, Error *err) {
    SCRATCH(scratch);
    size_t *lengths = NEW(scratch, size_t, plan->chains);
    for (size_t chain = 0; chain < plan->chains; chain++)
        lengths[chain] = run->length;
    Analysis analysis = {&plan->markov.theory,
                         run,
                         {plan->chains * run->length, plan->chains, lengths},
                         .notes = notes};
    analysis.series = NEW(scratch, double, analysis.streams.rows);
    analysis.chain_means = NEW(scratch, double, plan->chains);
    for (size_t i = 0; i < OBSERVABLES; i++)
        summary->observable[i] = (Estimate){NAN, NAN};
    for (Measurement m = 0; m < MEASUREMENTS; m++) {
        summary->tau[m] = (Estimate){NAN, NAN};
        TRY(!run->values[m] || analyse_measurement(&analysis, m, summary, err));
    }
    derive_observables(analysis.theory, analysis.mean);
    for (size_t i = MEASUREMENTS; i < OBSERVABLES; i++)
        TRY(!observable_name(analysis.theory, i) || analyse_derived(&analysis, i, summary, err));
    vet_correlation_length(analysis.theory, &summary->observable[CORRELATION_LENGTH], notes);
    summary->slowest = find_slowest(&analysis, summary);
    return true;
}
