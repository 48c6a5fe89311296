/* Learned models describe the mean of a row's estimates, noise included. These functions measure
 * the noise from the estimates' scatter, and take it out of a model's moments. */
#pragma once

#include "core/density/location.h"

NoiseLaw noise_measure(const Ensemble *ensembles, size_t count, size_t observable);

/* Uses the laws of the surrounding families. Noise variances scale as 1/V. */
void noise_remove(const Location *location, size_t observable, MomentSums *sums);

/* The error of doing so, in the units of `misfit_unit`. */
double noise_misfit(const Location *location, size_t observable, Statistic statistic);
