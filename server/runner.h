/* Takes jobs from the queue as they are due, and gives each a thread, which holds no worker. A job
 * that waits for its children holds no thread either.
 * The number of jobs under way is limited only to bound the memory that their data takes. */
#pragma once

#include "api/service.h"

enum { SPARE_JOBS = 6 }; /* under way at once, beyond one per worker */

/* Stops with the arena: running jobs save their tasks, and go on at the next start. */
bool runner_start(Service *service, size_t workers, Arena *arena, Error *err) MUST_CHECK;
