/* One map on the cluster, with the same three calls as the pool's. Its whole state is the spool
 * folder and Slurm's queue, so a restarted daemon goes on by opening it again. */
#pragma once

#include "api/cluster.h"
#include "api/service.h"
#include "server/pool.h"

typedef struct SlurmArray SlurmArray;

/* `key` is the digest of the map's input. */
bool array_open(Service *service, const Resources *resources, int64_t job, const char *key,
                TaskSet *set, Arena *arena, SlurmArray **array, Error *err) MUST_CHECK;

void array_collect(SlurmArray *array, double seconds, Harvest *harvest);

/* Unless it is only `pausing`, cancels what is left and removes the folder. */
void array_withdraw(SlurmArray *array, bool pausing);

/* Makes this database's own folder in the spool, points `slurm_spool` at it, and clears it. */
bool spool_prepare(Service *service, const char *database, Arena *arena, Error *err) MUST_CHECK;

/* Removes the job's folders if it has ended. Tasks stop when they miss theirs. */
void spool_clear(Service *service, int64_t job);
