/* Who may change what. A request or a job acts for one user on its own thread, and every change of
 * a dataset, model or job checks that user within its transaction. So no route or kind of job can
 * forget to. A thread that acts for nobody is the daemon's own, and counts as the admin. */
#pragma once

#include "db/db.h"

#define ADMIN_NAME "admin"

typedef struct {
    const char *name;
    bool is_admin;
} User;

/* The calling thread acts for `user` until the arena is released. What it creates is theirs. */
bool act_for(User user, Arena *arena, Error *err) MUST_CHECK;
User acting_user(void);

/* These fail with ERROR_FORBIDDEN if the thing exists and the acting user may not change it. All
 * versions of a model have one owner. */
bool may_change_dataset(Transaction *tx, const char *name, Error *err) MUST_CHECK;
bool may_change_dataset_id(Transaction *tx, int64_t id, Error *err) MUST_CHECK;
bool may_change_model(Transaction *tx, const char *name, Error *err) MUST_CHECK;
bool may_change_model_id(Transaction *tx, int64_t id, Error *err) MUST_CHECK;
bool may_change_job(Transaction *tx, int64_t id, Error *err) MUST_CHECK;

/* A user's unfinished jobs, without children; and the bytes of their datasets, models and jobs'
 * files. */
bool owner_jobs(Transaction *tx, const char *owner, int64_t *count, Error *err) MUST_CHECK;
bool owner_bytes(Transaction *tx, const char *owner, int64_t *bytes, Error *err) MUST_CHECK;
