#include "core/transition/kurtosis.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort.h>
#include <stdlib.h>

#include "core/transition/bounds.h"

static const double WINDOW_SHARES[] = {0.3, 0.4, 0.5, 0.62, 0.75, 0.88, 1}; /* of the points */
enum { MOST_DROPPED_SIZES = 3, RECENTRINGS = 2, SHAPES = HIGHEST_ORDER * CORRECTION_FORMS };
#define NEGLIGIBLE_WEIGHT 0.003
#define LARGEST_CORRECTION 0.3 /* on the largest lattice; beyond it, that is no correction */
#define LEAST_CHANCE 0.005
#define USUAL_CORRECTION 0.07
#define DISTINCT_KURTOSIS 0.2
#define DECISIVE_CRITERION 10.0

/* Where the largest lattice's kurtosis is nearest the critical value. */
static double first_guess(const ScalingData *data) {
    double nearest = INFINITY, mass = NAN;
    for (const ScalingPoint *p = data->point; p < data->point + data->count; p++) {
        const double distance =
            fabs(p->kurtosis.value - data->universality.kurtosis) * data->largest_size / p->size;
        mass = distance < nearest && p->size > data->point->size ? p->mass : mass;
        nearest = p->mass == mass ? fmin(nearest, distance) : nearest;
    }
    return mass;
}

static bool is_sound(const ScalingFit *fit) {
    return fabs(fit->mass.value - fit->centre) < fit->reach &&
           fabs(fit->correction.value) < LARGEST_CORRECTION;
}

static int by_falling_weight(const void *left, const void *right) {
    const double a = ((const ScalingFit *)left)->weight, b = ((const ScalingFit *)right)->weight;
    return (a < b) - (a > b);
}

/* Akaike's weights, where leaving a point out costs what a well fitted one would add. */
static void weigh(KurtosisAnalysis *analysis) {
    double best = INFINITY, total = 0;
    ScalingFit *fits = analysis->fits;
    for (size_t f = 0; f < analysis->count; f++) {
        fits[f].weight =
            fits[f].chi_square + 2 * (double)scaling_parameters(&fits[f]) - fits[f].points;
        best = fmin(best, fits[f].weight);
    }
    analysis->criterion = best;
    for (size_t f = 0; f < analysis->count; f++)
        fits[f].weight = exp((best - fits[f].weight) / 2);
    qsort(fits, analysis->count, sizeof *fits, by_falling_weight);
    while (analysis->count && fits[analysis->count - 1].weight < NEGLIGIBLE_WEIGHT)
        analysis->count--;
    for (size_t f = 0; f < analysis->count; f++)
        total += fits[f].weight;
    for (size_t f = 0; f < analysis->count; f++)
        fits[f].weight /= total;
}

static bool fit_windows(KurtosisAnalysis *analysis, size_t only_order, double centre,
                        double smallest_size, Error *err) {
    SCRATCH(scratch);
    const ScalingData *data = &analysis->data;
    double *distance = NEW(scratch, double, data->count), last_reach = 0;
    size_t count = 0;
    for (const ScalingPoint *p = data->point; p < data->point + data->count; p++)
        if (p->size >= smallest_size)
            distance[count++] = fabs(scaling_variable(data, centre, p->mass, p->size));
    gsl_sort(distance, 1, count);
    for (size_t w = 0; w < COUNT_OF(WINDOW_SHARES); w++) {
        const double reach = distance[(size_t)ceil(WINDOW_SHARES[w] * (double)count) - 1];
        for (size_t i = 0; i < SHAPES && reach > last_reach; i++) {
            const size_t order = 1 + i / CORRECTION_FORMS;
            ScalingFit *fit = &analysis->fits[analysis->count];
            *fit =
                (ScalingFit){order, i % CORRECTION_FORMS, centre, reach, smallest_size, {NAN, NAN}};
            if (!only_order || order == only_order)
                TRY(scaling_fit(data, NULL, fit, err));
            analysis->count += is_sound(fit);
        }
        last_reach = reach;
    }
    return true;
}

static double average_mass(const KurtosisAnalysis *analysis) {
    double mass = analysis->count ? 0 : NAN;
    for (const ScalingFit *fit = analysis->fits; fit < analysis->fits + analysis->count; fit++)
        mass += fit->weight * fit->mass.value;
    return mass;
}

