/* Model error from left-out fits.
 *
 * The inner levels of a parameter are dealt into folds, and one fit leaves out each fold. What
 * leaving out a neighbouring level changes at a point is that level's last contribution to the
 * interpolation. Scaled to the gap the point really lies in, it estimates the error there, and it
 * vanishes on a simulated level. Levels of the scan axis are counted within each family. */
#pragma once

#include "core/density/grid.h"

/* How many left-out fits a parameter gets, up to `most`. */
bool folds_count(const Grid *grid, size_t parameter, size_t most, size_t *folds, Error *err)
    MUST_CHECK;

/* Marks the sites that one fold leaves out. */
bool folds_mark(const Grid *grid, size_t parameter, size_t folds, size_t fold, bool *left_out,
                Error *err) MUST_CHECK;

/* A point's squared model error is the sum of weight * (that fold's value - the central value)^2.
 */
typedef struct {
    size_t fold[2];
    double weight[2];
} FoldWeights;

/* For the scan axis, `family` tells whose levels count. */
bool folds_weigh(const Grid *grid, size_t parameter, size_t folds, size_t family, double x,
                 FoldWeights *weights, Error *err) MUST_CHECK;
