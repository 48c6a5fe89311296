#include "core/density/microcanonical/conditional.h"

#define HIDDEN_MODE_WINDOW \
    3.0 /* times the lead's tau: white noise in a variable hides its slow mode */
#define LARGEST_SQUARE 100.0 /* keeps one wild row from throwing the variance's iteration */

static const double *values_of(const ConditionalFit *fit, const SiteRows *site) {
    return site->ensemble->column[fit->rows->design->variable[fit->variable]].values;
}

static double standardised(const ConditionalFit *fit, double value) {
    return (value - fit->rows->design->centre[fit->variable]) /
           fit->rows->design->width[fit->variable];
}

static void curve_of(const ConditionalFit *fit, Statistic which, const double *at, Curve *curve) {
    const bool by_law = which == MEAN && fit->law;
    Context context;
    design_context(fit->rows->design, by_law ? SURFACE_LAW_MEAN : fit->surface[which].kind, at,
                   &context);
    for (size_t c = 0; by_law && c < context.count; c++)
        context.shape[c] *= fit->law_scale;
    surface_curve(by_law ? fit->law : &fit->surface[which], &context, curve);
}

static size_t longest_site(const FitRows *rows) {
    size_t longest = 0;
    for (size_t s = 0; s < rows->design->grid->sites; s++)
        longest = max_size(longest, rows->site[s].ensemble->streams.rows);
    return longest;
}

/* Every row's inverse standard deviation. */
static void sharpness_of(const ConditionalFit *fit, const SiteRows *site, double *out) {
    const size_t rows = site->ensemble->streams.rows;
    Curve log_variance;
    curve_of(fit, VARIANCE, site->ensemble->at, &log_variance);
    for (size_t i = 0; i < rows; i++)
        out[i] = -0.5 * curve_at(&log_variance, site_position(site, i));
    kernels()->sums->tilt(out, out, out, 0,
                          0.5 * log(design_volume(fit->rows->design, site->ensemble->at)), rows);
}

void conditional_residuals(const ConditionalFit *fit, const SiteRows *site, double *residuals) {
    const double *values = values_of(fit, site);
    Curve mean;
    curve_of(fit, MEAN, site->ensemble->at, &mean);
    sharpness_of(fit, site, residuals);
    for (size_t i = 0; i < site->ensemble->streams.rows; i++)
        residuals[i] *= standardised(fit, values[i]) - curve_at(&mean, site_position(site, i));
}

static void add_family(const ConditionalFit *fit, SurfaceKind kind, size_t family,
                       const SplineSums *sums, Quadratic *form) {
    const Design *design = fit->rows->design;
    Context context;
    design_context(design, kind, grid_family_site(design->grid, family), &context);
    quadratic_add_family(form, fit->surface[kind == SURFACE_SHAPE ? VARIANCE : MEAN].basis,
                         &context, sums);
}

bool conditional_mean_form(const ConditionalFit *fit, SurfaceKind kind, Arena *arena,
                           Quadratic *form, Error *err) {
    SCRATCH(scratch);
    const Design *design = fit->rows->design;
    double *sharpness = NEW(scratch, double, longest_site(fit->rows));
    TRY(quadratic_new(fit->surface[MEAN].size, arena, form, err));
    for (size_t f = 0; f < design->grid->families; f++) {
        SplineSums sums = {0};
        for (const SiteRows *site = family_begin(fit->rows, f);
             site < family_end(fit->rows, f) && site->used.count; site++) {
            const double *values = values_of(fit, site), per_row = 1 / (2 * fit->tau[f]);
            sharpness_of(fit, site, sharpness);
            for (const uint32_t *row = site->used.rows; row < site->used.rows + site->used.count;
                 row++) {
                const SplineValues at = knots_values(&design->knots, site_position(site, *row));
                spline_sums_add(&sums, &at, per_row * square(sharpness[*row]),
                                standardised(fit, values[*row]));
            }
        }
        add_family(fit, kind, f, &sums, form);
    }
    return true;
}

bool conditional_fit_mean(ConditionalFit *fit, Error *err) {
    SCRATCH(scratch);
    Quadratic form;
    return conditional_mean_form(fit, SURFACE_MEAN, scratch, &form, err) &&
           surface_solve(&fit->surface[MEAN], &form, 5, err);
}

/* Hermite polynomials: their means are the variance less one, the skewness and the excess kurtosis,
 * unmoved to first order by errors in the lower moments. */
static double hermite(Statistic which, double z) {
    return which == VARIANCE   ? fmin(z * z, LARGEST_SQUARE) - 1
           : which == SKEWNESS ? z * (z * z - 3)
                               : z * z * (z * z - 6) + 3;
}

static void scale_sums(SplineSums *sums, double factor) {
    for (size_t a = 0; a < MAX_SPLINES; a++) {
        sums->vector[a] *= factor;
        for (size_t b = 0; b < MAX_SPLINES; b++)
            sums->matrix[a][b] *= factor;
    }
}

