/* Slurm's controller, through its own commands. They are run directly, with no shell, and without
 * the daemon's environment. Every function fails if its command does, with what that printed:
 * with ERROR_CONFLICT where trying again cannot help. */
#pragma once

#include "api/cluster.h"
#include "api/service.h"

/* A map's elements go in as one array per `array_size` of them, each under a name of its own. */
typedef struct {
    Service *service; /* a command is given up when it closes */
    const char *name, *folder, *program;
    const Resources *resources;
    size_t elements, array_size;
    int lock; /* the commands hold it too, so that a restarted daemon waits for them */
} Submission;

/* Sets `array_size` to the cluster's limit. */
bool controller_read_limit(Submission *submission, Error *err) MUST_CHECK;

/* Marks the elements that are waiting or running. */
bool controller_list(const Submission *submission, bool *live, Error *err) MUST_CHECK;

/* Submits the marked elements of the array that begins with element `first`. */
bool controller_submit(const Submission *submission, size_t first, const bool *wanted, Error *err)
    MUST_CHECK;

bool controller_cancel(const Submission *submission, Error *err) MUST_CHECK;

/* Appends what an element, and Slurm about it, printed in all its attempts. */
bool controller_read_log(const Submission *submission, size_t element, Buffer *log, Error *err)
    MUST_CHECK;

/* The batch script, which belongs in the folder as BATCH_SCRIPT_NAME. */
#define BATCH_SCRIPT_NAME "run.sh"
#define BATCH_SCRIPT "#!/bin/sh\nexec \"$1\" task $(($2 + SLURM_ARRAY_TASK_ID))\n"
