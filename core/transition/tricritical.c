#include "core/transition/tricritical.h"

#include "core/stats/curve_fit.h"
#include "core/stats/histogram.h"

#define EXPONENT 0.4

/* In units that make the constants of order one. */
typedef struct {
    const CriticalMass *masses;
    size_t count, terms;
    double x_origin, x_unit, power_unit;
    bool unweighted;
} Scaled;

/* An error in the mass counts as one in X, by the curve's slope. */
static void pulls(const void *context, const double *constant, double *pull) {
    const Scaled *scaled = context;
    const double b = scaled->terms > TRICRITICAL_B ? constant[TRICRITICAL_B] : 0;
    for (size_t i = 0; i < scaled->count; i++) {
        const CriticalMass *point = &scaled->masses[i];
        const double u = pow(point->mass.value, EXPONENT) / scaled->power_unit,
                     curve = scaled->x_unit *
                             (constant[TRICRITICAL_X] + u * (constant[TRICRITICAL_A] + u * b)),
                     slope = scaled->x_unit * (constant[TRICRITICAL_A] + 2 * u * b) * EXPONENT * u /
                             point->mass.value;
        pull[i] = (scaled->x_origin + curve - point->x) /
                  (scaled->unweighted
                       ? scaled->x_unit
                       : hypot(point->x_error, (slope - point->x_slope) * point->mass.error));
    }
}

/* A repeated measurement fixes no further constant. */
static size_t distinct_points(const CriticalMass *masses, size_t count) {
    size_t distinct = 0;
    for (const CriticalMass *a = masses; a < masses + count; a++) {
        const CriticalMass *b = masses;
        while (b < a && a->x != b->x &&
               fabs(a->mass.value - b->mass.value) > 2 * hypot(a->mass.error, b->mass.error))
            b++;
        distinct += b == a;
    }
    return distinct;
}

bool tricritical_fit(const CriticalMass *masses, size_t count, size_t terms, TricriticalFit *fit,
                     Error *err) {
    Axis x = axis_empty(1), mass = axis_empty(1);
    for (size_t i = 0; i < count; i++) {
        axis_cover(&x, &masses[i].x, 1);
        axis_cover(&mass, &masses[i].mass.value, 1);
    }
    Scaled scaled = {masses, count, terms, x.low, x.high - x.low, pow(mass.high, EXPONENT), true};
    const CurveProblem problem = {count, terms, pulls, &scaled};
    CurveFit solved = {.chi_square = NAN};
    if (distinct_points(masses, count) >= terms) {
        TRY(curve_fit(&problem, &solved, err));
        scaled.unweighted = false;
        TRY(curve_fit(&problem, &solved, err));
    }
    *fit =
        (TricriticalFit){.chi_square = solved.chi_square, .freedom = (double)count - (double)terms};
    const double widening = fit->freedom > 0 ? fmax(solved.chi_square / fit->freedom, 1) : 1;
    for (size_t c = 0; c < TRICRITICAL_CONSTANTS; c++) {
        const double unit = scaled.x_unit / pow(scaled.power_unit, (double)c);
        fit->constant[c] =
            c < terms && !isnan(solved.chi_square) && solved.covariance[c][c] > 0
                ? (Estimate){unit * solved.parameter[c] + (c == TRICRITICAL_X ? x.low : 0),
                             unit * sqrt(widening * solved.covariance[c][c])}
                : (Estimate){NAN, NAN};
    }
    return true;
}
