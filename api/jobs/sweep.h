/* Runs one job at many settings, as child jobs, and gathers their results into one table. */
#pragma once

#include "api/job.h"

typedef struct {
    json_t *job;
    List grid, cases; /* of json_t * */
} Sweep;

/* Nothing in it is required, so that `scaling` can do without. */
extern const Param sweep_fields[];

/* Refuses the sweep if any of its jobs would be refused. */
bool sweep_check(Service *service, const Sweep *sweep, Error *err) MUST_CHECK;

/* `points` belongs to the job's arena. Until the children have ended, this fails as
 * `job_run_children` does. */
bool sweep_run(Job *job, const Sweep *sweep, json_t **points, Error *err) MUST_CHECK;
