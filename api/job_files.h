/* Stores a job's files ahead of its success, and makes them visible with that. */
#pragma once

#include "api/job.h"
#include "db/datasets.h"
#include "db/job_files.h"

#define ROWS_FILE "rows"
#define CONFIGURATIONS_FILE "configurations"
#define STATE_FILE "state"

enum { MOST_JOB_FILES = 3 };

typedef struct {
    Arena *arena;
    Staging *staging;
    size_t count;
    JobFileRow file[MOST_JOB_FILES];
} JobFiles;

/* Also makes `job_files_publish` the job's `publish`. The files live in the job's arena. */
bool job_files_open(Job *job, JobFiles **files, Error *err) MUST_CHECK;
bool job_files_publish(Job *job, Transaction *tx, void *files, Error *err) MUST_CHECK;

bool job_files_add_rows(JobFiles *files, const Table *table, Error *err) MUST_CHECK;
bool job_files_add_parts(JobFiles *files, const char *name, const Bytes *parts, size_t count,
                         Error *err) MUST_CHECK;

/* A NumPy array of float32, whose values are the parts, one after another. */
bool job_files_add_array(JobFiles *files, const char *name, const Sizes *shape, const Bytes *parts,
                         size_t count, Error *err) MUST_CHECK;

/* The rows file as a stream, to be read as one. */
bool job_rows_find(Transaction *tx, int64_t job, Arena *arena, StreamRow *rows, Error *err)
    MUST_CHECK;
