/* Exact results for annealing the mass of a free scalar field, without an external field.
 *
 * Each Fourier mode x has the action M x^2, with M = m2 + 4 sum sin^2(pi k / L). A Langevin step
 * is linear in x, and the work is a sum of squares of x at the steps, so that its moments follow
 * from recursions. */
#pragma once

#include "core/sampler/anneal.h"

/* Whether the rest applies. */
bool is_free_scalar(const AnnealPlan *plan);

/* Whether Langevin steps leave <exp(-2 W)> infinite. False for other theories and methods. */
bool has_infinite_variance(const AnnealPlan *plan);

typedef struct {
    double delta_f;
    double mean_w, var_w; /* NaN unless the steps are Langevin's, without a drift */
} ExactWork;

/* With 0 steps, the limit of infinitely many, which is NaN where epsilon or the change of mass is
 * too fast to resolve. */
bool free_scalar_work(const AnnealPlan *plan, ExactWork *exact, Error *err) MUST_CHECK;
