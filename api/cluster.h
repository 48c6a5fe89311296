/* What a job may ask of the Slurm cluster, and what the admin allows. */
#pragma once

#include "api/bind.h"

/* Per Slurm task. */
typedef struct {
    const char *partition, *account; /* NULL for the cluster's default */
    size_t minutes, cpus, memory_mb; /* no memory is asked for if 0 */
} Resources;

extern const Param resource_fields[];

typedef struct {
    const char *slurm_spool, *slurm_program;       /* Slurm is off without a spool */
    const char *slurm_partitions, *slurm_accounts; /* separated by commas, the default first */
    size_t slurm_minutes, slurm_cpus, slurm_memory_mb;
    size_t slurm_max_minutes, slurm_max_cpus, slurm_max_memory_mb;
    size_t slurm_max_tasks, slurm_retries;
} Cluster;

extern const Param cluster_fields[];

/* Fills in the defaults, in `resources` and in the spec's `slurm`, and refuses what is not allowed.
 */
bool cluster_grant(const Cluster *cluster, Resources *resources, json_t *spec, Arena *arena,
                   Error *err) MUST_CHECK;
