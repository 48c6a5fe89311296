/* Grid's HMC logs. A row's trajectory number is the one in brackets. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"
#include "core/table/log.h"

#define PLAQUETTE "Plaquette: ["

typedef struct {
    bool begun;   /* a trajectory, which has no record yet */
    bool inexact; /* that trajectory */
    bool smeared; /* the next plaquette is */
} State;

static bool recognises(Bytes start, const Reading *reading) {
    return has_words(start, PLAQUETTE " ");
}

/* The text is "241 ] value ...". */
static void take_measurement(Log *log, const char *text, LogQuantity first, size_t count) {
    State *state = log->state;
    if (!text || !isdigit((unsigned char)text[strspn(text, " ")]))
        return;
    const double number = (double)strtoull(text, NULL, 10);
    if (state->begun || number != log->record->value[LOG_TRAJECTORY]) {
        log_begin(log, number);
        log->record->inexact = state->inexact;
        state->begun = state->inexact = false;
    }
    log_take(log, after_words(text, "]"), first, count, 1);
}

static void take_action(const char *line, GaugeAction *gauge) {
    static const char *const improved[] = {"PlaqPlusRectangle", "PlaqPlusAdjoint", "IwasakiGauge",
                                           "SymanzikGauge",     "DBW2Gauge",       "RBCGauge"};
    if (*gauge == GAUGE_UNKNOWN && strstr(line, "WilsonGaugeAction"))
        *gauge = GAUGE_WILSON;
    for (size_t i = 0; i < COUNT_OF(improved); i++)
        *gauge = strstr(line, improved[i]) ? GAUGE_OTHER : *gauge;
}

static void take_line(Log *log, const char *line) {
    State *state = log->state;
    const char *plaquette = after_words(line, PLAQUETTE);
    if (strstr(line, "# Trajectory ="))
        *state = (State){.begun = true};
    state->inexact |= strstr(line, "Skipping Metropolis test") != NULL;
    if (!state->smeared)
        take_measurement(log, plaquette, LOG_PLAQUETTE, 1);
    state->smeared = !plaquette && (state->smeared || strstr(line, "Smeared plaquette"));
    take_measurement(log, after_words(line, "Polyakov Loop: ["), LOG_LOOP_RE, 2);
    if (strstr(line, "Action"))
        take_action(line, &log->origin->gauge);
}

static bool read_log(Source *source, Reading *reading, Error *err) {
    return log_read(source, take_line, &(State){0}, reading, err);
}

const Reader grid_reader = {"grid", recognises, read_log, .is_output = true};
