/* Nonlinear least squares, by GSL's Levenberg-Marquardt. */
#pragma once

#include <stddef.h>

#include "core/base/error.h"

enum { MAX_CURVE_PARAMETERS = 8 };

typedef struct {
    size_t points, parameters; /* points >= parameters */
    /* Each point's miss in units of its error. The parameters should be of order one. */
    void (*pulls)(const void *context, const double *parameter, double *pull);
    const void *context;
} CurveProblem;

typedef struct {
    double parameter[MAX_CURVE_PARAMETERS]; /* the first guess, then the minimum */
    double covariance[MAX_CURVE_PARAMETERS][MAX_CURVE_PARAMETERS];
    double chi_square; /* NaN if there was no convergence */
} CurveFit;

bool curve_fit(const CurveProblem *problem, CurveFit *fit, Error *err) MUST_CHECK;
