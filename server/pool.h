/* The worker pool. Workers run tasks a slice at a time, always for the user who has had the least
 * time, and among their jobs likewise, weighted by priority. So a short job never waits long. */
#pragma once

#include "core/base/task.h"
#include "db/queue.h"

typedef struct Pool Pool;

/* Stops with the arena, after every set has been withdrawn. */
bool pool_start(size_t workers, Arena *arena, Pool **pool, Error *err) MUST_CHECK;

typedef struct {
    size_t task, step;
    const char *name;
    double value;
} Metric;

typedef struct {
    enum { SLOT_WAITING, SLOT_READY, SLOT_RUNNING, SLOT_FINISHED } status;
    Buffer saved;       /* the output once finished; before that a checkpoint, or empty */
    bool worth_storing; /* `saved` is new, and took long enough to matter after a crash */
    Arena arena;
    void *state;
    double progress, unsaved_seconds;
} Slot;

/* The owner fills the first six fields. While the set is in the pool, everything else belongs to
 * the pool, and is read through `pool_collect`. */
typedef struct TaskSet {
    const TaskType *type;
    Bytes input;
    size_t count;
    Slot *slots;
    const DueJob *job;
    bool keeps_every_output; /* however quickly it came */

    struct TaskSet *next;
    size_t first_open, running;
    double user_share, share, cpu_seconds; /* a user's sets have one `user_share` */
    Buffer metrics;
    bool halted;
    Error failure;
} TaskSet;

void pool_add(Pool *pool, TaskSet *set);

/* What has happened since the last collection. */
typedef struct {
    bool ended; /* all finished, or one failed */
    double progress, cpu_seconds;
    Buffer metrics; /* of Metric */
    Buffer states;  /* of Harvested, in a codec */
} Harvest;

typedef struct {
    size_t task;
    bool finished;
    Bytes bytes; /* the output, or a checkpoint */
} Harvested;

void harvested_codec(Codec *codec, Harvested *state);

/* Waits until the set ends or `seconds` pass. The caller frees the harvest's buffers. */
void pool_collect(Pool *pool, TaskSet *set, double seconds, Harvest *harvest);

/* Waits for the set's running slices and takes it out. With `checkpoint`, unfinished tasks are
 * saved for one last collection. Their states are then released. */
void pool_withdraw(Pool *pool, TaskSet *set, bool checkpoint);

/* Lets requests go before the calling thread. */
void lower_thread_priority(void);
