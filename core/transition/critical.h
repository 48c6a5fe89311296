/* What a chart says about the critical mass: a value if it brackets one, or else bounds. */
#pragma once

#include "core/transition/chart.h"

typedef struct {
    Estimate mass;          /* NaN unless bracketed */
    double lower, upper;    /* the critical mass, if any, lies between them; NaN where unknown */
    bool first_order_above; /* as for heavy quarks; otherwise first order lies below it */
    bool side_assumed;      /* neither the data nor the request tells that */
} CriticalPoint;

/* `trend` is how far first order grows with the mass, in units of what is significant. */
static inline void choose_side(CriticalPoint *point, Side asked, double trend) {
    point->first_order_above = asked == SIDE_FROM_DATA ? trend > 1 : asked == SIDE_ABOVE;
    point->side_assumed = asked == SIDE_FROM_DATA && !(fabs(trend) > 1);
}
