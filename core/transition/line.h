/* The transitions at many places, as tasks. A place is every parameter but the coupling. */
#pragma once

#include "core/transition/measure.h"

typedef struct {
    size_t column, definition;
    size_t thorough; /* the first places, which also get the other definitions and the peaks */
    bool may_extrapolate;
    double range[2]; /* of couplings; NaN where open */
} LineRequest;

typedef struct {
    double at[MAX_PARAMETERS]; /* with NaN for the coupling */
    bool supported;
    size_t count;
    Transition *transition;
} Place;

/* `given` holds MAX_PARAMETERS values per place, as `model_locate` takes them. The notes say why a
 * place has no transition. */
bool line_measure(Bytes model, const LineRequest *request, const double *given, size_t count,
                  Mapper *mapper, Arena *arena, Place *places, Notes *notes, Error *err) MUST_CHECK;

/* Extrapolates the couplings at two or more volumes, in rising order, as 1/V. The misfit of the
 * result includes the doubt about that form. */
bool infinite_volume_coupling(const Schema *schema, const Transition *const *transitions,
                              size_t count, Definition definition, Arena *arena, Carried *coupling,
                              Error *err) MUST_CHECK;
