/* The daemon's log: one JSON object per line on the standard error, with `time`, `level` and
 * `event`. A line that nobody is reading is dropped and counted, so the log never stalls the
 * server. */
#pragma once

#include "api/json.h"

typedef enum { LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG } LogLevel;
extern const char *const log_level_names[]; /* ended by NULL */

/* Before any thread starts. */
void log_set_level(LogLevel most_detailed);
bool log_wants(LogLevel level);

/* Takes the reference to `fields`. */
void log_write(LogLevel level, const char *event, json_t *fields);

/* After the event's name come the arguments of json_pack. */
#define LOG(level, event, ...) \
    (log_wants(level) ? log_write(level, event, json_pack(__VA_ARGS__)) : (void)0)

static inline void log_problem(const char *event, const Error *problem) {
    LOG(LOG_ERROR, event, "{s:o}", "error", json_message(problem->message));
}

size_t log_dropped_lines(void);
