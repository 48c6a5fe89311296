/* The mass law, a second exact constraint: up to a function of am and V alone,
 *
 *     E[pbp | P] = (df / d am) / (c V),
 *
 * where c is Nf/4 for the condensate of one staggered field. It ties the masses together, and is
 * what makes new masses accurate. Codes normalise pbp differently, so c is first measured as a free
 * parameter, and the law is used only if that confirms one of the usual values. */
#pragma once

#include "core/density/microcanonical/conditional.h"
#include "core/density/microcanonical/entropy.h"

typedef struct {
    EntropyFit *entropy;
    ConditionalFit *condensate;
    Surface lawless; /* the entropy to return to */
    size_t round;
    double factor;         /* c, as it stands */
    Estimate measured;     /* c */
    const char *confirmed; /* the normalisation's name; NULL unless the law is in use */
} MassLaw;

/* The variable that the law could bind, or design->variables if it cannot apply. */
size_t mass_law_variable(const FitRows *rows);

/* Takes two finished fits that do not use the law. */
bool mass_law_open(MassLaw *law, EntropyFit *entropy, ConditionalFit *condensate, Arena *arena,
                   Error *err) MUST_CHECK;

/* Once finished, the two fits are joined by the law, or back as they were. */
bool mass_law_step(MassLaw *law, bool *finished, Error *err) MUST_CHECK;
