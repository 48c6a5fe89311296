#include "core/transition/scaling.h"

#include "core/stats/curve_fit.h"

enum { MASS, CORRECTION, COEFFICIENTS };

bool scaling_data(const Chart *chart, const Universality *universality, Arena *arena,
                  ScalingData *data, Error *err) {
    *data =
        (ScalingData){*universality, 0, NEW(arena, ScalingPoint, (chart->masses * chart->sizes)),
                      .lightest = INFINITY, .heaviest = -INFINITY};
    for (size_t s = 0; s < chart->sizes; s++) {
        const size_t first = data->count;
        double simulated = 0;
        for (size_t m = 0; m < chart->masses; m++) {
            const Transition *transition = chart_at(chart, m, s);
            const Estimate kurtosis = transition
                                          ? carried_estimate(&transition->quantity[AT_KURTOSIS])
                                          : (Estimate){NAN, NAN};
            if (!(kurtosis.error > 0))
                continue;
            data->point[data->count++] =
                (ScalingPoint){chart->mass[m], chart->size[s],
                               chart->simulated[m * chart->sizes + s], transition, kurtosis};
            simulated += chart->simulated[m * chart->sizes + s];
            data->largest_size = chart->size[s];
            data->lightest = fmin(data->lightest, chart->mass[m]);
            data->heaviest = fmax(data->heaviest, chart->mass[m]);
        }
        for (size_t p = first; p < data->count; p++)
            data->point[p].share = fmax(simulated, 1) / (double)(data->count - first);
    }
    return true;
}

double scaling_variable(const ScalingData *data, double critical_mass, double mass, double size) {
    return (mass - critical_mass) * pow(size / data->largest_size, data->universality.inverse_nu);
}

bool scaling_covers(const ScalingData *data, const ScalingFit *fit, double mass, double size) {
    return size >= fit->smallest_size &&
           fabs(scaling_variable(data, fit->centre, mass, size)) <= fit->reach;
}

static double form(const ScalingData *data, const ScalingFit *fit, const double *coefficient,
                   double x, double amplitude, double power) {
    const double critical = data->universality.kurtosis, room = (3 - critical) / critical;
    double polynomial = 0, correction = amplitude * power;
    for (size_t k = fit->order; k-- > 0;)
        polynomial = (polynomial + coefficient[k]) * x;
    if (fit->form != CORRECTION_POWER)
        correction = room * (1 - 1 / square(1 + correction / (2 * room)));
    if (fit->form == CORRECTION_TILTED)
        correction += coefficient[fit->order] * x * power;
    return (critical + polynomial) * (1 + correction);
}

static double correction_at(const ScalingData *data, double size) {
    return pow(size / data->largest_size, data->universality.correction);
}

double scaling_correction(const ScalingData *data, const ScalingFit *fit, double size) {
    return fit->correction.value * correction_at(data, size);
}

double scaling_curve(const ScalingData *data, const ScalingFit *fit, double mass, double size) {
    return form(data, fit, fit->coefficient,
                scaling_variable(data, fit->mass.value, mass, size) / fit->reach,
                fit->correction.value, correction_at(data, size));
}

typedef struct {
    double offset, stretch; /* x = (offset - the parameter MASS) * stretch */
    double correction, kurtosis, per_error;
} Row;

typedef struct {
    const ScalingData *data;
    const ScalingFit *fit;
    size_t count;
    Row *row;
} Window;

static void pulls(const void *context, const double *parameter, double *pull) {
    const Window *window = context;
    for (size_t i = 0; i < window->count; i++) {
        const Row *row = &window->row[i];
        pull[i] = row->per_error * (form(window->data, window->fit, parameter + COEFFICIENTS,
                                         (row->offset - parameter[MASS]) * row->stretch,
                                         parameter[CORRECTION], row->correction) -
                                    row->kurtosis);
    }
}

bool scaling_fit(const ScalingData *data, const double *shift, ScalingFit *fit, Error *err) {
    SCRATCH(scratch);
    Window window = {data, fit, 0, NEW(scratch, Row, data->count)};
    Axis sizes = axis_empty(1);
    double trend = 0, leverage = 0;
    fit->points = 0;
    for (size_t p = 0; p < data->count; p++) {
        const ScalingPoint *point = &data->point[p];
        if (!scaling_covers(data, fit, point->mass, point->size))
            continue;
        const Row row = window.row[window.count++] = (Row){
            (point->mass - fit->centre) / fit->reach, scaling_variable(data, 0, 1, point->size),
            correction_at(data, point->size), point->kurtosis.value + (shift ? shift[p] : 0),
            sqrt(point->share) / point->kurtosis.error};
        trend += row.offset * row.stretch * (row.kurtosis - data->universality.kurtosis);
        leverage += square(row.offset * row.stretch);
        fit->points += point->share;
        axis_cover(&sizes, &point->size, 1);
    }
    CurveFit solved = {{[COEFFICIENTS] = trend / leverage}, .chi_square = NAN};
    if (!isnan(fit->mass.value)) {
        solved.parameter[MASS] = (fit->mass.value - fit->centre) / fit->reach;
        solved.parameter[CORRECTION] = fit->correction.value;
        for (size_t k = 0; k + COEFFICIENTS < scaling_parameters(fit); k++)
            solved.parameter[COEFFICIENTS + k] = fit->coefficient[k];
    }
    if (sizes.high > sizes.low && scaling_freedom(fit) > 0.5)
        TRY(curve_fit(&(CurveProblem){window.count, scaling_parameters(fit), pulls, &window},
                      &solved, err));
    fit->chi_square = solved.chi_square;
    fit->mass = (Estimate){
        isnan(solved.chi_square) ? NAN : fit->centre + fit->reach * solved.parameter[MASS],
        fit->reach * sqrt(solved.covariance[MASS][MASS])};
    fit->correction =
        (Estimate){solved.parameter[CORRECTION], sqrt(solved.covariance[CORRECTION][CORRECTION])};
    for (size_t k = 0; k + COEFFICIENTS < scaling_parameters(fit); k++)
        fit->coefficient[k] = solved.parameter[COEFFICIENTS + k];
    return true;
}
