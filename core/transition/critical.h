/* What a chart says about the critical mass: a value if it brackets one, or else bounds. */
#pragma once

#include "core/base/numeric.h"

typedef struct {
    Estimate mass;          /* NaN unless bracketed */
    double lower, upper;    /* the critical mass, if any, lies between them; NaN where unknown */
    bool first_order_above; /* as for heavy quarks; otherwise first order lies below it */
} CriticalPoint;
