/* Takes jobs from the queue as the scheduler allows, and gives each a thread, which holds no
 * worker. A job that waits for its children or for earlier jobs holds no thread either. */
#pragma once

#include "api/service.h"

/* Stops with the arena: running jobs save their tasks, and go on at the next start. */
bool runner_start(Service *service, Arena *arena, Error *err) MUST_CHECK;
