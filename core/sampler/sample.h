/* Runs Markov chains and records their measurements, LANES chains to a task. Each task warms up and
 * tunes itself. A run that goes on from saved states gives what one long run would have. */
#pragma once

#include "core/base/task.h"
#include "core/sampler/markov.h"

typedef struct {
    MarkovSettings markov;
    size_t chains, samples;
    size_t every;      /* updates per sample */
    size_t keep_every; /* samples per stored configuration; 0 stores none */
    size_t keeps_states;
    size_t earlier_samples; /* of the run that this one extends */
} SamplePlan;

static inline size_t sample_tasks(const SamplePlan *plan) {
    return divide_up(plan->chains, LANES);
}

/* The configurations that this run stores, per chain. */
size_t sample_kept(const SamplePlan *plan);

typedef struct {
    /* values[measurement][chain * length + sample]; NULL for what the theory lacks. The earlier
     * samples are left for the caller to fill in. */
    size_t length;
    double *values[MEASUREMENTS];
    Bytes *states, *configurations; /* per task; the latter by chain, and then by sample */
    Verdict warmup;
    MarkovTally tally;
    double step_size, energy_share;
    Ladder ladder; /* like the step size, the mean over tasks */
} SampleRun;

bool sample_check(const SamplePlan *plan, Error *err) MUST_CHECK;

/* `states` is NULL, or those of the earlier run. */
bool sample_run(const SamplePlan *plan, const Bytes *states, Mapper *mapper, Arena *arena,
                SampleRun *run, Error *err) MUST_CHECK;

extern const TaskType sample_task;
