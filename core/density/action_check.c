#include "core/density/action_check.h"

enum { BINS = 128 };
#define FEWEST_SHARED_ROWS 8.0
#define MISMATCH_PULL 5.0
#define SMALLEST_MISMATCH 0.02
#define LOOSEST_CHECK 0.25
#define PHASE_VALLEY 0.3

typedef struct {
    Axis axis;
    double count[2][BINS];
    double rows_per_sample;
} PairHistogram;

static void fill(const Schema *schema, const Ensemble *pair, PairHistogram *histogram) {
    *histogram = (PairHistogram){axis_empty(BINS)};
    for (size_t side = 0; side < 2; side++)
        axis_cover(&histogram->axis, ensemble_lead(schema, &pair[side]), pair[side].streams.rows);
    for (size_t side = 0; side < 2; side++) {
        const double *lead = ensemble_lead(schema, &pair[side]);
        histogram_add(&(Binning){1, {histogram->axis}}, &lead, NULL, pair[side].streams.rows,
                      histogram->count[side]);
    }
    histogram->rows_per_sample = pair[0].tau + pair[1].tau;
}

/* Logistic regression of which ensemble a row belongs to, over bins [first, end). The slope is per
 * bin. Returns its inverse variance, or 0 if the histograms share too little there. */
static double fit_slope(const PairHistogram *histogram, size_t first, size_t end, double *slope) {
    double intercept = 0, shared = 0, centre = 0, information = 0;
    for (size_t b = first; b < end; b++) {
        const double both = fmin(histogram->count[0][b], histogram->count[1][b]);
        shared += both;
        centre += both * (double)b;
    }
    *slope = 0;
    for (int iteration = 0; shared >= FEWEST_SHARED_ROWS && iteration < 100; iteration++) {
        double residual[2] = {0}, curvature[3] = {0};
        for (size_t b = first; b < end; b++) {
            const double x = (double)b - centre / shared,
                         rows = histogram->count[0][b] + histogram->count[1][b];
            const double p = 1 / (1 + exp(-intercept - *slope * x));
            const double miss = histogram->count[1][b] - rows * p, weight = rows * p * (1 - p);
            residual[0] += miss;
            residual[1] += miss * x;
            curvature[0] += weight;
            curvature[1] += weight * x;
            curvature[2] += weight * x * x;
        }
        information = curvature[2] - square(curvature[1]) / curvature[0];
        const double step = (residual[1] - residual[0] * curvature[1] / curvature[0]) / information;
        intercept += clamp((residual[0] - curvature[1] * step) / curvature[0], -2, 2);
        *slope += step;
        if (square(step) * information < 1e-8)
            return information / histogram->rows_per_sample;
    }
    return 0;
}

/* Chains that tunnel rarely get the phases' weights wrong, so each phase is fitted on its own. */
static void measure_pair(const Batch *batch, const Ensemble *pair, MomentSums *factors,
                         size_t *slopes) {
    const Schema *schema = batch->schema;
    PairHistogram histogram;
    fill(schema, pair, &histogram);
    size_t edge[3] = {0, BINS, BINS};
    for (size_t side = 0; side < 2; side++) {
        const Peaks peaks = histogram_peaks(&histogram.axis, histogram.count[side], 0.02, true);
        if (peaks.two && peaks.depth < PHASE_VALLEY)
            edge[1] = (size_t)((peaks.valley - histogram.axis.low) / axis_width(&histogram.axis));
    }
    const double declared = (pair[1].at[schema->coupling] - pair[0].at[schema->coupling]) *
                            schema_tilt(schema, pair->at) * axis_width(&histogram.axis);
    for (size_t phase = 0; phase < 2; phase++) {
        double slope;
        const double weight =
            fit_slope(&histogram, edge[phase], edge[phase + 1], &slope) * square(declared);
        moments_add(factors, &(double){slope / declared}, &weight, NULL, 1);
        *slopes += weight > 0;
    }
}

bool action_check(const Batch *batch, ActionCheck *check, Error *err) {
    MomentSums factors = {0};
    size_t slopes = 0;
    *check = (ActionCheck){.factor = {NAN, NAN}};
    for (const Family *f = batch->grid.family; f < batch->grid.family + batch->grid.families; f++)
        for (size_t e = f->first; e + 1 < f->first + f->count; e++) {
            const size_t before = slopes;
            measure_pair(batch, &batch->ensembles[e], &factors, &slopes);
            check->pairs += slopes > before;
        }
    if (!slopes)
        return true;
    const double scatter = slopes > 1 ? factors.central[0] / (double)(slopes - 1) : 1;
    const Estimate factor = check->factor =
        (Estimate){factors.mean, sqrt(fmax(scatter, 1) / factors.weight)};
    check->checked = factor.error < LOOSEST_CHECK;
    if (fabs(factor.value - 1) < fmax(MISMATCH_PULL * factor.error, SMALLEST_MISMATCH))
        return true;
    return FAIL(ERROR_INVALID,
                "the declared action does not match the data: the measured factor is %.3g +- %.2g "
                "instead of 1, so the declared action is %.3g times the true one; check the "
                "columns' normalisation, the sign, the volume and per_site",
                factor.value, factor.error, 1 / factor.value);
}
