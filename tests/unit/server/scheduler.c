#include "server/scheduler.h"

#include "tests/unit/testing.h"

static const Capacity CAPACITY = {2, 1024};

/* Seats copies of the job for as long as they are chosen, and tells how many. */
static size_t seat_copies(DueJob job, DueJob *seated, size_t *count) {
    const size_t before = *count;
    while (choose_job(&CAPACITY, &job, 1, seated, *count))
        seated[(*count)++] = job;
    return *count - before;
}

CASE(scheduler, cluster_jobs_and_sweeps_leave_seats_for_others) {
    DueJob *seated = NEW(arena, DueJob, most_seats(CAPACITY.workers, true));
    size_t count = 0;
    EXPECT(seat_copies((DueJob){1, "ada", .on_cluster = 1}, seated, &count) == CLUSTER_SEATS);
    EXPECT(seat_copies((DueJob){3, "ada", .parent = 2}, seated, &count) == 6);
    EXPECT(seat_copies((DueJob){4, "ada"}, seated, &count) == 2);
    for (size_t user = 0; user <= NEWCOMER_SEATS; user++)
        EXPECT(seat_copies((DueJob){5, PRINT(arena, "%zu", user)}, seated, &count) ==
               (user < NEWCOMER_SEATS));
    return true;
}

CASE(scheduler, a_job_that_waits_for_memory_is_passed_only_by_small_ones) {
    const DueJob seated = {1, "ada", .on_cluster = 1, .memory_mb = 600},
                 due[] = {{2, "bob", .memory_mb = 600},
                          {3, "bob", .memory_mb = 100},
                          {4, "bob", .memory_mb = 4}};
    EXPECT(choose_job(&CAPACITY, due, 2, &seated, 1) == NULL);
    EXPECT(choose_job(&CAPACITY, due, 3, &seated, 1) == &due[2]);
    EXPECT(choose_job(&CAPACITY, due, 3, &seated, 0) == &due[0]);
    return true;
}

CASE(scheduler, a_priority_counts_only_among_one_users_jobs) {
    const DueJob due[] = {{1, "ada", .priority = -10}, {2, "bob", .priority = 10}, {3, "ada"}};
    EXPECT(choose_job(&CAPACITY, due, 2, due, 0) == &due[0]);
    EXPECT(choose_job(&CAPACITY, due, 3, &due[1], 1) == &due[2]);
    return true;
}
