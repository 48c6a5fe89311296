/* Takes jobs from the queue, oldest first, and gives each a thread. A job's thread holds no worker.
 * The number of jobs under way is limited only to bound the memory that their data takes. */
#pragma once

#include "api/service.h"

enum { SPARE_JOBS = 6 }; /* under way at once, beyond one per worker */

/* Stops with the arena: running jobs save their tasks, and go on at the next start. */
bool runner_start(Service *service, size_t workers, Arena *arena, Error *err) MUST_CHECK;
