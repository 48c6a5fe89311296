#include "api/job.h"

#include <stdio.h>

#include "api/access.h"
#include "db/owners.h"

static const Alternative *const job_kinds[] = {
    &train_job.choice,
    &interpolate_job.choice,
    &validate_job.choice,
    &tune_job.choice,
    &transition_job.choice,
    &critical_mass_job.choice,
    &tricritical_job.choice,
    &suggest_job.choice,
    &sample_job.choice,
    &anneal_job.choice,
    &sweep_job.choice,
    &scaling_job.choice,
    NULL,
};

typedef struct {
    Variant kind;
    uint64_t seed;
    size_t executor;
    Resources slurm;
} JobRequest;

enum { EXECUTOR_LOCAL, EXECUTOR_SLURM };
static const char *const executor_names[] = {"local", "slurm", NULL};

const Param job_fields[] = {
    {PARAM(JobRequest, kind, PARAM_VARIANT), "What to do.", .required = true,
     .alternatives = job_kinds},
    {PARAM(JobRequest, seed, PARAM_SEED), "With the spec and the data, it fixes the result.",
     .fallback = "1"},
    {PARAM(JobRequest, executor, PARAM_CHOICE),
     "Where to compute: in the server's own workers, or on its Slurm cluster.",
     .fallback = "\"local\"", .choices = executor_names},
    {PARAM(JobRequest, slurm, PARAM_OBJECT),
     "What each Slurm task asks for. The server's defaults if left out.",
     .fields = resource_fields},
    {0},
};

NameList build_description(void) {
    NameList description;
    snprintf(description.text, sizeof description.text, "%s %s", LATFLOW_VERSION, kernels()->name);
    return description;
}

static bool prepare_spec(Service *service, json_t *spec, Error *err) {
    const char *name = json_string_value(json_object_get(spec, "kind"));
    for (const Alternative *const *choice = job_kinds; name && *choice; choice++) {
        const JobKind *kind = (const JobKind *)*choice;
        if (strcmp(kind->choice.name, name) == 0 && kind->prepare)
            return kind->prepare(service, spec, err);
    }
    return true;
}

bool job_check(Service *service, json_t *spec, Error *err) {
    SCRATCH(scratch);
    JobRequest request = {0};
    TRY(prepare_spec(service, spec, err) && bind_object(job_fields, spec, scratch, &request, err));
    if (request.executor == EXECUTOR_SLURM)
        TRY(cluster_grant(&service->cluster, &request.slurm, spec, scratch, err));
    else if (json_object_get(spec, "slurm"))
        return FAIL(ERROR_INVALID, "slurm: it would be ignored without \"executor\": \"slurm\"");
    const JobKind *kind = (const JobKind *)request.kind.chosen;
    TRY(!kind->check || kind->check(service, request.kind.settings, spec, err));
    const char *model = json_string_value(json_object_get(spec, "name"));
    return !model || may_change_model(BEGIN(service->db, DB_READ, scratch), model, err);
}

bool job_parameters(json_t *spec, Arena *arena, const void **parameters, Error *err) {
    JobRequest request = {0};
    TRY(bind_object(job_fields, spec, arena, &request, err));
    *parameters = request.kind.settings;
    return true;
}

bool job_seed(json_t *spec, uint64_t *seed, Error *err) {
    SCRATCH(scratch);
    JobRequest request = {0};
    TRY(bind_object(job_fields, spec, scratch, &request, err));
    *seed = request.seed;
    return true;
}

static bool enqueue(Transaction *tx, const json_t *spec, int64_t parent, int64_t *id, Error *err) {
    SCRATCH(scratch);
    return job_add(tx, json_string_value(json_object_get(spec, "kind")),
                   CHECKED(json_text(spec, true, scratch, err)), parent, id, err);
}

bool job_submit(Service *service, json_t *spec, int64_t *id, Error *err) {
    SCRATCH(scratch);
    TRY(job_check(service, spec, err));
    Transaction *tx = BEGIN(service->db, DB_WRITE, scratch);
    TRY(check_job_quota(service, tx, err) && check_storage_quota(service, tx, err) &&
        enqueue(tx, spec, 0, id, err) && db_commit(tx, err));
    service_announce(service);
    return true;
}

static bool read_children(Job *job, JobRow **children, size_t *count, Error *err) {
    SCRATCH(scratch);
    return job_list_children(BEGIN(job->service->db, DB_READ, scratch), job->id, job->arena,
                             children, count, err);
}

static bool inherit_executor(json_t *parent, json_t *child, Error *err) {
    if (!json_object_get(parent, "slurm") || json_object_get(child, "slurm"))
        return true;
    SET(child, "executor", json_incref(json_object_get(parent, "executor")));
    SET(child, "slurm", json_incref(json_object_get(parent, "slurm")));
    return true;
}

