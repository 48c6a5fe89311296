/* What all requests and jobs of one server share. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "api/cluster.h"
#include "api/model_cache.h"
#include "db/db.h"

/* Requests that may read the database at once, besides those that compute. */
enum { READING_TURNS = 16, SUBMITTING_TURNS = 4 };

typedef struct {
    size_t workers, max_memory_mb;
    size_t quota_jobs, quota_storage_mb; /* per member; 0 is no limit on storage */
} Limits;

enum { LATENCY_BUCKETS = 8 };

typedef struct {
    atomic_size_t connections, replies[6]; /* by the status's first digit */
    atomic_size_t latencies[LATENCY_BUCKETS], microseconds;
} Traffic;

typedef enum {
    NEWS_OF_QUEUE, /* a job was added, started or ended */
    NEWS_OF_JOBS,  /* that, or one made progress */
    KINDS_OF_NEWS,
} News;

typedef struct {
    Db *db;
    Limits limits;
    Traffic traffic;
    double started;        /* since the epoch */
    size_t largest_upload; /* bytes */
    Cluster cluster;
    ModelCache models;
    pthread_mutex_t
        changing_data; /* one change of a dataset at a time; taken before the database */
    sem_t heavy;       /* turns at computing a reply */
    sem_t reading, submitting;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed[KINDS_OF_NEWS];
    uint64_t changes[KINDS_OF_NEWS];
    bool closing;
} Service;

/* Closes with the arena. */
bool service_open(Service *service, const char *database, size_t heavy_turns, size_t largest_upload,
                  Arena *arena, Error *err) MUST_CHECK;

/* Whoever commits a change to a job announces it. A watcher takes the count, reads the database,
 * and then waits for the count to move on. */
void service_announce(Service *service);
void service_announce_progress(Service *service);
uint64_t service_changes(Service *service, News news);

/* False once the deadline, from `clock_seconds`, has passed, or the service is closing. */
bool service_wait(Service *service, News news, uint64_t changes_seen, double deadline);

/* Ends all waits, now and later. */
void service_begin_closing(Service *service);
bool service_is_closing(Service *service);

/* These block, and hold until the arena is released. The holder of a turn takes no other, and does
 * not wait for a job or a client. */
bool service_take_turn(Service *service, Arena *arena, Error *err) MUST_CHECK;
bool service_take_reading_turn(Service *service, Arena *arena, Error *err) MUST_CHECK;
bool service_take_submitting_turn(Service *service, Arena *arena, Error *err) MUST_CHECK;
bool service_lock_data(Service *service, Arena *arena, Error *err) MUST_CHECK;

/* A read transaction that holds a reading turn. NULL on failure. */
Transaction *service_read(Service *service, Arena *arena, Error *err) MUST_CHECK;
#define READ_IN_TURN(service, arena) CHECKED(service_read(service, arena, err))

double clock_seconds(clockid_t clock);
struct timespec clock_moment(double seconds);

/* A condition variable whose deadlines are on CLOCK_MONOTONIC. */
void condition_init(pthread_cond_t *condition);
