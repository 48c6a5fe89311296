/* Bounds on the critical mass that need no fit: how the kurtosis moves with the lattice size tells
 * the order at each simulated mass. */
#pragma once

#include "core/transition/critical.h"
#include "core/transition/scaling.h"

/* Leaves the mass NaN. */
CriticalPoint bound_critical_mass(const ScalingData *data, Side side);
