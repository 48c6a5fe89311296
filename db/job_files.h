/* What a job keeps beside its result: a table of rows, configurations, the state of its chains. */
#pragma once

#include "db/db.h"

typedef struct {
    const char *name;
    const char *columns; /* of a table, joined by commas as a stream's; NULL for plain bytes */
    int64_t length;      /* rows, or bytes */
    int64_t blob;
} JobFileRow;

bool job_file_put(Transaction *tx, int64_t job, const JobFileRow *file, Error *err) MUST_CHECK;
bool job_file_find(Transaction *tx, int64_t job, const char *name, Arena *arena, JobFileRow **file,
                   Error *err) MUST_CHECK;

/* One file, or with a NULL name all of them. */
bool job_file_delete(Transaction *tx, int64_t job, const char *name, Error *err) MUST_CHECK;
