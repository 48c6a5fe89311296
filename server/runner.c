#include "server/runner.h"

#include <malloc.h>
#include <stdatomic.h>

#include "api/job.h"
#include "db/jobs.h"
#include "server/pool_mapper.h"

enum { RETRY_SECONDS = 5 };

typedef struct {
    PoolMapper mapper;
    pthread_t thread;
    bool occupied;
    atomic_bool finished;
} Seat;

typedef struct {
    Service *service;
    Pool *pool;
    size_t seats;
    Seat *seat;
    pthread_t dispatcher;
} Runner;

static void *run_job(void *argument) {
    Seat *seat = argument;
    lower_thread_priority();
    job_execute(seat->mapper.service, seat->mapper.job, &seat->mapper.mapper);
    malloc_trim(0);
    seat->finished = true;
    service_announce(seat->mapper.service);
    return NULL;
}

static void vacate(Seat *seat) {
    if (seat->occupied)
        pthread_join(seat->thread, NULL);
    seat->occupied = false;
    seat->finished = false;
}

static bool has_due_job(Db *db, bool *due, Error *err) {
    SCRATCH(scratch);
    int64_t id;
    TRY(job_next(BEGIN(db, DB_READ, scratch), &id, err));
    *due = id;
    return true;
}

static bool seat_next_job(Runner *runner, Seat *seat, bool *seated, Error *err) {
    SCRATCH(scratch);
    TRY(has_due_job(runner->service->db, seated, err));
    if (!*seated)
        return true;
    int64_t id;
    Transaction *tx = BEGIN(runner->service->db, DB_SCRATCH, scratch);
    TRY(job_claim(tx, build_description().text, &id, err) && db_commit(tx, err));
    if (!id)
        return true;
    seat->mapper = pool_mapper(runner->service, runner->pool, id);
    seat->occupied = pthread_create(&seat->thread, NULL, run_job, seat) == 0;
    if (!seat->occupied)
        job_execute(runner->service, id, &seat->mapper.mapper);
    service_announce(runner->service);
    return true;
}

static void *dispatch(void *argument) {
    Runner *runner = argument;
    while (!service_is_closing(runner->service)) {
        const uint64_t changes = service_changes(runner->service);
        bool more = true;
        for (Seat *seat = runner->seat; seat < runner->seat + runner->seats; seat++) {
            Error problem;
            if (seat->finished)
                vacate(seat);
            if (more && !seat->occupied && !seat_next_job(runner, seat, &more, &problem)) {
                fprintf(stderr, "latflow: cannot start a job: %s\n", problem.message);
                more = false;
            }
        }
        service_wait(runner->service, changes, clock_seconds(CLOCK_MONOTONIC) + RETRY_SECONDS);
    }
    for (Seat *seat = runner->seat; seat < runner->seat + runner->seats; seat++)
        vacate(seat);
    return NULL;
}

static void stop_runner(void *argument) {
    Runner *runner = argument;
    service_begin_closing(runner->service);
    pthread_join(runner->dispatcher, NULL);
}

bool runner_start(Service *service, size_t workers, Arena *arena, Error *err) {
    Runner *runner = NEW(arena, Runner, 1);
    *runner = (Runner){service, .seats = workers + SPARE_JOBS,
                       .seat = NEW(arena, Seat, workers + SPARE_JOBS)};
    TRY(pool_start(workers, arena, &runner->pool, err));
    if (pthread_create(&runner->dispatcher, NULL, dispatch, runner) != 0)
        return FAIL(ERROR_INTERNAL, "cannot start a thread");
    return arena_defer(arena, stop_runner, runner, err);
}
