/* Finds the transitions along a ray, unaided: the peaks of the susceptibility, or failing those a
 * change in the sign of the skewness, that stand out from the model's own noise. */
#pragma once

#include "core/transition/ray.h"

enum { MAX_TRANSITIONS = 8 };

typedef struct {
    double low, high; /* it is the only transition between these couplings */
    double centre;
    double width;     /* the step in the coupling that moves the mean by one standard deviation */
    double direction; /* 1 if the mean rises with the coupling, else -1 */
    bool has_peak;
} Basin;

/* In rising order of the coupling. */
bool search_transitions(Ray *ray, Basin basins[MAX_TRANSITIONS], size_t *count, Notes *notes,
                        Error *err) MUST_CHECK;
