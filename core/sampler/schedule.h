/* Paths through a coupling, given by knots at even intervals with straight lines between them. */
#pragma once

#include "core/base/params.h"

enum { MAX_EQUALISED_KNOTS = 64 };

/* The value at step / steps of the way. Without knots it is that fraction itself. */
double schedule_at(const Reals *knots, size_t step, size_t steps);

/* Moves the inner ones of `count` knots so that every interval has the same cost. `cost` is that of
 * each present interval: positive, and taken as even within it. */
void equalise_knots(double *knots, const double *cost, size_t count);
