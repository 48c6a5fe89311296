#include "core/sampler/cost_laws.h"

#include "core/base/arena.h"
#include "core/stats/curve_fit.h"

/* A law in parameters of order one: x is in units of `x_unit`, and y of `y_unit`. */
typedef struct Law {
    double (*value)(const struct Law *law, const double *parameter, const LawPoint *point);
    const LawPoint *points;
    size_t count, parameters;
    double x_unit, y_unit;
    double slope; /* of y in x[0], which turns an error of that into one of y */
} Law;

static void pulls(const void *context, const double *parameter, double *pull) {
    const Law *law = context;
    for (const LawPoint *point = law->points; point < law->points + law->count; point++)
        *pull++ = (law->value(law, parameter, point) - point->y.value) /
                  hypot(point->y.error, law->slope * point->x->error);
}

static void give_up(LawFit *fit) {
    *fit = (LawFit){.chi_square = NAN, .freedom = NAN, .largest_miss = NAN};
    for (size_t p = 0; p < MOST_LAW_PARAMETERS; p++)
        fit->parameter[p] = (Estimate){NAN, NAN};
}

static size_t distinct_values(const LawPoint *points, size_t count, size_t axis) {
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (points[first].x[axis].value != points[i].x[axis].value)
            first++;
        distinct += first == i;
    }
    return distinct;
}

static bool solve(const Law *law, CurveFit *curve, LawFit *fit, Error *err) {
    give_up(fit);
    if (law->count < law->parameters)
        return true;
    TRY(curve_fit(&(CurveProblem){law->count, law->parameters, pulls, law}, curve, err));
    if (!isfinite(curve->chi_square))
        return true;
    fit->chi_square = curve->chi_square;
    fit->freedom = (double)(law->count - law->parameters);
    const double widening = fit->freedom ? fmax(fit->chi_square / fit->freedom, 1) : 1;
    for (size_t p = 0; p < law->parameters; p++)
        fit->parameter[p] =
            (Estimate){curve->parameter[p], sqrt(widening * curve->covariance[p][p])};
    for (const LawPoint *point = law->points; point < law->points + law->count; point++)
        fit->largest_miss = fmax(
            fit->largest_miss, fabs(law->value(law, curve->parameter, point) / point->y.value - 1));
    return true;
}

static Estimate scaled(Estimate estimate, double factor) {
    return (Estimate){estimate.value * factor, estimate.error * factor};
}

static Estimate exponential(Estimate logarithm) {
    return scaled((Estimate){1, logarithm.error}, exp(logarithm.value));
}

static double step_polynomial(const Law *law, const double *parameter, const LawPoint *point) {
    double sum = 0;
    for (size_t p = law->parameters; p-- > 0;)
        sum = sum * law->x_unit / point->x->value + parameter[p];
    return law->y_unit * sum;
}

bool fit_step_limit(const LawPoint *points, size_t count, size_t order, LawFit *fit, Error *err) {
    Law law = {step_polynomial, points, count, order + 1, INFINITY};
    for (size_t i = 0; i < count; i++) {
        law.x_unit = fmin(law.x_unit, points[i].x->value);
        law.y_unit = fmax(law.y_unit, fabs(points[i].y.value) + points[i].y.error);
    }
    TRY(solve(&law, &(CurveFit){0}, fit, err));
    fit->parameter[0] = scaled(fit->parameter[0], law.y_unit);
    return true;
}

static double straight_line(const Law *law, const double *parameter, const LawPoint *point) {
    return parameter[0] + parameter[1] * point->x->value;
}

static Estimate logarithm(Estimate estimate) {
    return (Estimate){log(estimate.value), estimate.error / estimate.value};
}

bool fit_power_law(const LawPoint *points, size_t count, LawFit *fit, Error *err) {
    enum { ROUNDS = 4 };
    SCRATCH(scratch);
    LawPoint *logs = NEW(scratch, LawPoint, count);
    for (size_t i = 0; i < count; i++)
        logs[i] = (LawPoint){{logarithm(points[i].x[0])}, logarithm(points[i].y)};
    Law law = {straight_line, logs, count, 2, .slope = 1};
    give_up(fit);
    for (size_t round = 0; round < ROUNDS && distinct_values(points, count, 0) > 1; round++) {
        TRY(solve(&law, &(CurveFit){0}, fit, err));
        law.slope = fit->parameter[1].value;
    }
    const double line[] = {fit->parameter[0].value, fit->parameter[1].value};
    fit->largest_miss = NAN;
    for (size_t i = 0; i < count; i++)
        fit->largest_miss = fmax(
            fit->largest_miss, fabs(expm1(straight_line(&law, line, &logs[i]) - logs[i].y.value)));
    fit->parameter[0] = exponential(fit->parameter[0]);
    return true;
}

static double variance_law(const Law *law, const double *p, const LawPoint *point) {
    return exp(p[0]) * (pow(point->x[0].value, p[1]) + p[2]) /
               (pow(point->x[1].value, p[3]) + p[4]) +
           law->y_unit * p[5];
}

/* The first guess is the plain power law in L, so that it suits any dimension. */
bool fit_variance_law(const LawPoint *points, size_t count, LawFit *fit, Error *err) {
    give_up(fit);
    if (distinct_values(points, count, 0) < 3 || distinct_values(points, count, 1) < 3)
        return true;
    Law law = {variance_law, points, count, 6, .y_unit = INFINITY};
    TRY(fit_power_law(points, count, fit, err));
    CurveFit curve = {{0, fit->parameter[1].value, 0, 1, 0.5}};
    double offset = 0;
    for (size_t i = 0; i < count; i++) {
        law.y_unit = fmin(law.y_unit, points[i].y.value);
        offset += log(points[i].y.value / variance_law(&law, curve.parameter, &points[i]));
    }
    curve.parameter[0] = offset / (double)count;
    TRY(solve(&law, &curve, fit, err));
    fit->parameter[0] = exponential(fit->parameter[0]);
    fit->parameter[5] = scaled(fit->parameter[5], law.y_unit);
    return true;
}
