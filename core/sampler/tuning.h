/* Fills in what an annealing plan leaves open, by pilot runs with random streams of their own. The
 * run proper is then a fixed protocol, so tuning cannot bias it.
 *
 *   NaN step size   what HMC tunes itself to, at the stiffer end
 *   `optimise`      a schedule along which the work's variance grows evenly
 *   NaN epsilon     that of the least var(W)
 *   0 steps         enough for var(W) of about 0.4
 *
 * Epsilon and the steps avoid weights whose variance is known to be infinite, where they can. */
#pragma once

#include "core/base/notes.h"
#include "core/sampler/anneal.h"

bool anneal_needs_tuning(const AnnealPlan *plan, bool optimise);
bool anneal_tune(AnnealPlan *plan, bool optimise, Mapper *mapper, Arena *arena, Notes *notes,
                 Error *err) MUST_CHECK;
