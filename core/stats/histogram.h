/* Histograms of one or two variables with equal bins, and the search for two peaks in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double low, high;
    size_t bins;
} Axis;

/* Cells are ordered with the last axis fastest. */
typedef struct {
    size_t dimensions;
    Axis axis[2];
} Binning;

static inline double axis_width(const Axis *axis) {
    return (axis->high - axis->low) / (double)axis->bins;
}
static inline double axis_position(const Axis *axis, double bin) {
    return axis->low + bin * axis_width(axis);
}

/* Widens the axis to hold the values. Start from `axis_empty`. */
Axis axis_empty(size_t bins);
void axis_cover(Axis *axis, const double *values, size_t count);

size_t binning_cells(const Binning *binning);
double binning_cell_size(const Binning *binning);

/* Adds each point's weight (1 if `weight` is NULL) to its cell; the last bin includes its upper
 * edge. Returns the weight of all points, inside or not. */
double histogram_add(const Binning *binning, const double *const *values, const double *weight,
                     size_t count, double *cells);

typedef struct {
    bool two;
    double low, valley, high; /* positions */
    double depth;             /* the valley's height over the lower peak's */
    double low_share;         /* of the weight, below the valley */
} Peaks;

/* The deepest valley that has at least `least_share` of the weight on each side. `counted` says
 * that the cells are counts of rows, whose noise must not pass for a valley. */
Peaks histogram_peaks(const Axis *axis, const double *cells, double least_share, bool counted);
