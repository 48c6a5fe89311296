/* The unbinned multi-histogram equations (Ferrenberg and Swendsen, 1989) for a run of overlapping
 * ensembles of one family.
 *
 * Ensemble k has the weight exp(slope[k] x + offset[k]), where x is the lead column and the offset
 * holds its free energy and its number of rows. A row's weight at any slope s is then
 * exp(s x) / (sum over k of those weights). */
#pragma once

#include "core/base/arena.h"
#include "core/stats/blocks.h"

enum { REWEIGHT_BLOCK = 512 };

typedef struct {
    const double *x;
    Blocks blocks;
    const double *multiplicity; /* per block */
    double slope, offset;       /* the offset is taken at x = origin */
    double rows, mean, width;   /* `rows` counts multiplicities */
} Member;

typedef struct {
    size_t count;
    Member *member;
    double origin;
} Run;

/* Solves Bennett's equation for two neighbours: sets the second's offset from the first's, and
 * returns the number of rows that they effectively share. */
double run_link(Run *run, size_t first);

/* One Newton step on the convex function whose minimum solves the equations. `residual` is the
 * largest relative imbalance before the step. */
bool run_improve(Run *run, double *residual, Error *err) MUST_CHECK;

/* out = -ln(sum over k of ensemble k's weight), for up to REWEIGHT_BLOCK values of x. */
void run_log_weights(const Run *run, const double *x, size_t count, double *out);
