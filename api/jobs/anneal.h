/* What other jobs need of `anneal`. */
#pragma once

#include "api/json.h"
#include "core/sampler/anneal.h"

/* The plan of a complete `anneal` spec. It points into the arena. */
bool anneal_plan_of(json_t *spec, Arena *arena, AnnealPlan *plan, Error *err) MUST_CHECK;