static bool fit_choices(KurtosisAnalysis *analysis, size_t order, double centre, Error *err) {
    const ScalingData *data = &analysis->data;
    analysis->count = 0;
    for (size_t p = 0, dropped = 0; p < data->count && dropped <= MOST_DROPPED_SIZES; p++)
        if ((p == 0 || data->point[p].size > data->point[p - 1].size) &&
            data->point[p].size < data->largest_size) {
            TRY(fit_windows(analysis, order, centre, data->point[p].size, err));
            dropped++;
        }
    weigh(analysis);
    return true;
}

/* How the average moves when the points do; NaN if most of the weight is lost. */
static bool respond(const KurtosisAnalysis *analysis, const double *shift, double *response,
                    Error *err) {
    double total = *response = 0;
    for (const ScalingFit *fit = analysis->fits; fit < analysis->fits + analysis->count; fit++) {
        ScalingFit moved = *fit;
        TRY(scaling_fit(&analysis->data, shift, &moved, err));
        if (isnan(moved.mass.value))
            continue;
        *response += fit->weight * (moved.mass.value - fit->mass.value);
        total += fit->weight;
    }
    *response = total > 0.5 ? *response / total : NAN;
    return true;
}

/* A fit that lacks a point's transition leaves that point where it is: its error already counts it.
 */
static bool carry(KurtosisAnalysis *analysis, const ModelPart *part, Arena *arena, Error *err) {
    const ScalingData *data = &analysis->data;
    Carried *mass = &analysis->mass;
    double *shift = NEW(arena, double, data->count), statistical = 0, model = 0, response;
    for (size_t f = 1; f < mass->fits; f++) {
        for (size_t p = 0; p < data->count; p++)
            mass->weight[f] =
                fmax(mass->weight[f], data->point[p].transition->quantity[AT_KURTOSIS].weight[f]);
        if (mass->weight[f] == 0)
            continue;
        for (size_t p = 0; p < data->count; p++) {
            shift[p] = carried_shift(&data->point[p].transition->quantity[AT_KURTOSIS], f) /
                       sqrt(mass->weight[f]);
            shift[p] = isnan(shift[p]) ? 0 : shift[p];
        }
        TRY(respond(analysis, shift, &response, err));
        mass->value[f] = mass->value[0] + response;
        if (!isnan(response))
            *(part->fit[f].plan.role == FIT_RESAMPLED ? &statistical : &model) +=
                square(carried_shift(mass, f));
    }
    /* A learned density blurs every point the same way, or the largest lattice's most. */
    for (int all_sizes = 0; all_sizes < 2; all_sizes++) {
        for (size_t p = 0; p < data->count; p++)
            shift[p] = all_sizes || data->point[p].size == data->largest_size
                           ? data->point[p].transition->quantity[AT_KURTOSIS].misfit
                           : 0;
        TRY(respond(analysis, shift, &response, err));
        mass->misfit = fabs(response) <= mass->misfit ? mass->misfit : fabs(response);
    }
    analysis->statistical_error = sqrt(statistical);
    analysis->model_error = hypot(sqrt(model), mass->misfit);
    return true;
}

/* The fits' scatter, the best one's excess of chi^2, and the next correction, which is taken to be
 * as large as the square of the first. */
static bool add_choices(KurtosisAnalysis *analysis, Error *err) {
    SCRATCH(scratch);
    const ScalingData *data = &analysis->data;
    const ScalingFit *best = analysis->fits;
    double *shift = NEW(scratch, double, data->count), next_correction;
    for (size_t p = 0; p < data->count; p++)
        shift[p] = data->universality.kurtosis *
                   square(scaling_correction(data, best, data->point[p].size));
    TRY(respond(analysis, shift, &next_correction, err));
    double variance =
        square(next_correction) +
        square(analysis->statistical_error) * fmax(best->chi_square / scaling_freedom(best) - 1, 0);
    for (const ScalingFit *fit = best; fit < best + analysis->count; fit++)
        variance += fit->weight * square(fit->mass.value - analysis->mass.value[0]);
    analysis->choice_error = sqrt(variance);
    analysis->mass.misfit = hypot(analysis->mass.misfit, analysis->choice_error);
    return true;
}

