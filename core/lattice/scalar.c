/* S = sum over sites of [(grad phi)^2 + m2 phi^2 + lambda phi^4 - h phi], with no factor 1/2.
 * The terms are the sums of phi^2, phi^4, phi and (grad phi)^2. */
#include "core/lattice/theory.h"

#define LARGEST_PHI2 1e6

static DEFINE_KERNEL_PICKER(TheoryKernels, scalar_kernels)

    static const Param settings[] = {
        {THEORY_GROUP(shape_fields)},
        {COUPLING_PARAM("m2", MASS_SQUARED), "The coefficient of phi^2.", -1e4, 1e4,
         .required = true},
        {COUPLING_PARAM("lambda", LAMBDA), "The coefficient of phi^4.", 0, 1e4, "0"},
        {THEORY_GROUP(external_field_fields)},
        {0},
};

static Anatomy anatomy(const Theory *theory) {
    return (Anatomy){1,
                     {{SPACE_LINE, 1, 1}},
                     .energy_name = "phi2",
                     .quartic_name = "phi4",
                     .main_coupling = MASS_SQUARED,
                     .energy_weight = -1,
                     .order_components = 1,
                     .order_norm = 1};
}

static Coefficients coefficients(const Theory *theory) {
    const double *c = theory->coupling;
    return (Coefficients){{c[MASS_SQUARED], c[LAMBDA], -c[EXTERNAL_FIELD], 1}};
}

/* With lambda, the curvature is taken at a large but likely phi^2: that of the potential's minimum
 * plus one site's fluctuation. */
static double stiffness(const Theory *theory) {
    const double m2 = theory->coupling[MASS_SQUARED], lambda = theory->coupling[LAMBDA],
                 dimensions = (double)theory->shape.count;
    if (lambda == 0)
        return 2 * (m2 + 4 * dimensions);
    const double tilted = pow(fabs(theory->coupling[EXTERNAL_FIELD]) / (4 * lambda), 2. / 3),
                 held = m2 > 0 ? square(theory->coupling[EXTERNAL_FIELD] / (2 * m2)) : INFINITY;
    const double phi2 = fmax(0, -m2 / (2 * lambda)) + fmin(tilted, held) +
                        1 / (2 * (fabs(m2) + 2 * dimensions) + 3 * sqrt(lambda));
    return 2 * (m2 + 4 * dimensions) + 12 * lambda * phi2;
}

static bool check(const Theory *theory, Error *err) {
    const double m2 = theory->coupling[MASS_SQUARED], lambda = theory->coupling[LAMBDA];
    if (lambda > 0 && -m2 / (2 * lambda) > LARGEST_PHI2)
        return FAIL(ERROR_INVALID,
                    "the potential's minimum, phi^2 = -m2 / (2 lambda), must be below %g to suit "
                    "single precision",
                    LARGEST_PHI2);
    return lambda > 0 || m2 > 0 ||
           FAIL(ERROR_INVALID, "m2 must be positive where lambda is 0, or the weight exp(-S) "
                               "cannot be normalised");
}

const TheoryType scalar_theory = {
    {"scalar", "A real scalar field, free or with a quartic coupling.", settings, sizeof(Theory)},
    1 << MASS_SQUARED | 1 << LAMBDA | 1 << EXTERNAL_FIELD,
    anatomy,
    coefficients,
    stiffness,
    scalar_kernels,
    check};
