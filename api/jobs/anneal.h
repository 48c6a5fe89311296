/* What other jobs need of `anneal`. */
#pragma once

#include "api/job.h"
#include "core/sampler/weights.h"

/* The plan of a complete `anneal` spec, without its sampler. It points into the arena. */
bool anneal_plan_of(json_t *spec, Arena *arena, AnnealPlan *plan, Error *err) MUST_CHECK;

/* The same, with the sampler. */
bool anneal_plan_to_run(Service *service, json_t *spec, Arena *arena, AnnealPlan *plan, Error *err)
    MUST_CHECK;

/* Runs a tuned plan. Doubts about the result go to the job's warnings. */
bool anneal_and_summarise(Job *job, const AnnealPlan *plan, Arena *arena, AnnealRun *walkers,
                          WorkSummary *summary, Error *err) MUST_CHECK;
