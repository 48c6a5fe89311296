#include "core/density/microcanonical/shape.h"

enum { BINS_PER_INTERVAL = 8, MOST_VARIANCE_STEPS = 40, ADAPTATIONS = 8 };
#define SETTLED_LOG_VARIANCE 0.003
#define STABLE_RATIO 1.8 /* Fisher scoring overshoots where a variance is twice the fitted one */

/* The rows of one family in a range of P too narrow for the splines to resolve. */
typedef struct {
    double rows, position;
    double sum[CONDITIONAL_SURFACES], sum_square[CONDITIONAL_SURFACES];
    double first_log_variance, log_variance; /* when the rows were gathered, and now */
} Bin;

typedef struct {
    ConditionalFit *fit;
    const Design *design;
    size_t per_family;
    Bin *bins;
    Quadratic form;
} Binned;

static Bin *family_bins(const Binned *binned, size_t family) {
    return binned->bins + family * binned->per_family;
}

static void add_target(Bin *bin, size_t surface, double target) {
    bin->sum[surface] += target;
    bin->sum_square[surface] += square(target);
}

/* The skewness and kurtosis are means of Hermite polynomials, which errors in the lower moments
 * leave unmoved to first order. */
static void gather_site(const Binned *binned, const SiteRows *site, size_t surfaces, Bin *bins,
                        double *residuals, double *sharpness) {
    const ConditionalFit *fit = binned->fit;
    const Design *design = binned->design;
    const Series *series = &site->ensemble->column[design->variable[fit->variable]];
    const double per_bin = (double)binned->per_family / (design->knots.high - design->knots.low);
    conditional_residuals(fit, site, residuals);
    if (surfaces > STATISTICS)
        conditional_sharpness(fit, site, sharpness);
    for (const uint32_t *row = site->used.rows; row < site->used.rows + site->used.count; row++) {
        const double p = site_position(site, *row), z = residuals[*row];
        Bin *bin = &bins[(size_t)clamp((p - design->knots.low) * per_bin, 0,
                                       (double)binned->per_family - 1)];
        bin->rows++;
        bin->position += p;
        add_target(bin, VARIANCE, z * z);
        add_target(bin, SKEWNESS, z * (z * z - 3));
        add_target(bin, KURTOSIS, z * z * (z * z - 6) + 3);
        if (surfaces <= STATISTICS)
            continue;
        const double unit = sharpness[*row] / design->width[fit->variable],
                     second = series->spread[0][*row] * square(unit),
                     third = series->spread[1][*row] * square(unit) * unit,
                     fourth = series->spread[2][*row] * square(square(unit));
        add_target(bin, NOISE_SURFACE, second);
        add_target(bin, NOISE_SURFACE + 1, 3 * z * second + third);
        add_target(bin, NOISE_SURFACE + 2, z * (6 * z * second + 4 * third) + fourth);
    }
}

/* Returns the rms change of the rows' log variance. */
static double read_variance(const Binned *binned) {
    double change = 0, rows = 0;
    for (size_t f = 0; f < binned->design->grid->families; f++) {
        Context context;
        Curve curve;
        design_context(binned->design, SURFACE_SHAPE, grid_family_site(binned->design->grid, f),
                       &context);
        surface_curve(&binned->fit->surface[VARIANCE], &context, &curve);
        for (Bin *bin = family_bins(binned, f); bin < family_bins(binned, f + 1); bin++) {
            const double now = curve_at(&curve, bin->position);
            change += bin->rows * square(now - bin->log_variance);
            rows += bin->rows;
            bin->log_variance = now;
        }
    }
    return sqrt(change / rows);
}

static bool gather(ConditionalFit *fit, size_t surfaces, Arena *arena, Binned *binned, Error *err) {
    SCRATCH(scratch);
    const Design *design = fit->rows->design;
    const size_t families = design->grid->families, longest = longest_site(fit->rows);
    *binned = (Binned){fit, design, BINS_PER_INTERVAL * design->shape_knots.intervals};
    binned->bins = NEW(arena, Bin, (families * binned->per_family));
    double *residuals = NEW(scratch, double, longest), *sharpness = NEW(scratch, double, longest);
    for (size_t f = 0; f < families; f++)
        for (const SiteRows *site = family_begin(fit->rows, f);
             site < family_end(fit->rows, f) && site->used.count; site++)
            gather_site(binned, site, surfaces, family_bins(binned, f), residuals, sharpness);
    for (Bin *bin = binned->bins; bin < family_bins(binned, families); bin++)
        bin->position /= fmax(bin->rows, 1);
    read_variance(binned);
    for (Bin *bin = binned->bins; bin < family_bins(binned, families); bin++)
        bin->first_log_variance = bin->log_variance;
    return quadratic_new(fit->surface[VARIANCE].size, arena, &binned->form, err);
}