bool job_run_children(Job *job, json_t *specs, JobRow **children, Error *err) {
    SCRATCH(scratch);
    size_t count, ended = 0;
    TRY(read_children(job, children, &count, err));
    while (ended < count && job_has_ended(&(*children)[ended]))
        ended++;
    if (ended == json_array_size(specs))
        return true;
    for (size_t i = count; i < json_array_size(specs); i++)
        TRY(inherit_executor(job->spec, json_array_get(specs, i), err) &&
            job_check(job->service, json_array_get(specs, i), err));
    Transaction *tx = BEGIN(job->service->db, DB_WRITE, scratch);
    JobRow *own;
    TRY(job_find(tx, job->id, scratch, &own, err));
    for (size_t i = count; i < json_array_size(specs) && !job_has_ended(own); i++)
        TRY(enqueue(tx, json_array_get(specs, i), job->id, &(int64_t){0}, err));
    TRY(job_await_children(tx, job->id, err) && db_commit(tx, err));
    return FAIL(ERROR_INTERRUPTED, "the job waits for its children");
}

bool job_save_spec(const Job *job, Error *err) {
    SCRATCH(scratch);
    const char *text = CHECKED(json_text(job->spec, true, scratch, err));
    Transaction *tx = BEGIN(job->service->db, DB_SCRATCH, scratch);
    return job_set_spec(tx, job->id, text, err) && db_commit(tx, err);
}

bool job_resources(Service *service, int64_t id, Arena *arena, const Resources **resources,
                   Error *err) {
    SCRATCH(scratch);
    JobRow *row;
    TRY(job_find(BEGIN(service->db, DB_READ, scratch), id, scratch, &row, err));
    json_t *spec = PARSE(scratch, row->spec), *asked = json_object_get(spec, "slurm");
    Resources *granted = asked ? NEW(arena, Resources, 1) : NULL;
    *resources = granted;
    return !asked || (bind_object(resource_fields, asked, scratch, granted, err) &&
                      cluster_grant(&service->cluster, granted, spec, arena, err));
}

void job_phase(const Job *job, double from, double to) {
    job->mapper->progress_from = from;
    job->mapper->progress_to = to;
}

static bool run(Job *job, Error *err) {
    {
        SCRATCH(scratch);
        JobRow *row;
        TRY(job_find(BEGIN(job->service->db, DB_READ, scratch), job->id, scratch, &row, err));
        job->spec = PARSE(job->arena, row->spec);
        TRY(act_for((User){PRINT(job->arena, "%s", row->owner), row->by_admin}, job->arena, err));
    }
    JobRequest request = {0};
    TRY(bind_object(job_fields, job->spec, job->arena, &request, err));
    job->seed = request.seed;
    job->result = KEEP(job->arena, json_object());
    return ((const JobKind *)request.kind.chosen)->run(job, request.kind.settings, err);
}

/* Stores nothing for a job that was cancelled meanwhile. */
static bool store_success(Job *job, double cpu_seconds, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(job->service->db, DB_WRITE, scratch);
    if (job->model.name) {
        int64_t version;
        TRY(model_add(tx, &job->model, &version, err));
        json_t *identity = job->model_identity ? job->model_identity : job->result;
        SET(identity, "model", json_string(job->model.name));
        SET(identity, "version", json_integer(version));
    }
    TRY(!job->publish || job->publish(job, tx, job->publication, err));
    SET(job->result, "warnings", json_warnings(&job->notes));
    bool ended;
    TRY(job_set_spec(tx, job->id, CHECKED(json_text(job->spec, true, scratch, err)), err) &&
        job_advance(tx, job->id, 1, cpu_seconds, err) &&
        job_end(tx, job->id, "succeeded", CHECKED(json_text(job->result, false, scratch, err)),
                NULL, &ended, err));
    return !ended || db_commit(tx, err);
}

static bool store_failure(const Job *job, const char *cause, double cpu_seconds, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(job->service->db, DB_WRITE, scratch);
    return job_advance(tx, job->id, 0, cpu_seconds, err) &&
           job_end(tx, job->id, "failed", NULL, cause, &(bool){0}, err) && db_commit(tx, err);
}

void job_execute(Service *service, int64_t id, Mapper *mapper) {
    SCRATCH(arena);
    Job job = {service, arena, mapper, id};
    Error cause, problem;
    const bool succeeded =
        run(&job, &cause) && store_success(&job, clock_seconds(CLOCK_THREAD_CPUTIME_ID), &cause);
    if (!succeeded && cause.kind != ERROR_INTERRUPTED &&
        !store_failure(&job, cause.message, clock_seconds(CLOCK_THREAD_CPUTIME_ID), &problem))
        fprintf(stderr, "latflow: job %lld failed (%s), and that could not be stored: %s\n",
                (long long)id, cause.message, problem.message);
    service_announce(service);
}
