/* The look at each ensemble that comes before any fit: thermalisation, autocorrelation, and whether
 * its streams agree. */
#pragma once

#include "core/base/task.h"
#include "core/density/collection.h"

typedef enum { THERMALISATION_CUT, THERMALISATION_KEEP } Thermalisation;
extern const char *const thermalisation_names[];

/* Fills each ensemble's summary. Plain transients are cut, with a note, unless they are to be kept.
 * Fails on data that no method can learn from. `cuts[e][s]` tells the rows cut from each stream. */
bool survey_collection(Collection *collection, Thermalisation thermalisation, Mapper *mapper,
                       Arena *arena, size_t ***cuts, Notes *notes, Error *err) MUST_CHECK;
