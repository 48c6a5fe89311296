/* The two peaks of an observable's distribution, between bins. */
#pragma once

#include "core/transition/ray.h"

/* All NaN for one peak. */
typedef struct {
    double gap;
    double depth;   /* the valley's height over the geometric mean of the peaks' */
    double balance; /* the log of the upper peak's weight over the lower's */
} TwoPeaks;

bool two_peaks_measure(Ray *ray, size_t fit, double coupling, TwoPeaks *peaks, Error *err)
    MUST_CHECK;
