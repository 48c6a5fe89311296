/* Submitting, watching and cancelling jobs. */
#include <stdlib.h>

#include "api/submission.h"
#include "api/table_reply.h"
#include "db/jobs.h"

enum { HEARTBEAT_SECONDS = 10, HANG_UP_CHECK_SECONDS = 1, METRICS_PER_EVENT_BATCH = 1000 };

static json_t *describe_job(const void *job) {
    const JobRow *row = job;
    return json_pack(
        "{s:I, s:s, s:s, s:f, s:o, s:o, s:o, s:f, s:s?, s:s, s:s?, s:s?, s:o, s:s, s:I, s:o, s:o}",
        "id", (json_int_t)row->id, "kind", row->kind, "state", row->state, "progress",
        row->progress, "spec", json_loads(row->spec, 0, NULL), "result",
        row->result ? json_loads(row->result, 0, NULL) : json_null(), "error",
        row->error ? json_message(row->error) : json_null(), "cpu_seconds", row->cpu_seconds,
        "build", row->build, "created", row->created, "started", row->started, "finished",
        row->finished, "parent", row->parent ? json_integer(row->parent) : json_null(), "owner",
        row->owner, "priority", (json_int_t)row->priority, "after", json_loads(row->after, 0, NULL),
        "memory_mb", row->memory_mb ? json_integer(row->memory_mb) : json_null());
}

/* The stored result goes out as it is, which saves parsing it. */
static bool reply_job(Call *call, const JobRow *row, Error *err) {
    SCRATCH(scratch);
    JobRow rest = *row;
    rest.result = NULL;
    json_t *description = KEEP(scratch, describe_job(&rest));
    json_object_del(description, "result");
    const char *head = CHECKED(json_text(description, false, scratch, err)),
               *result = row->result ? row->result : "null", key[] = ",\"result\":";
    Buffer *body = CHECKED(buffer_new(call->arena, err));
    buffer_append(body, head, strlen(head) - 1);
    buffer_append(body, key, strlen(key));
    buffer_append(body, result, strlen(result));
    buffer_append(body, "}\n", 2);
    call->response.content_type = "application/json";
    call->response.body = buffer_bytes(body);
    return buffer_check(body, err);
}

static json_t *describe_metric(const void *metric) {
    const MetricRow *row = metric;
    return json_pack("{s:s, s:I, s:f, s:I, s:I}", "name", row->name, "step", (json_int_t)row->step,
                     "value", row->value, "stage", (json_int_t)row->stage, "task",
                     (json_int_t)row->task);
}

static bool is_wanted(const Call *call) {
    return !service_is_closing(call->service) &&
           !call->request.client_has_left(call->request.connection);
}

/* As `service_wait`, but also false once the client has hung up. */
static bool await_change(const Call *call, News news, uint64_t changes_seen, double deadline) {
    for (;;) {
        const double now = clock_seconds(CLOCK_MONOTONIC);
        if (now >= deadline || !is_wanted(call))
            return false;
        if (service_wait(call->service, news, changes_seen,
                         fmin(deadline, now + HANG_UP_CHECK_SECONDS)))
            return true;
    }
}

/* Waits up to `seconds` for the job to end. */
static bool await_job(Call *call, int64_t id, double seconds, JobRow **row, Error *err) {
    const double deadline = clock_seconds(CLOCK_MONOTONIC) + seconds;
    for (bool waiting = seconds > 0; waiting;) {
        const uint64_t changes = service_changes(call->service, NEWS_OF_QUEUE);
        {
            SCRATCH(scratch);
            TRY(job_find(READ_IN_TURN(call->service, scratch), id, scratch, row, err));
            waiting = !job_has_ended(*row);
        }
        waiting = waiting && await_change(call, NEWS_OF_QUEUE, changes, deadline);
    }
    SCRATCH(scratch);
    return job_find(READ_IN_TURN(call->service, scratch), id, call->arena, row, err);
}

typedef struct {
    double wait;
    size_t format;
} JobQuery;

#define WAIT_PARAM \
    { PARAM(JobQuery, wait, PARAM_REAL), "Seconds to wait for the job to end.", 0, 86400, "0" }
static const Param submit_query[] = {WAIT_PARAM, {0}};
static const Param job_query[] = {WAIT_PARAM, FORMAT_PARAM(JobQuery), {0}};

static bool submit_in_turn(const Call *call, int64_t *id, Error *err) {
    SCRATCH(scratch);
    return service_take_submitting_turn(call->service, scratch, err) &&
           job_submit(call->service, call->json, call->request.idempotency_key, id, err);
}

static bool submit_job(Call *call, Error *err) {
    int64_t id;
    JobRow *row;
    TRY(submit_in_turn(call, &id, err) &&
        await_job(call, id, ((const JobQuery *)call->query)->wait, &row, err));
    reply_header(call, "Location", PRINT(call->arena, "/v1/jobs/%lld", (long long)id));
    return reply_job(call, row, err);
}

