/* One fit of the kurtosis's scaling form, at one order and in one window. */
#pragma once

#include "core/transition/chart.h"
#include "core/transition/universality.h"

enum { HIGHEST_ORDER = 4 };

/* The kurtosis is F(x) (1 + C). With c = b L^y, the forms of C agree to first order at x = 0. */
typedef enum {
    CORRECTION_POWER,      /* c */
    CORRECTION_SATURATING, /* as from a Gaussian added to the observable, which stops at 3 */
    CORRECTION_TILTED,     /* the same, plus a free term in x L^y */
    CORRECTION_FORMS
} CorrectionForm;

typedef struct {
    double mass, size;
    bool simulated;
    const Transition *transition;
    Estimate kurtosis;
    /* Points read between the simulated masses add no information: each counts for this much. */
    double share;
} ScalingPoint;

typedef struct {
    Universality universality;
    size_t count;
    ScalingPoint *point;
    double largest_size, lightest, heaviest;
} ScalingData;

/* Takes the chart's transitions whose kurtosis has an error. */
bool scaling_data(const Chart *chart, const Universality *universality, Arena *arena,
                  ScalingData *data, Error *err) MUST_CHECK;

/* The scaling variable, in units of the mass on the largest lattice. */
double scaling_variable(const ScalingData *data, double critical_mass, double mass, double size);

typedef struct {
    /* The window: sizes from the smallest on, within `reach` of `centre` in the scaling variable.
     */
    size_t order, form;
    double centre, reach, smallest_size;
    /* The result. The coefficients go with the scaling variable over `reach`, and the correction is
     * the term's value on the largest lattice. */
    Estimate mass, correction;
    double coefficient[HIGHEST_ORDER + 1]; /* the tilt follows the last */
    double chi_square, points;             /* both by the points' shares */
    double weight;
} ScalingFit;

static inline size_t scaling_parameters(const ScalingFit *fit) {
    return 2 + fit->order + (fit->form == CORRECTION_TILTED);
}
static inline double scaling_freedom(const ScalingFit *fit) {
    return fit->points - (double)scaling_parameters(fit);
}

bool scaling_covers(const ScalingData *data, const ScalingFit *fit, double mass, double size);
double scaling_correction(const ScalingData *data, const ScalingFit *fit, double size);
double scaling_curve(const ScalingData *data, const ScalingFit *fit, double mass, double size);

/* Fits the points' kurtosis, plus `shift` per point unless that is NULL. A fit that has a mass
 * starts from it. The mass is NaN if the window cannot determine it. */
bool scaling_fit(const ScalingData *data, const double *shift, ScalingFit *fit, Error *err)
    MUST_CHECK;
