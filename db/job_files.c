#include "db/job_files.h"

#include "db/owners.h"
#include "db/sql.h"

bool job_file_put(Transaction *tx, int64_t job, const JobFileRow *file, Error *err) {
    return sql_run(tx, "INSERT INTO job_files VALUES (?, ?, ?, ?, ?)",
                   ARGUMENTS(sql_integer(job), sql_text(file->name), sql_text(file->columns),
                             sql_integer(file->length), sql_integer(file->blob)),
                   NULL, err);
}

bool job_file_find(Transaction *tx, int64_t job, const char *name, Arena *arena, JobFileRow **file,
                   Error *err) {
    size_t count;
    *file = CHECKED(
        sql_rows(tx, "SELECT name, columns, length, blob FROM job_files WHERE job = ? AND name = ?",
                 ARGUMENTS(sql_integer(job), sql_text(name)), "ttii", arena, &count, err));
    return count || FAIL(ERROR_NOT_FOUND, "job %lld keeps no %s", (long long)job, name);
}

bool job_file_delete(Transaction *tx, int64_t job, const char *name, Error *err) {
    return may_change_job(tx, job, err) &&
           sql_run(tx, "DELETE FROM job_files WHERE job = ? AND name = coalesce(?, name)",
                   ARGUMENTS(sql_integer(job), sql_text(name)), NULL, err);
}