/* Collects a point's parameters, numbers, flags and estimates into columns, by name. */
static bool flatten_point(json_t *point, size_t row, size_t rows, json_t *positions,
                          Buffer *columns, Arena *arena, Error *err) {
    const char *key;
    json_t *value;
    json_object_foreach(point, key, value) {
        if (strcmp(key, "parameters") == 0)
            TRY(flatten_point(value, row, rows, positions, columns, arena, err));
        const json_t *estimated = json_object_get(value, "value");
        const json_t *cells[2] = {estimated ? estimated : value,
                                  estimated ? json_object_get(value, "error") : NULL};
        for (size_t i = 0; i < 2 && (json_is_number(cells[i]) || json_is_boolean(cells[i])); i++) {
            SCRATCH(scratch);
            const char *name = PRINT(scratch, "%s%s", key, i ? "_error" : "");
            if (!json_object_get(positions, name)) {
                double *column = NEW(arena, double, rows);
                for (size_t r = 0; r < rows; r++)
                    column[r] = NAN;
                SET(positions, name, json_integer((json_int_t)json_object_size(positions)));
                buffer_append(columns, &column, sizeof column);
                TRY(buffer_check(columns, err));
            }
            ((double **)columns->data)[json_integer_value(json_object_get(positions, name))][row] =
                json_is_true(cells[i]) ? 1 : json_number_value(cells[i]);
        }
    }
    return true;
}

static bool reply_points(Call *call, const JobRow *job, Format format, Error *err) {
    SCRATCH(scratch);
    TRY(service_take_turn(call->service, scratch, err));
    json_t *result = job->result ? PARSE(scratch, job->result) : NULL,
           *points = json_object_get(result, "points");
    json_t *positions = KEEP(call->arena, json_object()), *value;
    Buffer *columns = CHECKED(buffer_new(scratch, err));
    const size_t rows = json_array_size(points);
    for (size_t row = 0; row < rows; row++)
        TRY(flatten_point(json_array_get(points, row), row, rows, positions, columns, call->arena,
                          err));
    if (!columns->size)
        return FAIL(ERROR_CONFLICT, "format: job %lld (%s, %s) has no table of points",
                    (long long)job->id, job->kind, job->state);
    Names names = {0, NEW(call->arena, const char *, json_object_size(positions))};
    const char *name;
    json_object_foreach(positions, name, value) {
        names.values[names.count++] = name;
    }
    TableSource source;
    return table_from_columns(names, (const double *const *)columns->data, rows, call->arena,
                              &source, err) &&
           reply_table(call, format, &source, result, err);
}

static bool get_job(Call *call, Error *err) {
    const JobQuery *query = call->query;
    int64_t id;
    JobRow *row;
    TRY(target_id(call, "job", &id, err) && await_job(call, id, query->wait, &row, err));
    return query->format == FORMAT_JSON ? reply_job(call, row, err)
                                        : reply_points(call, row, query->format, err);
}

typedef struct {
    Page page;
    size_t state;
    double task;
} ListQuery;

static const char *const state_names[] = {"any",    "queued",    "running", "succeeded",
                                          "failed", "cancelled", NULL};
static const Param list_query[] = {
    {PARAM_GROUP(ListQuery, page, page_fields)},
    {PARAM(ListQuery, state, PARAM_CHOICE), "Only jobs in this state.", .fallback = "\"any\"",
     .choices = state_names},
    {0},
};

static bool list_jobs(Call *call, Error *err) {
    SCRATCH(scratch);
    const ListQuery *query = call->query;
    JobRow *rows;
    size_t count;
    return job_list(BEGIN(call->service->db, DB_READ, scratch),
                    query->state ? state_names[query->state] : NULL, (int64_t)query->page.cursor,
                    query->page.limit + 1, scratch, &rows, &count, err) &&
           reply_page(call, &query->page, rows, count, sizeof *rows, describe_job, err);
}

static bool cancel_job(Call *call, Error *err) {
    SCRATCH(scratch);
    int64_t id;
    JobRow *row;
    TRY(target_id(call, "job", &id, err));
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    TRY(job_end(tx, id, "cancelled", NULL, NULL, &(bool){0}, err) &&
        job_find(tx, id, scratch, &row, err) && db_commit(tx, err));
    service_announce(call->service);
    if (strcmp(row->state, "cancelled") != 0)
        return FAIL(ERROR_CONFLICT, "job %lld has already %s", (long long)id, row->state);
    return reply_job(call, row, err);
}

static bool delete_job(Call *call, Error *err) {
    SCRATCH(scratch);
    int64_t id;
    JobRow *row;
    TRY(target_id(call, "job", &id, err));
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    return job_find(tx, id, scratch, &row, err) && job_delete(tx, row, err) && db_commit(tx, err) &&
           db_shrink(call->service->db, err);
}

