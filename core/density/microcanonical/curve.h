/* Cubic B-splines on equal intervals, as functions of the action per site, P. */
#pragma once

#include "core/base/arena.h"
#include "core/base/numeric.h"

enum { MAX_INTERVALS = 40, MAX_SPLINES = MAX_INTERVALS + 3 };

typedef struct {
    double low, high;
    size_t intervals;
} Knots;

static inline size_t knots_splines(const Knots *knots) {
    return knots->intervals + 3;
}

/* The four splines from `first` on are the ones that do not vanish. */
typedef struct {
    size_t first;
    double value[4];
} SplineValues;

/* Here and below, P is clamped to the knots' range. */
SplineValues knots_values(const Knots *knots, double p);

SplineValues knots_slopes(const Knots *knots, double p);

typedef struct {
    double low, per_interval, intervals;
    double power[MAX_INTERVALS + 1][4];
} Curve;

void curve_from_splines(const Knots *knots, const double *coefficients, Curve *curve);

static inline double curve_at(const Curve *curve, double p) {
    const double position = clamp((p - curve->low) * curve->per_interval, 0, curve->intervals);
    const double *c = curve->power[(int)position], t = position - (int)position;
    return c[0] + t * (c[1] + t * (c[2] + t * c[3]));
}

/* Combinations of the splines that a diagonal prior can keep smooth: the constant, the line, the
 * parabola, then shapes scaled so that the prior penalises third differences. */
enum { CLASS_ROUGH = 3, CLASSES };

typedef struct {
    Knots knots;
    double spline[MAX_SPLINES][MAX_SPLINES]; /* [function][spline] */
} SmoothBasis;

bool smooth_basis(const Knots *knots, SmoothBasis *basis, Error *err) MUST_CHECK;
