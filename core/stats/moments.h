/* Central moments of weighted points, merged block by block so that no digits are lost. */
#pragma once

#include <stddef.h>

/* Skewness is m3 / m2^1.5, and kurtosis m4 / m2^2: 3 for a Gaussian. */
typedef enum { MEAN, VARIANCE, SKEWNESS, KURTOSIS, STATISTICS } Statistic;
extern const char *const statistic_names[STATISTICS];

enum { SPREADS = 3 };

/* Starts zeroed. */
typedef struct {
    double weight, weight_square, mean;
    double central[SPREADS]; /* sums of weight * (x - mean)^2, ^3 and ^4 */
} MomentSums;

/* `weight` is NULL for equal weights. A point may stand for a whole distribution, whose second,
 * third and fourth central moments are then in `spread`; otherwise spread is NULL. */
void moments_add(MomentSums *sums, const double *x, const double *weight,
                 const double *const *spread, size_t count);

void moments_merge(MomentSums *sums, const MomentSums *part);

/* What is undefined, such as the skewness of a constant, is NaN. */
void moments_finish(const MomentSums *sums, double statistics[STATISTICS]);

/* The spread that cancels measurement noise: from independent unbiased estimates of one value,
 * gives their mean, and the spread with which that mean yields the noise-free moments on average
 * (products of different estimates). Moments beyond the order `count` are left uncorrected. */
double moments_of_estimates(const double *estimates, size_t count, double spread[SPREADS]);
