/* Finding jobs by what they are about. */
#pragma once

#include "db/db.h"

typedef struct {
    int64_t id;
    const char *kind, *state, *spec;
} AnalysisRow;

/* Jobs that have neither failed nor been cancelled, newest first, and below `before` unless that is
 * 0. `kinds` is a JSON list of names, and `model` is NAME@VERSION; either may be NULL for any. */
bool analysis_list(Transaction *tx, const char *kinds, const char *model, int64_t before,
                   size_t limit, Arena *arena, AnalysisRow **rows, size_t *count, Error *err)
    MUST_CHECK;