static void conclude(KurtosisAnalysis *analysis, Notes *notes) {
    const ScalingData *data = &analysis->data;
    const ScalingFit *best = analysis->fits;
    CriticalPoint *point = &analysis->point;
    const Estimate mass = carried_estimate(&analysis->mass);
    if (gsl_cdf_chisq_Q(best->chi_square, scaling_freedom(best)) < LEAST_CHANCE) {
        notes_add(notes,
                  "the scaling form does not fit in any window (chi^2 = %.3g for %.2g degrees of "
                  "freedom); check `universality`",
                  best->chi_square, scaling_freedom(best));
        analysis->class_rejected = true;
        return;
    }
    const bool above_lightest = mass.value - 2 * mass.error > data->lightest ||
                                (mass.value > data->lightest && !isnan(point->lower)),
               below_heaviest = mass.value + 2 * mass.error < data->heaviest ||
                                (mass.value < data->heaviest && !isnan(point->upper));
    const bool contradicted =
        mass.value + 2 * mass.error < point->lower || mass.value - 2 * mass.error > point->upper;
    if (!above_lightest || !below_heaviest || contradicted || isnan(mass.error))
        return;
    point->mass = mass;
    if (fabs(best->correction.value) > 0.1)
        notes_add(notes,
                  "the correction term is %.0f%% even on the largest lattice; check "
                  "`universality`, or add a larger one",
                  100 * fabs(best->correction.value));
}

bool kurtosis_check(const Chart *chart, Error *err) {
    return chart->part->resampled ||
           FAIL(ERROR_INVALID,
                "model: it was trained with one replica, and the kurtosis fit needs errors");
}

/* Leaves the fits, and their average in `mass`; NaN if none is sound. */
static bool fit_class(const Chart *chart, const Universality *universality, size_t order,
                      Arena *arena, KurtosisAnalysis *analysis, double *mass, Error *err) {
    *analysis = (KurtosisAnalysis){
        .criterion = INFINITY, .statistical_error = NAN, .model_error = NAN, .choice_error = NAN};
    analysis->fits =
        NEW(arena, ScalingFit, (MOST_DROPPED_SIZES + 1) * COUNT_OF(WINDOW_SHARES) * SHAPES);
    TRY(scaling_data(chart, universality, arena, &analysis->data, err));
    *mass = first_guess(&analysis->data);
    for (int pass = 0; pass < RECENTRINGS && !isnan(*mass); pass++) {
        TRY(fit_choices(analysis, order, *mass, err));
        *mass = average_mass(analysis);
    }
    return true;
}

/* A large correction can make up for the wrong class, so it counts against one. */
static double class_criterion(const KurtosisAnalysis *analysis) {
    return analysis->criterion + square(analysis->fits->correction.value / USUAL_CORRECTION);
}
static bool compare_classes(const Chart *chart, size_t order, KurtosisAnalysis *analysis,
                            Notes *notes, Error *err) {
    for (UniversalityClass class = 0; class < UNIVERSALITY_CLASSES; class ++) {
        SCRATCH(scratch);
        const Universality other = universality_of(class);
        KurtosisAnalysis rival;
        if (fabs(other.kurtosis - analysis->data.universality.kurtosis) < DISTINCT_KURTOSIS)
            continue;
        TRY(fit_class(chart, &other, order, scratch, &rival, &(double){0}, err));
        if (!(class_criterion(&rival) < class_criterion(analysis) - DECISIVE_CRITERION))
            continue;
        notes_add(notes,
                  "the class with a critical kurtosis of %g fits far better; check `universality`",
                  other.kurtosis);
        analysis->class_rejected = true;
        analysis->point.mass = (Estimate){NAN, NAN};
    }
    return true;
}

bool kurtosis_analyse(const Chart *chart, const Universality *universality, size_t order,
                      Arena *arena, KurtosisAnalysis *analysis, Notes *notes, Error *err) {
    double mass;
    TRY(fit_class(chart, universality, order, arena, analysis, &mass, err) &&
        carried_new(chart->part->fits, arena, &analysis->mass, err));
    analysis->point = bound_critical_mass(&analysis->data, chart->side);
    if (isnan(mass)) {
        analysis->class_rejected = !isnan(analysis->point.lower) && !isnan(analysis->point.upper) &&
                                   analysis->data.count > 2 * HIGHEST_ORDER;
        if (analysis->class_rejected)
            notes_add(notes, "the masses bracket a critical point, but no fit of the scaling form "
                             "is sound; check `universality`");
        return true;
    }
    analysis->mass.value[0] = mass;
    TRY(carry(analysis, chart->part, arena, err));
    TRY(add_choices(analysis, err));
    conclude(analysis, notes);
    return isnan(analysis->point.mass.value) || compare_classes(chart, order, analysis, notes, err);
}
