/* What names an ensemble within its dataset, for all that write one. */
#pragma once

#include "api/json.h"

enum { MOST_ENSEMBLE_STREAMS = 4096 };

/* The parameters as canonical JSON, with twelve digits, so that 0.1 + 0.2 and 0.3 name one
 * ensemble. NULL on failure. */
const char *ensemble_key(json_t *parameters, Arena *arena, Error *err) MUST_CHECK;
