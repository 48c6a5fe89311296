/* HiRep's logs, of its HMC and pure-gauge programs. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/table/log.h"

#define MAIN "[MAIN]"

static bool recognises(Bytes start, const Reading *reading) {
    return has_line_start(start, MAIN) && has_words(start, "Trajectory #") &&
           has_words(start, "Plaquette");
}

/* What follows "[SENDER][0]". */
static const char *message_from(const char *line, const char *sender) {
    const char *text = after_start(line, sender);
    text = after_start(text, "[") ? after_words(text, "]") : text;
    return text ? text + strspn(text, " ") : NULL;
}

/* A trajectory is named up to three times, and only once as generated. */
static void take_trajectory(Log *log, const char *text) {
    if (!text || !isdigit((unsigned char)*text))
        return;
    const double number = (double)strtoull(text, NULL, 10);
    if (number != log->record->value[LOG_TRAJECTORY] ||
        (log_has(log, LOG_PLAQUETTE) && strstr(text, "generated")))
        log_begin(log, number);
}

static void take_line(Log *log, const char *line) {
    const char *message = message_from(line, MAIN), *plaquette = after_start(message, "Plaquette");
    take_trajectory(log, after_start(message, "Trajectory #"));
    if (plaquette && (*plaquette == ':' || *plaquette == ' '))
        log_take(log, plaquette + 1, LOG_PLAQUETTE, 1, 1);
    log_take(log, after_start(message_from(line, "[FUND_POLYAKOV]"), "Polyakov direction 0 = "),
             LOG_LOOP_RE, 2, 1);
}

static bool read_log(Source *source, Reading *reading, Error *err) {
    return log_read(source, take_line, NULL, reading, err);
}

const Reader hirep_reader = {"hirep", recognises, read_log, .is_output = true};
