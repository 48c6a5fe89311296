/* The surfaces of a variable that are regressed on powers of its residuals. */
#pragma once

#include "core/density/microcanonical/conditional.h"

bool shape_fit_variance(ConditionalFit *fit, Error *err) MUST_CHECK;

/* The variance once more, then the skewness, the kurtosis and the noise. */
bool shape_fit_all(ConditionalFit *fit, Error *err) MUST_CHECK;
