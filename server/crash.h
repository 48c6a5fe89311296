/* Telling a crash from a kill. A fault signal leaves a note of the job whose thread it hit, and the
 * next start fails that job instead of running into the same fault for ever. */
#pragma once

#include "db/db.h"

/* Acts on the note at `path`, if there is one, and from then on writes it at a fault. A fault in no
 * job's thread counts against all that were running, and each may be present at one. */
bool crash_watch_start(Db *db, const char *path, Arena *arena, Error *err) MUST_CHECK;

/* Calls `work` with a stack set aside for the handler, which an overflow would leave without. */
void run_guarded(void (*work)(void *), void *argument);

/* The job that the calling thread works for, or 0. */
void crash_blame(int64_t job);
