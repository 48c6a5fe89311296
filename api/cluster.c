#include "api/cluster.h"

#define MOST_MINUTES (366 * 24 * 60)

const Param resource_fields[] = {
    {PARAM(Resources, partition, PARAM_NAME), "One of those that the server allows."},
    {PARAM(Resources, account, PARAM_NAME), "One of those that the server allows."},
    {PARAM(Resources, minutes, PARAM_SIZE), "The time limit of each task.", 1, MOST_MINUTES},
    {PARAM(Resources, cpus, PARAM_SIZE),
     "Processors for each task, which runs that many parts at once.", 1, 1024},
    {PARAM(Resources, memory_mb, PARAM_SIZE), "Memory for each task.", 1, 1e9},
    {0},
};

const Param cluster_fields[] = {
    {PARAM(Cluster, slurm_spool, PARAM_NAME),
     "A folder that the compute nodes share. It turns the slurm executor on.", .max = 2048},
    {PARAM(Cluster, slurm_program, PARAM_NAME),
     "This program's path on the compute nodes. Default: as here.", .max = 2048},
    {PARAM(Cluster, slurm_partitions, PARAM_NAME),
     "Partitions that jobs may use, separated by commas, the default first.", .max = 2048},
    {PARAM(Cluster, slurm_accounts, PARAM_NAME), "Accounts, likewise.", .max = 2048},
    {PARAM(Cluster, slurm_minutes, PARAM_SIZE), "A task's time limit.", 1, MOST_MINUTES, "60"},
    {PARAM(Cluster, slurm_cpus, PARAM_SIZE), "A task's processors.", 1, 1024, "1"},
    {PARAM(Cluster, slurm_memory_mb, PARAM_SIZE), "A task's memory. Default: the cluster's.", 1,
     1e9},
    {PARAM(Cluster, slurm_max_minutes, PARAM_SIZE),
     "The most that a job may ask for. Default: slurm_minutes.", 1, MOST_MINUTES},
    {PARAM(Cluster, slurm_max_cpus, PARAM_SIZE), "Likewise.", 1, 1024},
    {PARAM(Cluster, slurm_max_memory_mb, PARAM_SIZE), "Likewise.", 1, 1e9},
    {PARAM(Cluster, slurm_max_tasks, PARAM_SIZE),
     "Tasks of one job at a time; more parts share a task.", 1, 1e5, "1000"},
    {PARAM(Cluster, slurm_retries, PARAM_SIZE), "How often a lost task starts again.", 0, 1000,
     "3"},
    {0},
};

/* What reaches sbatch is the admin's own spelling, never the user's. */
static bool grant_name(const char *field, const char *allowed, const char **name, json_t *granted,
                       Arena *arena, Error *err) {
    char *rest = PRINT(arena, "%s", allowed ? allowed : ""), *found;
    while ((found = strsep(&rest, ", ")) && (!*found || (*name && strcmp(found, *name) != 0)))
        continue;
    if (*name && !found)
        return FAIL(ERROR_INVALID, "slurm.%s: '%.80s' is not allowed; this server allows %s", field,
                    *name, allowed ? allowed : "only the cluster's default");
    *name = found;
    if (found)
        SET(granted, field, json_string(found));
    return true;
}

static bool grant_amount(const char *field, size_t usual, size_t most, size_t *amount,
                         json_t *granted, Error *err) {
    if (*amount > max_size(usual, most))
        return FAIL(ERROR_INVALID, "slurm.%s: this server allows %zu at most", field,
                    max_size(usual, most));
    *amount = *amount ? *amount : usual;
    if (*amount)
        SET(granted, field, json_number((double)*amount));
    return true;
}

bool cluster_grant(const Cluster *cluster, Resources *resources, json_t *spec, Arena *arena,
                   Error *err) {
    if (!cluster->slurm_spool)
        return FAIL(ERROR_INVALID,
                    "executor: this server has no Slurm cluster; its admin can set slurm_spool");
    json_t *granted = KEEP(arena, json_object());
    TRY(grant_name("partition", cluster->slurm_partitions, &resources->partition, granted, arena,
                   err) &&
        grant_name("account", cluster->slurm_accounts, &resources->account, granted, arena, err));
    TRY(grant_amount("minutes", cluster->slurm_minutes, cluster->slurm_max_minutes,
                     &resources->minutes, granted, err) &&
        grant_amount("cpus", cluster->slurm_cpus, cluster->slurm_max_cpus, &resources->cpus,
                     granted, err) &&
        grant_amount("memory_mb", cluster->slurm_memory_mb, cluster->slurm_max_memory_mb,
                     &resources->memory_mb, granted, err));
    SET(spec, "slurm", json_incref(granted));
    return true;
}
