#include "core/transition/measure.h"

#include <string.h>

#include "core/density/estimate.h"

const char *const definition_names[] = {"skewness", "susceptibility", "equal-weight", NULL};

enum { MOST_SECANT_STEPS = 5 };
enum { FEWER_REPLICAS = 20 }; /* for what is not carried further */
#define NEARLY_BALANCED 0.12
#define DERIVATIVE_STEP 0.02 /* widths */

void transition_codec(Codec *codec, Transition *transition) {
    codec_block(codec, transition->at, sizeof transition->at);
    codec_flag(codec, &transition->extrapolated);
    codec_flag(codec, &transition->bridged);
    codec_real(codec, &transition->width);
    for (size_t q = 0; q < QUANTITIES; q++)
        carried_codec(codec, &transition->quantity[q]);
}

typedef struct {
    const Measurement *measurement;
    size_t fit;
    Definition definition;
} Criterion;

static bool evaluate(void *context, double coupling, double *value, Error *err) {
    const Criterion *criterion = context;
    Ray *ray = criterion->measurement->ray;
    const Basin *basin = &criterion->measurement->basin;
    FitMoments before, after;
    if (criterion->definition == BY_EQUAL_WEIGHT) {
        TwoPeaks peaks;
        TRY(two_peaks_measure(ray, criterion->fit, coupling, &peaks, err));
        *value = basin->direction * peaks.balance;
    } else if (criterion->definition == BY_SKEWNESS) {
        TRY(ray_moments(ray, criterion->fit, coupling, &before, err));
        *value = -basin->direction * before.statistic[SKEWNESS];
    } else {
        const double step = DERIVATIVE_STEP * basin->width;
        TRY(ray_moments(ray, criterion->fit, coupling - step, &before, err) &&
            ray_moments(ray, criterion->fit, coupling + step, &after, err));
        *value = log(before.statistic[VARIANCE] / after.statistic[VARIANCE]);
    }
    return true;
}

/* Other fits may look a little further than the central one, which must stay in the support. */
static bool solve(const Measurement *measurement, size_t fit, Definition definition, double start,
                  double *coupling, Error *err) {
    const Basin *basin = &measurement->basin;
    const double margin = fit ? 2 * basin->width : 0;
    Criterion criterion = {measurement, fit, definition};
    return crossing_find(&(Crossing){evaluate, &criterion, start, 0.1 * basin->width,
                                     basin->low - margin, basin->high + margin},
                         coupling, err);
}

static bool solve_central(Measurement *measurement, Definition definition, Error *err) {
    Carried *quantity = measurement->result->quantity;
    const double known = quantity[measurement->definition].value[0];
    if (definition == BY_SUSCEPTIBILITY && !measurement->basin.has_peak)
        return true;
    return solve(measurement, 0, definition, isnan(known) ? measurement->basin.centre : known,
                 quantity[definition].value, err);
}

static bool place(Measurement *measurement, double coupling, Location *location, Error *err) {
    Ray *ray = measurement->ray;
    const Model *model = ray->probe->model;
    static const char *const missing[] = {"the skewness does not pass through zero",
                                          "the susceptibility has no peak",
                                          "there are no two peaks of equal weight"};
    if (isnan(coupling))
        return FAIL(
            ERROR_UNSUPPORTED, "at %s %s; another `definition` may find the transition",
            schema_describe(&model->schema, ray->location.at, ray->location.part->grid.scan).text,
            missing[measurement->definition]);
    TRY(model_locate(model, ray_at(ray, coupling), ray->location.may_extrapolate, location, err) &&
        estimate_check_evidence(ray->probe, location, err));
    memcpy(measurement->result->at, location->at, sizeof location->at);
    measurement->result->extrapolated = location->extrapolated;
    measurement->result->bridged = location->bridged;
    measurement->result->width = measurement->basin.width;
    return true;
}

static void plan_fits(const Measurement *measurement, const Location *location) {
    const ModelPart *part = location->part;
    const double fewer = replica_weight(min_size(part->resampled, FEWER_REPLICAS));
    for (size_t q = 0; q < QUANTITIES; q++) {
        Carried *carried = &measurement->result->quantity[q];
        const bool in_full = q == measurement->definition || (q >= AT_MEAN && q <= AT_KURTOSIS);
        for (size_t fit = 1, replicas = 0; fit < part->fits && !isnan(carried->value[0]); fit++)
            carried->weight[fit] = in_full || part->fit[fit].plan.role != FIT_RESAMPLED
                                       ? location_fit_weight(location, &part->fit[fit])
                                   : replicas++ < FEWER_REPLICAS ? fewer
                                                                 : 0;
    }
}

