/* Which simulations would shrink the critical mass's error most for their cost.
 *
 * A run at beta_pc measures the kurtosis there. The model's fits tell how that is correlated with
 * the critical mass and with every other place's kurtosis, so a Kalman update predicts the new
 * error. The best run is taken, the update is made, and so on until the budget is spent. */
#pragma once

#include "core/transition/kurtosis.h"

enum { MAX_SUGGESTIONS = 64 };

/* A row costs V^volume_power * mass^mass_power. Costs are in units of all the model's data. */
typedef struct {
    double volume_power, mass_power, budget;
    size_t runs; /* that the budget is shared between */
} Costs;

typedef struct {
    double at[MAX_PARAMETERS];
    double rows, tau, cost;
    double gain;        /* the share of the first variance that it removes; NaN outside the data */
    double error_after; /* with this run and all before it */
} Suggestion;

/* By falling gain per cost. Without a bracketed critical mass, the runs lie beyond the simulated
 * masses on the side where it must be, if that is known. */
bool suggest_runs(Probe *probe, size_t column, const Chart *chart, const KurtosisAnalysis *analysis,
                  const Costs *costs, Suggestion runs[MAX_SUGGESTIONS], size_t *count, Error *err)
    MUST_CHECK;
