/* Where the ensembles lie in parameter space, and what that supports.
 *
 * The conditions are ordered: first the mass axes, then the lattice size, then the scan axis (the
 * coupling). Ensembles that differ only along the scan axis form a family. */
#pragma once

#include "core/density/schema.h"

typedef struct {
    size_t first, count; /* its sites, in rising order along the scan axis */
} Family;

typedef struct {
    size_t axes, axis[MAX_CONDITIONS]; /* parameters that vary between families */
    bool has_size_axis;                /* the last of them is the lattice size */
    size_t scan;                       /* or NO_PARAMETER */
    size_t sites;
    const double *at; /* sites x MAX_PARAMETERS */
    size_t families;
    Family *family;
} Grid;

/* `order[i]` tells which of the given points became site i. */
bool grid_build(const Schema *schema, const double *at, size_t count, Arena *arena, Grid *grid,
                size_t *order, Error *err) MUST_CHECK;
void grid_codec(Codec *codec, const Schema *schema, Grid *grid);

static inline const double *grid_site(const Grid *grid, size_t site) {
    return grid->at + site * MAX_PARAMETERS;
}
static inline const double *grid_family_site(const Grid *grid, size_t family) {
    return grid_site(grid, grid->family[family].first);
}
static inline size_t grid_mass_axes(const Grid *grid) {
    return grid->axes - grid->has_size_axis;
}

/* The parameters that vary, in their order; returns how many. */
size_t grid_conditions(const Grid *grid, size_t conditions[MAX_CONDITIONS]);

/* Sorts, drops repeats, and returns how many are left. */
size_t sort_distinct(double *values, size_t count);

/* A parameter's distinct values, rising, among `count` sites from `first` on; returns how many.
 * `levels` has room for `count`. */
size_t grid_levels(const Grid *grid, size_t parameter, size_t first, size_t count, double *levels);

/* The family with these parameters, or `families`. */
size_t grid_find_family(const Grid *grid, const double *at);

enum { MAX_NEIGHBOURS = 1 << (MAX_CONDITIONS - 1) };

/* The families around a point, and the ranges that they cover there. A mass axis covers what the
 * neighbours along earlier axes cover, interpolated; the size covers what any neighbour has; the
 * scan axis follows the neighbouring masses, across their sizes. */
typedef struct {
    size_t count, family[MAX_NEIGHBOURS];
    double weight[MAX_NEIGHBOURS]; /* of multilinear interpolation */
    double low[MAX_PARAMETERS], high[MAX_PARAMETERS];
} Surroundings;

void grid_surround(const Grid *grid, const double *at, Surroundings *around);