static const Param metrics_query[] = {
    {PARAM_GROUP(ListQuery, page, page_fields)},
    {PARAM(ListQuery, task, PARAM_REAL), "Only this task's; 0 is a model's central fit.", 0, 1e9,
     .whole = true},
    {0},
};

static bool get_metrics(Call *call, Error *err) {
    SCRATCH(scratch);
    const ListQuery *query = call->query;
    Transaction *tx = BEGIN(call->service->db, DB_READ, scratch);
    int64_t id;
    MetricRow *rows;
    size_t count;
    return target_id(call, "job", &id, err) && job_find(tx, id, scratch, &(JobRow *){0}, err) &&
           metric_list(tx, id, isnan(query->task) ? -1 : (int64_t)query->task,
                       (int64_t)query->page.cursor, query->page.limit + 1, scratch, &rows, &count,
                       err) &&
           reply_page(call, &query->page, rows, count, sizeof *rows, describe_metric, err);
}

typedef struct {
    const Call *call;
    int64_t job, last_metric;
    double progress;
    bool running;
} Watch;

static bool write_event(Buffer *out, const char *name, json_t *data, Error *err) {
    SCRATCH(scratch);
    buffer_print(out, "event: %s\ndata: %s\n\n", name,
                 CHECKED(json_text(KEEP(scratch, data), false, scratch, err)));
    return buffer_check(out, err);
}

static bool write_news(Watch *watch, Buffer *out, bool *done, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = READ_IN_TURN(watch->call->service, scratch);
    JobRow *job;
    MetricRow *metrics;
    size_t count;
    TRY(job_find(tx, watch->job, scratch, &job, err) &&
        metric_list(tx, watch->job, -1, watch->last_metric, METRICS_PER_EVENT_BATCH, scratch,
                    &metrics, &count, err));
    for (size_t i = 0; i < count; i++) {
        watch->last_metric = metrics[i].id;
        buffer_print(out, "id: %lld\n", (long long)metrics[i].id);
        TRY(write_event(out, "metric", describe_metric(&metrics[i]), err));
    }
    *done = job_has_ended(job) && count < METRICS_PER_EVENT_BATCH;
    const bool running = job->started,
               moved = job->progress != watch->progress || running != watch->running;
    watch->progress = job->progress;
    watch->running = running;
    if (moved)
        TRY(write_event(out, "progress",
                        json_pack("{s:s, s:f}", "state", job->state, "progress", job->progress),
                        err));
    return !*done || write_event(out, "end", describe_job(job), err);
}

static bool produce_events(void *state, Buffer *out, bool *done, Error *err) {
    Watch *watch = state;
    const double heartbeat = clock_seconds(CLOCK_MONOTONIC) + HEARTBEAT_SECONDS;
    for (;;) {
        const uint64_t changes = service_changes(watch->call->service, NEWS_OF_JOBS);
        TRY(write_news(watch, out, done, err));
        if (out->size)
            return true;
        if (!await_change(watch->call, NEWS_OF_JOBS, changes, heartbeat))
            break;
    }
    *done = !is_wanted(watch->call);
    buffer_print(out, ":\n\n");
    return buffer_check(out, err);
}

static bool get_events(Call *call, Error *err) {
    Watch *watch = NEW(call->arena, Watch, 1);
    const char *resume = call->request.last_event_id;
    *watch = (Watch){call, .last_metric = resume ? strtoll(resume, NULL, 10) : 0, .progress = -1};
    TRY(target_id(call, "job", &watch->job, err) &&
        await_job(call, watch->job, 0, &(JobRow *){0}, err));
    call->response =
        (Response){200, "text/event-stream", .produce = produce_events, .state = watch};
    return true;
}

const Route job_routes[] = {
    {"POST",
     "/v1/jobs",
     submit_job,
     "Queue a job. It is on disk before the reply. With the header Idempotency-Key, sending it "
     "again gives the same job.",
     SHAPE(submit_query, JobQuery),
     {job_fields},
     BODY_JSON,
     202,
     .waits = true},
    {"GET", "/v1/jobs", list_jobs, "List the jobs, newest first, without their results.",
     SHAPE(list_query, ListQuery)},
    {"GET", "/v1/jobs/{id}", get_job, "A job; or as CSV or NumPy, its result's points.",
     SHAPE(job_query, JobQuery), .waits = true},
    {"DELETE", "/v1/jobs/{id}", delete_job,
     "Delete a job that has ended, with its children and files. Its models and datasets stay.",
     .status = 204},
    {"POST", "/v1/jobs/{id}/cancel", cancel_job, "Cancel a queued or running job."},
    {"GET", "/v1/jobs/{id}/metrics", get_metrics, "The points of a job's curves.",
     SHAPE(metrics_query, ListQuery)},
    {"GET", "/v1/jobs/{id}/events", get_events,
     "Server-sent events: `progress`, `metric`, and last `end` with the job.", .waits = true},
    {0},
};
