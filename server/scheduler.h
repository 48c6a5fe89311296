/* Which job starts next. A job under way has a seat; the seats bound the threads and the memory. */
#pragma once

#include "db/queue.h"

enum {
    SPARE_SEATS = 6,          /* beyond one per worker */
    SEATS_NOT_FOR_SWEEPS = 2, /* of those */
    NEWCOMER_SEATS = 16,      /* beyond those again, for users who have no job under way */
    CLUSTER_SEATS = 128,      /* jobs on Slurm mostly wait */
};

typedef struct {
    size_t workers;
    int64_t memory_mb;
} Capacity;

static inline size_t most_seats(size_t workers, bool with_cluster) {
    return workers + SPARE_SEATS + NEWCOMER_SEATS +
           (with_cluster ? CLUSTER_SEATS + NEWCOMER_SEATS : 0);
}

/* A job up to this size never waits for memory. */
static inline int64_t small_job_mb(const Capacity *capacity) {
    return capacity->memory_mb / 256;
}

/* One of `due` that may start beside `seated`, or NULL. The user with the fewest seats goes first;
 * then the higher priority, the job with the fewest siblings seated, and the older one. A large job
 * that waits for memory holds back the large ones behind it, so that it cannot starve. */
const DueJob *choose_job(const Capacity *capacity, const DueJob *due, size_t due_count,
                         const DueJob *seated, size_t seated_count);
