#include "core/density/microcanonical/mass_law.h"

#include <string.h>

#include "core/density/microcanonical/shape.h"
#include "core/stats/cholesky.h"

enum { FREE_ROUNDS = 3, FIXED_ROUNDS = 1, ADAPTATIONS = 4 };
#define LOOSEST_MEASUREMENT 0.15 /* relative */
#define CONFIRMING_PULL 4.0
#define SMALLEST_DIFFERENCE 0.01 /* between two normalisations; less is the chains' own bias */

typedef struct {
    const char *name;
    double constant, per_flavour;
} Normalisation;

static const Normalisation NORMALISATIONS[] = {
    {"Nf/4", 0, 0.25},   /* Tr (am + D)^-1 / V of one staggered field */
    {"1", 1, 0},         /* the same with Nf/4 already in it */
    {"Nf/2", 0, 0.5},    /* Tr (2 am + 2 D)^-1 / V */
    {"3 Nf/4", 0, 0.75}, /* per colour */
    {"Nf", 0, 1},        /* per flavour */
};

size_t mass_law_variable(const FitRows *rows) {
    const Design *design = rows->design;
    const Grid *grid = design->grid;
    if (design->law_axis == MAX_CONDITIONS || !design->schema->has_volume)
        return design->variables;
    Axis masses = axis_empty(1);
    for (size_t s = 0; s < grid->sites; s++)
        axis_cover(&masses, &grid_site(grid, s)[grid->axis[design->law_axis]],
                   rows->site[s].used.count > 0);
    size_t v = masses.high > masses.low ? 0 : design->variables;
    while (v < design->variables &&
           strcmp(design->schema->observable[design->variable[v]].name, "pbp") != 0)
        v++;
    return v;
}

/* NaN if Nf is needed, but unknown or not the same throughout. */
static double factor_of(const Design *design, const Normalisation *normalisation) {
    size_t nf;
    if (normalisation->per_flavour == 0)
        return normalisation->constant;
    if (!schema_find_parameter(design->schema, "nf", &nf, &(Error){0}))
        return NAN;
    for (size_t a = 0; a < design->grid->axes; a++)
        if (design->grid->axis[a] == nf)
            return NAN;
    return normalisation->per_flavour * design->grid->at[nf];
}

static double scale_for(const MassLaw *law, double factor) {
    return 1 / (factor * law->entropy->rows->design->width[law->condensate->variable]);
}

/* The condensate's form at one factor, from its form at scale 1. Constants are not scaled. */
static void scale_form(const MassLaw *law, const Quadratic *unscaled, double factor,
                       Quadratic *form) {
    const size_t size = form->size, splines = law->entropy->surface.splines;
    const double scale = scale_for(law, factor);
    for (size_t i = 0; i < size; i++) {
        const double own = i % splines ? scale : 1, *from = unscaled->matrix + i * size;
        double *to = form->matrix + i * size;
        form->vector[i] = own * unscaled->vector[i];
        for (size_t j = 0; j <= i; j++)
            to[j] = own * scale * from[j];
        for (size_t j = 0; j <= i; j += splines)
            to[j] = own * from[j];
    }
}

/* Minus the log marginal likelihood of a factor, in the Laplace approximation, up to a constant.
 * It spoils the surface's posterior, which the next minimisation restores. */
static bool cost_of(MassLaw *law, const Quadratic *unscaled, double factor, Quadratic *work,
                    double *cost, Error *err) {
    Surface *surface = &law->entropy->surface;
    scale_form(law, unscaled, factor, work);
    quadratic_add(work, &law->entropy->likelihood);
    TRY(surface_factor(surface, work, err));
    cholesky_forward(surface->factor, surface->size, work->vector);
    *cost = (cholesky_log_determinant(surface->factor, surface->size) -
             kernels()->sums->dot(work->vector, work->vector, surface->size)) /
            2;
    return true;
}

static bool first_factor(MassLaw *law, const Quadratic *unscaled, Quadratic *work, Error *err) {
    double least = INFINITY, cost;
    for (int step = -5; step <= 7; step++) {
        TRY(cost_of(law, unscaled, exp2(step / 2.0), work, &cost, err));
        if (cost < least) {
            least = cost;
            law->factor = exp2(step / 2.0);
        }
    }
    return true;
}

