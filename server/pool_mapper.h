/* A job's `map` on the local pool or on Slurm. While the tasks compute, the job's own thread stores
 * progress, metrics, checkpoints and finished outputs, and watches for a cancellation. A restarted
 * job gets back the saved tasks whose input is unchanged. */
#pragma once

#include "api/service.h"
#include "server/pool.h"

typedef struct {
    Mapper mapper;
    Service *service;
    Pool *pool;
    const DueJob *job;
    int64_t stage;
} PoolMapper;

PoolMapper pool_mapper(Service *service, Pool *pool, const DueJob *job);
