#include "api/log.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

const char *const log_level_names[] = {"error", "warning", "info", "debug", NULL};

static LogLevel threshold = LOG_INFO;
static atomic_size_t dropped;
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

void log_set_level(LogLevel most_detailed) {
    threshold = most_detailed;
}

bool log_wants(LogLevel level) {
    return level <= threshold;
}

size_t log_dropped_lines(void) {
    return dropped;
}

static json_t *json_now(void) {
    struct timespec now;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){0}));
    return json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static bool write_line(const char *line, size_t size) {
    pthread_mutex_lock(&writing);
    const bool written = poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) > 0 &&
                         write(STDERR_FILENO, line, size) == (ssize_t)size;
    pthread_mutex_unlock(&writing);
    return written;
}

void log_write(LogLevel level, const char *event, json_t *fields) {
    char line[PIPE_BUF];
    json_t *entry = json_pack("{s:o, s:s, s:s}", "time", json_now(), "level",
                              log_level_names[level], "event", event);
    json_object_update_new(entry, fields);
    const size_t size = json_dumpb(entry, line, sizeof line, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(entry);
    const bool fits = size && size < sizeof line;
    if (fits)
        line[size] = '\n';
    if (!fits || !write_line(line, size + 1))
        dropped++;
}
