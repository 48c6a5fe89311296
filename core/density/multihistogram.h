/* The unbinned multi-histogram equations (Ferrenberg and Swendsen, 1989) for a run of overlapping
 * ensembles of one family.
 *
 * Ensemble k has the weight exp(slope[k] x + offset[k]), where x is the lead column and the offset
 * holds its free energy and its number of rows. A row's weight at any slope s is then
 * exp(s x) / (sum over k of those weights). */
#pragma once

#include "core/stats/condensed.h"

enum { REWEIGHT_BLOCK = 512 };

/* A weight this many e-foldings below the largest is left out. */
#define NEGLIGIBLE_LOG 60.0

typedef struct {
    const Series *column; /* all of the ensemble's */
    const double *x;
    Blocks blocks;
    const double *multiplicity; /* per block */
    double slope, offset;       /* the offset is taken at x = origin */
    double range[2];
    double rows, mean, width; /* `rows` counts multiplicities */
} Member;

typedef struct {
    size_t count;
    Member *member;
    double origin;
} Run;

/* Solves Bennett's equation for two neighbours: sets the second's offset from the first's, and
 * returns the number of rows that they effectively share. */
double run_link(Run *run, size_t first);

/* Reduces the run's rows to bins so narrow that every weight between its couplings is smooth in
 * them. `column` is the observable to carry, or SIZE_MAX for none. `*nodes` gets their positions.
 */
bool run_condense(const Run *run, size_t column, Arena *arena, Condensed *condensed, double **nodes,
                  Error *err) MUST_CHECK;

/* Newton's method on the convex function whose minimum solves the equations. `residual` is the
 * largest relative imbalance left. Fails if it does not converge. */
bool run_solve(Run *run, double *residual, Error *err) MUST_CHECK;

/* out = -ln(sum over k of ensemble k's weight), for each x. */
void run_log_weights(const Run *run, const double *x, size_t count, double *out);
