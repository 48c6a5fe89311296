#include "api/monitoring.h"

#include <dirent.h>
#include <unistd.h>

#include "api/log.h"
#include "api/route.h"
#include "db/queue.h"

static const double LATENCY_BOUNDS[LATENCY_BUCKETS] = {0.001, 0.005, 0.02, 0.1,
                                                       0.5,   2,     10,   INFINITY};

static void count_call(const Call *call, double seconds) {
    Traffic *traffic = &call->service->traffic;
    traffic->replies[call->response.status / 100]++;
    if (call->route && call->route->waits && call->request.query_count)
        return;
    size_t bucket = 0;
    while (seconds > LATENCY_BOUNDS[bucket])
        bucket++;
    traffic->latencies[bucket]++;
    traffic->microseconds += (size_t)(1e6 * seconds);
}

void record_call(const Call *call, double seconds) {
    const Route *route = call->route;
    const unsigned status = call->response.status;
    const bool refused = status >= 400,
               changes = route && !route->only_reads && strcmp(route->method, "GET") != 0;
    const LogLevel level = status >= 500                    ? LOG_ERROR
                           : status == 401 || status == 403 ? LOG_WARNING
                           : changes                        ? LOG_INFO
                                                            : LOG_DEBUG;
    count_call(call, seconds);
    LOG(level, "request", "{s:s?, s:s*, s:s*, s:i, s:f, s:s?, s:s?, s:o*}", "route",
        route ? route->path : NULL, "method", route ? route->method : NULL, "target",
        refused || !*call->target ? NULL : call->target, "status", (int)status, "seconds", seconds,
        "user", call->caller ? call->caller->name : NULL, "address", call->request.address, "error",
        status >= 500 ? json_message(call->problem.message) : NULL);
}

static void print_heading(Buffer *out, const char *name, const char *type, const char *help) {
    buffer_print(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_metric(Buffer *out, const char *name, const char *help, double value) {
    print_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    buffer_print(out, "%s %.15g\n", name, value);
}

static void print_traffic(Buffer *out, const Traffic *traffic) {
    print_heading(out, "latflow_requests_total", "counter", "Replies, by class of status.");
    for (size_t class = 2; class < COUNT_OF(traffic->replies); class ++)
        buffer_print(out, "latflow_requests_total{status=\"%zuxx\"} %zu\n", class,
                     (size_t)traffic->replies[class]);
    print_heading(out, "latflow_request_seconds", "histogram",
                  "From the end of a request to the start of its reply, without waits for jobs.");
    size_t count = 0;
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        char bound[16] = "+Inf";
        if (isfinite(LATENCY_BOUNDS[bucket]))
            snprintf(bound, sizeof bound, "%g", LATENCY_BOUNDS[bucket]);
        count += traffic->latencies[bucket];
        buffer_print(out, "latflow_request_seconds_bucket{le=\"%s\"} %zu\n", bound, count);
    }
    buffer_print(out, "latflow_request_seconds_sum %.6f\nlatflow_request_seconds_count %zu\n",
                 1e-6 * (double)traffic->microseconds, count);
    print_metric(out, "latflow_connections", "Open connections.", (double)traffic->connections);
}

static double resident_bytes(void) {
    char line[128] = "", *resident;
    FILE *file = fopen("/proc/self/statm", "re");
    const bool read = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    resident = read ? strchr(line, ' ') : NULL;
    return resident ? strtod(resident, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN;
}

static double open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return NAN;
    double count = -3; /* ".", ".." and the folder's own */
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static bool get_metrics(Call *call, Error *err) {
    SCRATCH(scratch);
    Service *service = call->service;
    Buffer *out = CHECKED(buffer_new(call->arena, err));
    StateCount *states;
    size_t count;
    TRY(queue_count_states(BEGIN(service->db, DB_READ, scratch), scratch, &states, &count, err));
    print_traffic(out, &service->traffic);
    print_heading(out, "latflow_jobs", "gauge", "Stored jobs, by state.");
    for (const StateCount *row = states; row < states + count; row++)
        buffer_print(out, "latflow_jobs{state=\"%s\"} %lld\n", row->state, (long long)row->count);
    const DiskUse disk = db_disk_use(service->db);
    print_metric(out, "latflow_workers", "Threads that compute.", (double)service->limits.workers);
    print_metric(out, "latflow_database_bytes", "The database and its journal.", disk.used);
    print_metric(out, "latflow_disk_free_bytes", "Room left beside the database.", disk.available);
    print_metric(out, "latflow_log_lines_dropped_total",
                 "Lines that the log's reader did not take.", (double)log_dropped_lines());
    print_metric(out, "process_cpu_seconds_total", "Processor time.",
                 clock_seconds(CLOCK_PROCESS_CPUTIME_ID));
    print_metric(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
    print_metric(out, "process_open_fds", "Open file descriptors.", open_descriptors());
    print_metric(out, "process_start_time_seconds", "Since the epoch.", service->started);
    call->response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    call->response.body = buffer_bytes(out);
    return buffer_check(out, err);
}

const Route monitoring_routes[] = {
    {"GET", "/v1/metrics", get_metrics, "The server's metrics, in Prometheus's text format."},
    {0},
};
