/* The task types that another process can run, by name. The rest are too short to be worth a wait
 * in a cluster's queue. */
#pragma once

#include "core/base/task.h"

/* NULL if there is none of that name. */
const TaskType *portable_task(const char *name);
