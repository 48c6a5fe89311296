/* Jobs, with their metrics and the saved states of their tasks. */
#pragma once

#include "db/db.h"

typedef struct {
    int64_t id;
    const char *kind, *state, *spec, *result, *error;
    double progress, cpu_seconds;
    const char *build, *created, *started, *finished;
    int64_t parent; /* 0 for none */
    const char *owner;
    int64_t by_admin, priority, memory_mb;
    int64_t unchecked; /* see `queue_put_after` */
    const char *after; /* a JSON list of ids */
} JobRow;

bool job_has_ended(const JobRow *job);

typedef struct {
    const char *kind, *spec;
    int64_t parent, priority, memory_mb;
    bool on_cluster;
} NewJob;

/* The job is the acting user's. A child's progress and CPU time count towards its parent's, and it
 * ends when its parent does. */
bool job_add(Transaction *tx, const NewJob *job, int64_t *id, Error *err) MUST_CHECK;

/* With its children, metrics and files. Fails unless it has ended and no job still needs it. */
bool job_delete(Transaction *tx, const JobRow *job, Error *err) MUST_CHECK;
bool job_find(Transaction *tx, int64_t id, Arena *arena, JobRow **row, Error *err) MUST_CHECK;

/* Newest first, without results; below `before` unless that is 0, and in `state` unless NULL. */
bool job_list(Transaction *tx, const char *state, int64_t before, size_t limit, Arena *arena,
              JobRow **rows, size_t *count, Error *err) MUST_CHECK;

/* Oldest first, with results. */
bool job_list_children(Transaction *tx, int64_t parent, Arena *arena, JobRow **rows, size_t *count,
                       Error *err) MUST_CHECK;

/* The job stays running, but without a thread. It is due again once its children have ended. */
bool job_await_children(Transaction *tx, int64_t id, Error *err) MUST_CHECK;

bool job_set_spec(Transaction *tx, int64_t id, const char *spec, Error *err) MUST_CHECK;

typedef struct {
    int64_t dataset, revision;
} DatasetPin;

/* Records the dataset that a job reads, unless it has one already; `pin` becomes what is recorded.
 */
bool job_pin_dataset(Transaction *tx, int64_t id, DatasetPin *pin, Error *err) MUST_CHECK;

/* Progress never falls, even when a restarted job repeats work. */
bool job_advance(Transaction *tx, int64_t id, double progress, double more_cpu_seconds, Error *err)
    MUST_CHECK;

/* Ends a queued or running job. `ended` is false if it had ended before. */
bool job_end(Transaction *tx, int64_t id, const char *state, const char *result, const char *error,
             bool *ended, Error *err) MUST_CHECK;

/* A job's stages count its maps. */
typedef struct {
    int64_t id, stage, task;
    const char *name;
    int64_t step;
    double value;
} MetricRow;

/* A point that is already stored stays as it is. */
bool metric_add(Transaction *tx, int64_t job, const MetricRow *metric, Error *err) MUST_CHECK;

/* Of one task, or with `task` -1, of all. */
bool metric_list(Transaction *tx, int64_t job, int64_t task, int64_t after, size_t limit,
                 Arena *arena, MetricRow **rows, size_t *count, Error *err) MUST_CHECK;

typedef struct {
    int64_t task;
    const char *input; /* a digest: the state is good only for the same input */
    int64_t finished, blob;
} SavedTaskRow;

/* Does nothing for a job that has ended. `task->blob` is ignored. A state belongs to its input and
 * not to a stage, because a restarted job skips the maps that tuned its spec. */
bool saved_task_put(Transaction *tx, int64_t job, const SavedTaskRow *task, Bytes state, Error *err)
    MUST_CHECK;
bool saved_task_list(Transaction *tx, int64_t job, Arena *arena, SavedTaskRow **rows, size_t *count,
                     Error *err) MUST_CHECK;
