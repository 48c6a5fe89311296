/* CP^(N-1) with auxiliary U(1) links u, for complex unit vectors z:
 *
 *   S = -2 N beta sum over links of c Re[z(x + mu)^+ u_mu(x) z(x)] - h sum over sites of |z_0|^2
 *
 * where c is `defect` on the defect and 1 elsewhere. The terms are the sums over the other links,
 * over the defect's, and of |z_0|^2. The order parameter is the matrix z z^+ - 1 / N. */
#include "core/lattice/theory.h"

static DEFINE_KERNEL_PICKER(TheoryKernels, cp_n_kernels)

    static const Param settings[] = {
        {PARAM(Theory, n, PARAM_SIZE), "The complex components of z: 10 gives CP^9.", 2,
         MAX_COMPONENTS / 2., .required = true},
        {THEORY_GROUP(shape_fields)},
        {THEORY_GROUP(beta_fields)},
        {THEORY_GROUP(external_field_fields)},
        {THEORY_GROUP(defect_fields)},
        {0},
};

static Anatomy anatomy(const Theory *theory) {
    const size_t n = theory->n, dimensions = theory->shape.count;
    return (Anatomy){2,
                     {{SPACE_SPHERE, 2 * n, 1, 1}, {SPACE_SPHERE, 2, dimensions, 1}},
                     n,
                     "link",
                     .energy_weight = (double)(2 * n * dimensions),
                     .order_components = n * n,
                     .order_norm = (double)n / (double)(n - 1),
                     .has_charge = dimensions == 2};
}

static Coefficients coefficients(const Theory *theory) {
    const double *c = theory->coupling, bulk = -2 * (double)theory->n * c[BETA];
    return (Coefficients){{bulk, bulk * c[DEFECT], -c[EXTERNAL_FIELD]}};
}

static double stiffness(const Theory *theory) {
    return (double)(2 * theory->n * (4 * theory->shape.count + 1)) * fabs(theory->coupling[BETA]) +
           2 * fabs(theory->coupling[EXTERNAL_FIELD]);
}

const TheoryType cp_n_theory = {
    {"cp-n", "The CP^(N-1) model, with auxiliary U(1) links.", settings, sizeof(Theory)},
    1 << BETA | 1 << EXTERNAL_FIELD | 1 << DEFECT,
    anatomy,
    coefficients,
    stiffness,
    cp_n_kernels};
