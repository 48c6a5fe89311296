/* From surveyed ensembles to a stored model: plans the fits, runs them, and assembles the result.
 */
#pragma once

#include "core/density/action_check.h"
#include "core/density/fitting.h"

typedef struct {
    const DensityMethod *method;
    const void *settings; /* already tuned */
    size_t replicas;      /* the central fit and the resampled ones; 1 gives no errors */
    uint64_t seed;
    bool skip_losses; /* where they would cost a further fit */
} Recipe;

typedef struct {
    double apart[MAX_PARAMETERS]; /* the values fitted apart; NaN for other parameters */
    ActionCheck action;
    FitSummary summary; /* the central fit's */
} PartReport;

typedef struct {
    size_t rows_trained, tunnellings;
    double loss[SPLITS];
    size_t parts;
    PartReport *part;
} TrainingReport;

/* Appends the model to `stored`. The report comes from the arena. */
bool train_model(const Collection *collection, const Recipe *recipe, Mapper *mapper, Arena *arena,
                 Buffer *stored, TrainingReport *report, Notes *notes, Error *err) MUST_CHECK;

/* The mean of the batches' losses, by their rows. */
void add_losses(double total[SPLITS], const double loss[SPLITS], const Batch *batch,
                const Collection *collection);