/* The variance of a surface's target among a family's rows; NaN if it has none. */
static double scatter_of(const Binned *binned, size_t family, size_t surface) {
    static const double least[CONDITIONAL_SURFACES] = {0, 1, 3, 12, 1e-12, 1e-12, 1e-12};
    double rows = 0, sum = 0, sum_square = 0;
    for (const Bin *bin = family_bins(binned, family); bin < family_bins(binned, family + 1);
         bin++) {
        const double scale =
            surface == VARIANCE ? exp(bin->first_log_variance - bin->log_variance) : 1;
        rows += bin->rows;
        sum += scale * bin->sum[surface];
        sum_square += square(scale) * bin->sum_square[surface];
    }
    const double scatter = sum_square / rows - square(sum / rows);
    return rows > 0
               ? fmax(surface == VARIANCE ? scatter / square(sum / rows) : scatter, least[surface])
               : NAN;
}

/* A weighted regression on the bins' means; for the variance, one step of Fisher scoring. */
static bool regress(Binned *binned, size_t surface, size_t adaptations, Error *err) {
    ConditionalFit *fit = binned->fit;
    quadratic_clear(&binned->form);
    for (size_t f = 0; f < binned->design->grid->families; f++) {
        SplineSums sums = {0};
        const double per_row = 1 / (2 * fit->tau[f] * scatter_of(binned, f, surface));
        for (const Bin *bin = family_bins(binned, f); bin < family_bins(binned, f + 1); bin++) {
            if (bin->rows == 0)
                continue;
            double target = bin->sum[surface] / bin->rows, damping = 1;
            if (surface == VARIANCE) {
                const double ratio = target * exp(bin->first_log_variance - bin->log_variance);
                damping = fmax(1, ratio / STABLE_RATIO);
                target = bin->log_variance + (ratio - 1) / damping;
            }
            const SplineValues at = knots_values(&binned->design->shape_knots, bin->position);
            spline_sums_add(&sums, &at, per_row * bin->rows * damping, target);
        }
        conditional_add_family(fit, SURFACE_SHAPE, f, &sums, &binned->form);
    }
    return surface_solve(&fit->surface[surface], &binned->form, adaptations, err);
}

bool shape_fit_variance(ConditionalFit *fit, Error *err) {
    SCRATCH(scratch);
    Binned binned;
    TRY(conditional_measure_residuals(fit, err) && gather(fit, STATISTICS, scratch, &binned, err));
    for (size_t step = 0; step < MOST_VARIANCE_STEPS; step++) {
        TRY(regress(&binned, VARIANCE, step < ADAPTATIONS, err));
        if (read_variance(&binned) < SETTLED_LOG_VARIANCE && step > 1)
            break;
    }
    return true;
}

/* A prior made for near-Gaussian residuals would erase heavy tails, so it follows the scatter. */
static void scale_prior(const Binned *binned, size_t surface) {
    static const double typical[CONDITIONAL_SURFACES] = {1, 2, 6, 24, 1e-3, 0.1, 0.1};
    double total = 0, families = 0;
    for (size_t f = 0; f < binned->design->grid->families; f++) {
        const double scatter = scatter_of(binned, f, surface);
        total += isnan(scatter) ? 0 : scatter;
        families += !isnan(scatter);
    }
    surface_widen_prior(&binned->fit->surface[surface], total / families / typical[surface]);
}

bool shape_fit_all(ConditionalFit *fit, Error *err) {
    SCRATCH(scratch);
    const size_t surfaces = design_surfaces(fit->rows->design, fit->variable);
    Binned binned;
    TRY(shape_fit_variance(fit, err) && gather(fit, surfaces, scratch, &binned, err));
    for (size_t surface = SKEWNESS; surface < surfaces; surface++) {
        scale_prior(&binned, surface);
        TRY(regress(&binned, surface, ADAPTATIONS, err));
    }
    return true;
}
