/* Writes the chains of a `sample` job into a dataset, as one ensemble with a stream for each. */
#pragma once

#include "api/jobs/lattice.h"
#include "core/sampler/sample.h"

typedef struct {
    const char *name;
    const SamplePlan *plan;
    json_t *parameters, *settings;
    const char *key; /* the parameters, as the database holds them */
    StreamRow *streams;
} SampleTarget;

bool sample_target_open(SampleTarget *target, const char *name, const SamplePlan *plan,
                        Arena *arena, Error *err) MUST_CHECK;

/* Refuses a dataset of another theory, and one that already has these chains. */
bool sample_target_check(const SampleTarget *target, Transaction *tx, Error *err) MUST_CHECK;

/* `trajectories` numbers one chain's rows. */
bool sample_target_stage(SampleTarget *target, const SampleRun *run, double *trajectories,
                         JobFiles *files, Error *err) MUST_CHECK;

/* Checks again, and creates the dataset if it is new. The caller holds the service's data lock. */
bool sample_target_publish(SampleTarget *target, Transaction *tx, int64_t *ensemble, Error *err)
    MUST_CHECK;
