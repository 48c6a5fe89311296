/* The approach of critical masses to a tricritical point:
 * X = X_tric + A am_c^(2/5) + B am_c^(4/5), where leading order leaves out B. */
#pragma once

#include "core/base/error.h"
#include "core/base/numeric.h"

typedef struct {
    Estimate mass;
    double x;
    /* Where X is measured too: it moves by `x_slope` with the mass, and is `x_error` apart from
     * that. */
    double x_slope, x_error;
} CriticalMass;

enum { TRICRITICAL_X, TRICRITICAL_A, TRICRITICAL_B, TRICRITICAL_CONSTANTS };

typedef struct {
    Estimate constant[TRICRITICAL_CONSTANTS]; /* NaN if there are too few points */
    double chi_square, freedom;
} TricriticalFit;

/* `terms` is 2 for leading order and 3 for the next. The errors grow with a poor fit. */
bool tricritical_fit(const CriticalMass *masses, size_t count, size_t terms, TricriticalFit *fit,
                     Error *err) MUST_CHECK;
