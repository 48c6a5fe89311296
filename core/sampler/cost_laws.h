/* Fits of how a sampler's cost scales. None of these laws is exact, so where chi^2 exceeds the
 * degrees of freedom, the errors are widened by the root of the ratio. */
#pragma once

#include "core/base/error.h"
#include "core/base/numeric.h"

enum { MOST_LAW_PARAMETERS = 6 };

typedef struct {
    Estimate x[2], y;
} LawPoint;

/* All NaN where the points do not fix the parameters. */
typedef struct {
    Estimate parameter[MOST_LAW_PARAMETERS];
    double chi_square, freedom;
    double largest_miss; /* of |fit / y - 1| */
} LawFit;

/* y as a polynomial in 1 / x[0], the steps. Parameter 0 is the limit. */
bool fit_step_limit(const LawPoint *points, size_t count, size_t order, LawFit *fit, Error *err)
    MUST_CHECK;

/* y = amplitude * x[0]^exponent, for positive x and y, with errors in both. */
bool fit_power_law(const LawPoint *points, size_t count, LawFit *fit, Error *err) MUST_CHECK;

/* y = a (L^b + c) / (epsilon^d + e) + f, with L = x[0] and epsilon = x[1], for positive y. */
bool fit_variance_law(const LawPoint *points, size_t count, LawFit *fit, Error *err) MUST_CHECK;