static bool record_moments(const Measurement *measurement, size_t fit, FitMoments *moments,
                           Error *err) {
    Carried *quantity = measurement->result->quantity;
    const double coupling = quantity[measurement->definition].value[fit];
    if (isnan(coupling))
        return true;
    TRY(ray_moments(measurement->ray, fit, coupling, moments, err));
    quantity[AT_MEAN].value[fit] = moments->statistic[MEAN];
    quantity[AT_VARIANCE].value[fit] = moments->statistic[VARIANCE];
    quantity[AT_KURTOSIS].value[fit] = moments->statistic[KURTOSIS];
    return true;
}

/* Every fit's peaks are taken at the central fit's coupling, on which the gap and the depth hardly
 * depend; the histograms then share most of their work. */
static bool record_peaks(const Measurement *measurement, size_t fit, double *balance, Error *err) {
    Carried *quantity = measurement->result->quantity;
    TwoPeaks peaks;
    TRY(two_peaks_measure(measurement->ray, fit, quantity[measurement->definition].value[0], &peaks,
                          err));
    quantity[AT_GAP].value[fit] = peaks.gap;
    quantity[AT_DEPTH].value[fit] = peaks.depth;
    *balance = peaks.balance;
    return true;
}

/* The balance is nearly linear in the coupling, with a slope of about 2 per width, so a few secant
 * steps find its zero. */
static bool measure_balance(Measurement *measurement, double coupling, Error *err) {
    const Basin *basin = &measurement->basin;
    TRY(record_peaks(measurement, 0, &measurement->balance, err));
    double balance = measurement->balance, slope = 2 * basin->direction / basin->width;
    for (int i = 0;
         i < MOST_SECANT_STEPS && (i == 0 ? !isnan(balance) : fabs(balance) > NEARLY_BALANCED);
         i++) {
        const double step =
            copysign(fmax(fabs(balance / slope), 0.05 * basin->width), -balance / slope);
        TwoPeaks moved;
        TRY(two_peaks_measure(measurement->ray, 0, coupling += step, &moved, err));
        slope = (moved.balance - balance) / step;
        balance = moved.balance;
    }
    measurement->balance_slope = slope;
    if (measurement->definition != BY_EQUAL_WEIGHT && fabs(balance) <= NEARLY_BALANCED)
        measurement->result->quantity[BY_EQUAL_WEIGHT].value[0] = coupling - balance / slope;
    return true;
}

bool measure_central(Measurement *measurement, Arena *arena, Error *err) {
    Carried *quantity = measurement->result->quantity;
    for (size_t q = 0; q < QUANTITIES; q++)
        TRY(carried_new(measurement->ray->location.part->fits, arena, &quantity[q], err));
    Location location;
    FitMoments moments = {0};
    TRY(solve_central(measurement, measurement->definition, err));
    const double coupling = quantity[measurement->definition].value[0];
    TRY(place(measurement, coupling, &location, err) &&
        record_moments(measurement, 0, &moments, err));
    for (Definition d = 0; d < BY_EQUAL_WEIGHT && measurement->thorough; d++)
        TRY(d == measurement->definition || solve_central(measurement, d, err));
    if (measurement->thorough || measurement->definition == BY_EQUAL_WEIGHT)
        TRY(measure_balance(measurement, coupling, err));
    plan_fits(measurement, &location);

    const double spread = sqrt(moments.statistic[VARIANCE]),
                 in_widths = fmax(moments.misfit[MEAN] / spread, moments.misfit[SKEWNESS] / 2);
    for (Definition d = 0; d < DEFINITIONS; d++)
        quantity[d].misfit = in_widths * measurement->basin.width;
    quantity[AT_MEAN].misfit = moments.misfit[MEAN];
    quantity[AT_VARIANCE].misfit = moments.misfit[VARIANCE];
    quantity[AT_KURTOSIS].misfit = moments.misfit[KURTOSIS];
    const double blur = location.part->evidence.misfit[measurement->ray->column].density;
    quantity[AT_GAP].misfit = blur * spread;
    quantity[AT_DEPTH].misfit = blur * misfit_density_unit(quantity[AT_DEPTH].value[0], 1);
    return true;
}

bool measure_fit(const Measurement *measurement, size_t fit, Error *err) {
    Carried *quantity = measurement->result->quantity, *equal = &quantity[BY_EQUAL_WEIGHT];
    for (Definition d = 0; d < BY_EQUAL_WEIGHT; d++)
        if (quantity[d].weight[fit] > 0)
            TRY(solve(measurement, fit, d, quantity[d].value[0], &quantity[d].value[fit], err));
    if (equal->weight[fit] > 0 || quantity[AT_GAP].weight[fit] > 0) {
        double balance;
        TRY(record_peaks(measurement, fit, &balance, err));
        equal->value[fit] =
            equal->value[0] - (balance - measurement->balance) / measurement->balance_slope;
    }
    return record_moments(measurement, fit, &(FitMoments){0}, err);
}
