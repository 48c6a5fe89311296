#include "server/scheduler.h"

#include <string.h>

typedef struct {
    const DueJob *job;
    size_t seats, of_owner, children, siblings; /* taken, under the job's executor */
} Standing;

static Standing standing_of(const DueJob *job, const DueJob *seated, size_t count) {
    Standing standing = {job};
    for (const DueJob *other = seated; other < seated + count; other++) {
        if (other->on_cluster != job->on_cluster)
            continue;
        standing.seats++;
        standing.of_owner += strcmp(other->owner, job->owner) == 0;
        standing.children += other->parent != 0;
        standing.siblings += job->parent && other->parent == job->parent;
    }
    return standing;
}

static bool has_seat(const Capacity *capacity, const Standing *standing) {
    const size_t seats =
        standing->job->on_cluster ? CLUSTER_SEATS : capacity->workers + SPARE_SEATS;
    if (!standing->of_owner)
        return standing->seats < seats + NEWCOMER_SEATS;
    return standing->seats < seats &&
           (!standing->job->parent || standing->children < seats - SEATS_NOT_FOR_SWEEPS);
}

static bool goes_before(const Standing *a, const Standing *b) {
    if (!b->job)
        return true;
    if (a->of_owner != b->of_owner)
        return a->of_owner < b->of_owner;
    /* Between users, a priority counts for nothing. */
    if (strcmp(a->job->owner, b->job->owner) == 0 && a->job->priority != b->job->priority)
        return a->job->priority > b->job->priority;
    return a->siblings != b->siblings ? a->siblings < b->siblings : a->job->id < b->job->id;
}

const DueJob *choose_job(const Capacity *capacity, const DueJob *due, size_t due_count,
                         const DueJob *seated, size_t seated_count) {
    const int64_t small = small_job_mb(capacity);
    int64_t taken_mb = 0;
    for (const DueJob *job = seated; job < seated + seated_count; job++)
        taken_mb += job->memory_mb > small ? job->memory_mb : 0;
    Standing first = {0}, first_small = {0};
    for (const DueJob *job = due; job < due + due_count; job++) {
        const Standing standing = standing_of(job, seated, seated_count);
        if (!has_seat(capacity, &standing))
            continue;
        if (goes_before(&standing, &first))
            first = standing;
        if (job->memory_mb <= small && goes_before(&standing, &first_small))
            first_small = standing;
    }
    /* A job that was accepted under a higher limit runs alone. */
    const bool fits =
        first.job && (!taken_mb || taken_mb + first.job->memory_mb <= capacity->memory_mb);
    return fits ? first.job : first_small.job;
}
