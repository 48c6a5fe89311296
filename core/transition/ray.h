/* A model along its scan axis, the coupling, with every other parameter held. */
#pragma once

#include "core/density/probe.h"

typedef struct {
    Probe *probe;
    size_t column;
    Location location; /* its coupling is whichever was last asked for */
    double low, high;  /* the couplings to search */
} Ray;

/* `given` is as for `model_locate`, without the coupling. The ends of `range` are NaN to search all
 * that the data supports. Fails with ERROR_UNSUPPORTED if the other parameters are not supported.
 */
bool ray_open(Ray *ray, Probe *probe, size_t column, const double *given, const double range[2],
              bool may_extrapolate, Error *err) MUST_CHECK;

static inline const double *ray_at(Ray *ray, double coupling) {
    ray->location.at[ray->location.part->grid.scan] = coupling;
    return ray->location.at;
}

/* All NaN where the method cannot answer, as in a gap between reweighted couplings. */
bool ray_moments(Ray *ray, size_t fit, double coupling, FitMoments *moments, Error *err) MUST_CHECK;

/* A function of the coupling that rises through zero. NaN stands for "not defined here". */
typedef struct {
    bool (*value)(void *context, double coupling, double *value, Error *err);
    void *context;
    double start, step, low, high;
} Crossing;

/* The zero next to `start`, to a thousandth of `step`; NaN if there is none from `low` to `high`.
 */
bool crossing_find(const Crossing *crossing, double *coupling, Error *err) MUST_CHECK;