/* Fits parabolas in ln c, each narrower than the last. */
static bool measure_factor(MassLaw *law, const Quadratic *unscaled, Quadratic *work, Error *err) {
    double reach = 0.1, relative_error = INFINITY;
    for (int pass = 0; pass < 2; pass++) {
        double cost[3];
        for (int i = 0; i < 3; i++)
            TRY(cost_of(law, unscaled, law->factor * exp((i - 1) * reach), work, &cost[i], err));
        const double curvature = (cost[0] - 2 * cost[1] + cost[2]) / square(reach),
                     slope = (cost[2] - cost[0]) / (2 * reach);
        relative_error = curvature > 0 ? 1 / sqrt(curvature) : INFINITY;
        law->factor *= exp(clamp(curvature > 0 ? -slope / curvature : -slope, -0.3, 0.3));
        reach = clamp(2 * relative_error, 0.01, 0.1);
    }
    law->measured = (Estimate){law->factor, law->factor * relative_error};
    return true;
}

static void confirm(MassLaw *law) {
    const double relative_error = law->measured.error / law->measured.value;
    double nearest = relative_error < LOOSEST_MEASUREMENT
                         ? fmax(CONFIRMING_PULL * relative_error, SMALLEST_DIFFERENCE)
                         : 0;
    for (const Normalisation *n = NORMALISATIONS; n < NORMALISATIONS + COUNT_OF(NORMALISATIONS);
         n++) {
        const double factor = factor_of(law->entropy->rows->design, n),
                     distance = fabs(log(factor / law->measured.value));
        if (distance < nearest) {
            nearest = distance;
            law->confirmed = n->name;
            law->factor = factor;
        }
    }
}

static bool fit_together(MassLaw *law, Error *err) {
    SCRATCH(scratch);
    Quadratic unscaled, form;
    TRY(conditional_mean_form(law->condensate, SURFACE_LAW_MEAN, scratch, &unscaled, err));
    TRY(quadratic_new(unscaled.size, scratch, &form, err));
    if (law->round == 0)
        TRY(first_factor(law, &unscaled, &form, err));
    if (law->round <= FREE_ROUNDS)
        TRY(measure_factor(law, &unscaled, &form, err));
    if (law->round == FREE_ROUNDS)
        confirm(law);
    scale_form(law, &unscaled, law->factor, &form);
    TRY(entropy_minimise(law->entropy, &form, err) &&
        entropy_adapt(law->entropy, &form, ADAPTATIONS, &(bool){0}, err));
    law->condensate->law = &law->entropy->surface;
    law->condensate->law_scale = scale_for(law, law->factor);
    /* Until the law is confirmed, its misses must not pass for noise. */
    return !law->confirmed || shape_fit_variance(law->condensate, err);
}

bool mass_law_open(MassLaw *law, EntropyFit *entropy, ConditionalFit *condensate, Arena *arena,
                   Error *err) {
    *law = (MassLaw){entropy, condensate, .factor = 1, .measured = {NAN, NAN}};
    const Surface *surface = &entropy->surface;
    TRY(surface_new(surface->design, surface->basis, surface->kind, surface->expected_strength,
                    arena, &law->lawless, err));
    surface_copy(&law->lawless, surface);
    return true;
}

bool mass_law_step(MassLaw *law, bool *finished, Error *err) {
    ConditionalFit *condensate = law->condensate;
    bool holds = fit_together(law, err);
    if (!holds && err->kind != ERROR_INVALID)
        return false;
    if (holds && law->round >= FREE_ROUNDS) {
        double misfit;
        TRY(conditional_misfit(condensate, &misfit, err));
        holds = law->confirmed && misfit < LARGEST_MISFIT;
    }
    *finished = !holds || ++law->round > FREE_ROUNDS + FIXED_ROUNDS;
    if (holds)
        return true;
    law->confirmed = NULL;
    condensate->law = NULL;
    surface_copy(&law->entropy->surface, &law->lawless);
    return entropy_minimise(law->entropy, NULL, err) && shape_fit_variance(condensate, err) &&
           conditional_fit_mean(condensate, err);
}
