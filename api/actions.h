/* The usual actions by name, and which of them fit the simulation that a dataset's logs come from.
 */
#pragma once

#include "api/json.h"
#include "core/table/reader.h"

extern const char *const action_names[];       /* ended by NULL */
extern const char *const gauge_action_names[]; /* by GaugeAction, ended by NULL */

/* Replaces the name of a usual action by its definition, and null by no action. */
bool expand_action(json_t *settings, Error *err) MUST_CHECK;

/* Refuses terms that cannot be what beta multiplied in that simulation. */
bool check_action_fits(const List *terms, GaugeAction gauge, Error *err) MUST_CHECK;
