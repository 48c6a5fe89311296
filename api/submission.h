/* How a job enters the queue: its priority, the jobs that it comes after, and safe resubmission. */
#pragma once

#include "api/job.h"

/* What a request says about its place in the queue. It does not change the result, so it is stored
 * beside the spec and not in it. */
typedef struct {
    double priority;
    Reals after;
} Placement;

extern const Param placement_fields[];

/* Checks and completes the request, and commits the job to the queue. With an idempotency `key`
 * that the acting user has used for the same request, gives that job instead. */
bool job_submit(Service *service, json_t *request, const char *key, int64_t *id, Error *err)
    MUST_CHECK;

/* Adds a checked spec to the queue. */
bool job_enqueue(Transaction *tx, const json_t *spec, NewJob job, int64_t *id, Error *err)
    MUST_CHECK;

/* For a job whose earlier jobs have ended: fails unless they succeeded, makes the checks that had
 * to wait for them, and puts the job back in the queue. */
bool job_check_late(const Job *job, Error *err) MUST_CHECK;
