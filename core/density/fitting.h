/* Fits as tasks: any number of fits to one batch, run through a mapper. */
#pragma once

#include "core/density/model.h"

typedef struct {
    const DensityMethod *method;
    const void *settings;
    FitPlan plan;
    size_t folds;  /* of the plan's parameter */
    size_t draws;  /* fits to write, above 1 only from a posterior; 0 to write none */
    bool may_fail; /* with no draws: failing on its data or settings does not fail the others */
} FitOrder;

typedef struct {
    FitSummary summary;
    Bytes *stored;     /* one per draw */
    Evidence evidence; /* of a central fit that was written */
    Error failure;
} FitOutcome;

bool run_fits(const Batch *batch, const FitOrder *orders, size_t count, uint64_t seed,
              Mapper *mapper, Arena *arena, FitOutcome *outcomes, Error *err) MUST_CHECK;
