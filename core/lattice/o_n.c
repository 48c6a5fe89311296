/* S = -beta sum over links of s(x).s(y) - h sum over sites of s_0(x), for unit vectors s.
 * The terms are those two sums. */
#include "core/lattice/theory.h"

static DEFINE_KERNEL_PICKER(TheoryKernels, o_n_kernels)

    static const Param settings[] = {
        {PARAM(Theory, n, PARAM_SIZE), "The components of a spin.", 2, MAX_COMPONENTS,
         .required = true},
        {THEORY_GROUP(shape_fields)},
        {THEORY_GROUP(beta_fields)},
        {THEORY_GROUP(external_field_fields)},
        {0},
};

static Anatomy anatomy(const Theory *theory) {
    return (Anatomy){1,
                     {{SPACE_SPHERE, theory->n, 1, 1}},
                     theory->n,
                     "link",
                     .energy_weight = (double)theory->shape.count,
                     .order_components = theory->n,
                     .order_norm = 1};
}

static Coefficients coefficients(const Theory *theory) {
    return (Coefficients){{-theory->coupling[BETA], -theory->coupling[EXTERNAL_FIELD]}};
}

static double stiffness(const Theory *theory) {
    return 4 * (double)theory->shape.count * fabs(theory->coupling[BETA]) +
           fabs(theory->coupling[EXTERNAL_FIELD]);
}

const TheoryType o_n_theory = {{"o-n", "The O(N) spin model.", settings, sizeof(Theory)},
                               1 << BETA | 1 << EXTERNAL_FIELD,
                               anatomy,
                               coefficients,
                               stiffness,
                               o_n_kernels};
