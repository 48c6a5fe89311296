#include "api/submission.h"

#include "api/access.h"
#include "db/digest.h"
#include "db/queue.h"

enum { MOST_EARLIER_JOBS = 1000, LONGEST_KEY = 255 };

const Param placement_fields[] = {
    {PARAM(Placement, priority, PARAM_REAL),
     "Among one user's jobs, higher ones start first and get more of the time; 0 if left out.", -10,
     10, .whole = true},
    {PARAM(Placement, after, PARAM_REALS),
     "Ids of jobs that must succeed first. They may make this job's dataset or model.", 1, 1e15},
    {0},
};

typedef struct {
    json_t *spec;
    Placement placement;
    const char *key;
    Digest digest; /* of the request as it came */
    bool waits;    /* for earlier jobs, so that the spec is unchecked */
    int64_t memory_mb;
} Submission;

static bool take_placement(Submission *submission, Arena *arena, Error *err) {
    json_t *taken = KEEP(arena, json_object());
    for (const Param *param = placement_fields; param->name; param++)
        if (json_object_get(submission->spec, param->name)) {
            SET(taken, param->name, json_incref(json_object_get(submission->spec, param->name)));
            json_object_del(submission->spec, param->name);
        }
    TRY(bind_object(placement_fields, taken, arena, &submission->placement, err));
    const Reals *after = &submission->placement.after;
    for (size_t i = 0; i < after->count; i++)
        if (after->values[i] != floor(after->values[i]))
            return FAIL(ERROR_INVALID, "after: a job's id is a whole number");
    return after->count <= MOST_EARLIER_JOBS ||
           FAIL(ERROR_INVALID, "after: at most %d jobs", MOST_EARLIER_JOBS);
}

static bool digest_request(Submission *submission, Error *err) {
    SCRATCH(scratch);
    if (!*submission->key || strlen(submission->key) > LONGEST_KEY)
        return FAIL(ERROR_INVALID, "Idempotency-Key: it must have 1 to %d characters", LONGEST_KEY);
    char *text = json_dumps(submission->spec, JSON_COMPACT | JSON_SORT_KEYS);
    TRY(arena_defer(scratch, free, text, err));
    submission->digest = digest_of(&(Bytes){text, strlen(text)}, 1);
    return true;
}

static bool find_twin(Transaction *tx, const Submission *submission, int64_t *id, Error *err) {
    *id = 0;
    return !submission->key || queue_find_key(tx, submission->key, submission->digest.hex, id, err);
}

static bool look_at_queue(Service *service, Submission *submission, int64_t *twin, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(service->db, DB_READ, scratch);
    const Reals *after = &submission->placement.after;
    TRY(find_twin(tx, submission, twin, err));
    for (size_t i = 0; !*twin && i < after->count; i++) {
        SCRATCH(loaded);
        JobRow *earlier;
        TRY(job_find(tx, (int64_t)after->values[i], loaded, &earlier, err) || FAIL_IN("after"));
        if (job_has_ended(earlier) && !earlier->result)
            return FAIL(ERROR_CONFLICT, "after: job %lld did not succeed", (long long)earlier->id);
        submission->waits |= !job_has_ended(earlier);
    }
    return true;
}

bool job_enqueue(Transaction *tx, const json_t *spec, NewJob job, int64_t *id, Error *err) {
    SCRATCH(scratch);
    job.kind = json_string_value(json_object_get(spec, "kind"));
    job.spec = CHECKED(json_text(spec, true, scratch, err));
    job.on_cluster = job_is_on_cluster(spec);
    return job_add(tx, &job, id, err);
}

static bool store(Service *service, const Submission *submission, int64_t *id, Error *err) {
    SCRATCH(scratch);
    const Placement *placement = &submission->placement;
    const NewJob job = {.priority = isnan(placement->priority) ? 0 : (int64_t)placement->priority,
                        .memory_mb = submission->memory_mb};
    Transaction *tx = BEGIN(service->db, DB_WRITE, scratch);
    TRY(find_twin(tx, submission, id, err));
    if (*id)
        return true;
    TRY(check_job_quota(service, tx, err) && check_storage_quota(service, tx, err) &&
        job_enqueue(tx, submission->spec, job, id, err));
    for (size_t i = 0; i < placement->after.count; i++)
        TRY(queue_put_after(tx, *id, (int64_t)placement->after.values[i], err));
    TRY(submission->waits || queue_return_checked(tx, *id, submission->memory_mb, err));
    TRY(!submission->key || queue_put_key(tx, submission->key, submission->digest.hex, *id, err));
    return db_commit(tx, err);
}

bool job_submit(Service *service, json_t *request, const char *key, int64_t *id, Error *err) {
    SCRATCH(scratch);
    Submission submission = {request, .key = key};
    TRY((!key || digest_request(&submission, err)) && take_placement(&submission, scratch, err) &&
        look_at_queue(service, &submission, id, err));
    if (*id)
        return true;
    TRY(submission.waits ? job_check_form(service, request, err)
                         : job_check_and_size(service, request, &submission.memory_mb, err));
    TRY(store(service, &submission, id, err));
    service_announce(service);
    return true;
}

bool job_check_late(const Job *job, Error *err) {
    SCRATCH(scratch);
    int64_t lost, memory_mb;
    TRY(queue_find_lost_input(BEGIN(job->service->db, DB_READ, scratch), job->id, &lost, err));
    arena_release(scratch);
    if (lost)
        return FAIL(ERROR_CONFLICT, "after: job %lld did not succeed", (long long)lost);
    TRY(job_check_and_size(job->service, job->spec, &memory_mb, err));
    Transaction *tx = BEGIN(job->service->db, DB_SCRATCH, scratch);
    return job_set_spec(tx, job->id, CHECKED(json_text(job->spec, true, scratch, err)), err) &&
           queue_return_checked(tx, job->id, memory_mb, err) && db_commit(tx, err);
}