/* Regresses a Hermite polynomial of the residuals; for the variance, as a correction to its log. */
static bool regress(ConditionalFit *fit, Statistic which, size_t adaptations, double *residuals,
                    Error *err) {
    static const double gaussian_variance[STATISTICS] = {1, 2, 6, 24};
    SCRATCH(scratch);
    const Design *design = fit->rows->design;
    Surface *surface = &fit->surface[which];
    Quadratic form;
    TRY(quadratic_new(surface->size, scratch, &form, err));
    for (size_t f = 0; f < design->grid->families; f++) {
        SplineSums sums = {0};
        double count = 0, total = 0, total_square = 0;
        for (const SiteRows *site = family_begin(fit->rows, f);
             site < family_end(fit->rows, f) && site->used.count; site++) {
            conditional_residuals(fit, site, residuals);
            for (const uint32_t *row = site->used.rows; row < site->used.rows + site->used.count;
                 row++) {
                const SplineValues at =
                    knots_values(&design->shape_knots, site_position(site, *row));
                const double target = hermite(which, residuals[*row]);
                spline_sums_add(&sums, &at, 1, target);
                total += target;
                total_square += square(target);
            }
            count += (double)site->used.count;
        }
        const double scatter =
            fmax(total_square / count - square(total / count), gaussian_variance[which] / 2);
        scale_sums(&sums, 1 / (2 * fit->tau[f] * scatter));
        add_family(fit, SURFACE_SHAPE, f, &sums, &form);
    }
    if (which == VARIANCE)
        quadratic_apply(&form, surface->weights, form.vector);
    return surface_solve(surface, &form, adaptations, err);
}

/* Also moves the variance to the residuals' overall size, which the regression nears only slowly.
 */
static bool measure_residuals(ConditionalFit *fit, double *residuals, Error *err) {
    const Grid *grid = fit->rows->design->grid;
    double log_size = 0, sites = 0;
    for (size_t f = 0; f < grid->families; f++) {
        double tau = 0;
        for (const SiteRows *site = family_begin(fit->rows, f);
             site < family_end(fit->rows, f) && site->used.count; site++, sites++) {
            Autocorrelation gamma;
            conditional_residuals(fit, site, residuals);
            TRY(autocorrelation(residuals, &site->ensemble->streams,
                                (size_t)(HIDDEN_MODE_WINDOW * fit->lead_tau[f]), &gamma, err));
            tau +=
                effective_tau(&gamma, site->ensemble->streams.rows) / (double)grid->family[f].count;
            log_size += log(gamma.variance + square(gamma.mean));
        }
        fit->tau[f] = fmax(tau, 0.5);
    }
    fit->surface[VARIANCE].weights[0] += log_size / sites;
    return true;
}

bool conditional_fit_variance(ConditionalFit *fit, Error *err) {
    SCRATCH(scratch);
    double *residuals = NEW(scratch, double, longest_site(fit->rows));
    TRY(measure_residuals(fit, residuals, err));
    return regress(fit, VARIANCE, 2, residuals, err) && regress(fit, VARIANCE, 2, residuals, err);
}

bool conditional_fit_shape(ConditionalFit *fit, Error *err) {
    SCRATCH(scratch);
    double *residuals = NEW(scratch, double, longest_site(fit->rows));
    return regress(fit, VARIANCE, 0, residuals, err) && regress(fit, SKEWNESS, 8, residuals, err) &&
           regress(fit, KURTOSIS, 8, residuals, err);
}

bool conditional_misfit(const ConditionalFit *fit, double *misfit, Error *err) {
    SCRATCH(scratch);
    double *residuals = NEW(scratch, double, longest_site(fit->rows)), sites = *misfit = 0;
    for (size_t f = 0; f < fit->rows->design->grid->families; f++)
        for (const SiteRows *site = family_begin(fit->rows, f);
             site < family_end(fit->rows, f) && site->used.count; site++, sites++) {
            MomentSums sums = {0};
            conditional_residuals(fit, site, residuals);
            moments_add(&sums, residuals, NULL, NULL, site->ensemble->streams.rows);
            *misfit +=
                fmin(square(sums.mean) * sums.weight / (2 * fit->tau[f]), LARGEST_SQUARED_PULL);
        }
    *misfit /= sites;
    return true;
}

bool conditional_open(ConditionalFit *fit, const FitRows *rows, size_t variable,
                      const SmoothBasis *basis, const SmoothBasis *shape_basis,
                      const double *lead_tau, Arena *arena, Error *err) {
    static const double log_precision[STATISTICS][CLASSES] = {
        {0, 0, 0, 0}, {-3, -1, -1, -1}, {2, 2, 2, 2}, {2, 2, 2, 2}};
    const Design *design = rows->design;
    *fit = (ConditionalFit){rows, variable, .lead_tau = lead_tau,
                            .tau = NEW(arena, double, design->grid->families)};
    for (size_t f = 0; f < design->grid->families; f++)
        fit->tau[f] = 0.5;
    for (Statistic s = MEAN; s < STATISTICS; s++)
        TRY(surface_new(design, s == MEAN ? basis : shape_basis,
                        s == MEAN ? SURFACE_MEAN : SURFACE_SHAPE, log_precision[s], arena,
                        &fit->surface[s], err));
    fit->surface[VARIANCE].weights[0] = -2;
    return true;
}
