/* The rows of a microcanonical fit. */
#pragma once

#include "core/density/method.h"
#include "core/density/microcanonical/design.h"

/* A mean squared pull above this means that the laws do not hold for the data. */
#define LARGEST_MISFIT 3.0

/* Wrong laws show in most ensembles, so one stuck chain may add only this much. */
#define LARGEST_SQUARED_PULL 16.0

typedef struct {
    const Ensemble *ensemble;
    const double *lead;
    double unit; /* P = unit * lead */
    RowList used;
} SiteRows;

typedef struct {
    const Design *design;
    SiteRows *site;
} FitRows;

static inline double site_position(const SiteRows *site, size_t row) {
    return site->unit * site->lead[row];
}

static inline SiteRows *family_begin(const FitRows *rows, size_t family) {
    return rows->site + rows->design->grid->family[family].first;
}
static inline SiteRows *family_end(const FitRows *rows, size_t family) {
    return family_begin(rows, family) + rows->design->grid->family[family].count;
}

static inline size_t longest_site(const FitRows *rows) {
    size_t longest = 0;
    for (size_t s = 0; s < rows->design->grid->sites; s++)
        longest = max_size(longest, rows->site[s].ensemble->streams.rows);
    return longest;
}
