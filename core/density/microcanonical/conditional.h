/* The moments of one variable given P: weighted regressions for its mean, its log variance, its
 * skewness and its excess kurtosis, and for what the noise of its estimates adds to them. The
 * variable is standardised, and its variance is taken per site, so that the surfaces are of order
 * one. */
#pragma once

#include "core/density/microcanonical/rows.h"
#include "core/density/microcanonical/surface.h"

typedef struct {
    const FitRows *rows;
    size_t variable;
    Surface surface[CONDITIONAL_SURFACES];
    /* Under the mass law the mean is not surface[MEAN], but `law`'s derivative times `law_scale`.
     */
    const Surface *law;
    double law_scale;
    const double *lead_tau; /* per family */
    double *tau;            /* of the residuals, per family */
} ConditionalFit;

bool conditional_open(ConditionalFit *fit, const FitRows *rows, size_t variable,
                      const SmoothBasis *basis, const SmoothBasis *shape_basis,
                      const double *lead_tau, Arena *arena, Error *err) MUST_CHECK;

/* The least-squares form of the mean at the present variance, for a surface of the given kind. */
bool conditional_mean_form(const ConditionalFit *fit, SurfaceKind kind, Arena *arena,
                           Quadratic *form, Error *err) MUST_CHECK;

/* The mean and the variance (shape.h) depend on each other, so they are fitted in turn. */
bool conditional_fit_mean(ConditionalFit *fit, Error *err) MUST_CHECK;

/* Every row's inverse standard deviation, for the standardised variable. */
void conditional_sharpness(const ConditionalFit *fit, const SiteRows *site, double *out);

/* Every row's distance from the mean, in standard deviations. */
void conditional_residuals(const ConditionalFit *fit, const SiteRows *site, double *residuals);

/* Sets `tau`, and moves the variance to the residuals' overall size. */
bool conditional_measure_residuals(ConditionalFit *fit, Error *err) MUST_CHECK;

void conditional_add_family(const ConditionalFit *fit, SurfaceKind kind, size_t family,
                            const SplineSums *sums, Quadratic *form);

/* The mean squared pull of the ensembles' mean residuals. */
bool conditional_misfit(const ConditionalFit *fit, double *misfit, Error *err) MUST_CHECK;
