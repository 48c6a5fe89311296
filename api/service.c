#include "api/service.h"

#include <errno.h>
#include <math.h>

double clock_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct timespec clock_moment(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
}

void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void clear_cache(void *cache) {
    model_cache_clear(cache);
}

bool service_open(Service *service, const char *database, size_t heavy_turns, size_t largest_upload,
                  Arena *arena, Error *err) {
    *service = (Service){.largest_upload = largest_upload,
                         .started = clock_seconds(CLOCK_REALTIME),
                         .models.lock = PTHREAD_MUTEX_INITIALIZER,
                         .changing_data = PTHREAD_MUTEX_INITIALIZER,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&service->heavy, 0, (unsigned)heavy_turns);
    sem_init(&service->reading, 0, READING_TURNS);
    sem_init(&service->submitting, 0, SUBMITTING_TURNS);
    for (News news = 0; news < KINDS_OF_NEWS; news++)
        condition_init(&service->changed[news]);
    return db_open(database, arena, &service->db, err) &&
           arena_defer(arena, clear_cache, &service->models, err);
}

static void announce(Service *service, News first, bool closing) {
    pthread_mutex_lock(&service->lock);
    service->closing |= closing;
    for (News news = first; news < KINDS_OF_NEWS; news++) {
        service->changes[news]++;
        pthread_cond_broadcast(&service->changed[news]);
    }
    pthread_mutex_unlock(&service->lock);
}

void service_announce(Service *service) {
    announce(service, NEWS_OF_QUEUE, false);
}
void service_announce_progress(Service *service) {
    announce(service, NEWS_OF_JOBS, false);
}
void service_begin_closing(Service *service) {
    announce(service, NEWS_OF_QUEUE, true);
}

uint64_t service_changes(Service *service, News news) {
    pthread_mutex_lock(&service->lock);
    const uint64_t changes = service->changes[news];
    pthread_mutex_unlock(&service->lock);
    return changes;
}

bool service_is_closing(Service *service) {
    pthread_mutex_lock(&service->lock);
    const bool closing = service->closing;
    pthread_mutex_unlock(&service->lock);
    return closing;
}

bool service_wait(Service *service, News news, uint64_t changes_seen, double deadline) {
    const struct timespec moment = clock_moment(deadline);
    pthread_mutex_lock(&service->lock);
    bool in_time = clock_seconds(CLOCK_MONOTONIC) < deadline;
    while (in_time && !service->closing && service->changes[news] == changes_seen)
        in_time =
            pthread_cond_timedwait(&service->changed[news], &service->lock, &moment) != ETIMEDOUT;
    in_time &= !service->closing;
    pthread_mutex_unlock(&service->lock);
    return in_time;
}

static void end_turn(void *semaphore) {
    sem_post(semaphore);
}

static bool take_turn(sem_t *turns, Arena *arena, Error *err) {
    while (sem_wait(turns) != 0)
        continue;
    return arena_defer(arena, end_turn, turns, err);
}

bool service_take_turn(Service *service, Arena *arena, Error *err) {
    return take_turn(&service->heavy, arena, err);
}

bool service_take_reading_turn(Service *service, Arena *arena, Error *err) {
    return take_turn(&service->reading, arena, err);
}

bool service_take_submitting_turn(Service *service, Arena *arena, Error *err) {
    return take_turn(&service->submitting, arena, err);
}

Transaction *service_read(Service *service, Arena *arena, Error *err) {
    return service_take_reading_turn(service, arena, err)
               ? db_begin(service->db, DB_READ, arena, err)
               : NULL;
}

static void unlock(void *mutex) {
    pthread_mutex_unlock(mutex);
}

bool service_lock_data(Service *service, Arena *arena, Error *err) {
    pthread_mutex_lock(&service->changing_data);
    return arena_defer(arena, unlock, &service->changing_data, err);
}
