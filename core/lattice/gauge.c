/* Wilson's action for U(1), SU(2) and SU(3): S = -beta sum over plaquettes of c Re tr U_p / N,
 * where c is `defect` for a plaquette with a link of the defect, and 1 for the others. The terms
 * are the sums over those others, and over the defect's. The order parameter is the Polyakov loop.
 */
#include "core/lattice/theory.h"

static DEFINE_KERNEL_PICKER(TheoryKernels, gauge_kernels)

    static const Param settings[] = {
        {THEORY_GROUP(shape_fields)},
        {THEORY_GROUP(beta_fields)},
        {THEORY_GROUP(defect_fields)},
        {0},
};

static size_t colours_of(const Theory *theory) {
    const TheoryType *type = theory_type(theory);
    return type == &u1_theory ? 1 : type == &su2_theory ? 2 : 3;
}

static Anatomy anatomy(const Theory *theory) {
    const size_t colours = colours_of(theory), dimensions = theory->shape.count;
    const Space links[] = {{SPACE_SPHERE, 2, dimensions, 1},
                           {SPACE_SPHERE, 4, dimensions, 2},
                           {SPACE_SU3, SU3_COMPONENTS, dimensions}};
    return (Anatomy){1,
                     {links[colours - 1]},
                     colours,
                     "plaq",
                     .energy_weight = (double)(dimensions * (dimensions - 1)) / 2,
                     .order_components = 2,
                     .order_norm = 1,
                     .is_gauge = true,
                     .has_charge = colours == 1 && dimensions == 2};
}

static Coefficients coefficients(const Theory *theory) {
    const double beta = theory->coupling[BETA];
    return (Coefficients){{-beta, -beta * theory->coupling[DEFECT]}};
}

static double stiffness(const Theory *theory) {
    const size_t colours = colours_of(theory);
    return 4 * (double)theory->shape.count * fabs(theory->coupling[BETA]) /
           (double)(colours == 1 ? 1 : 2 * colours);
}

static bool check(const Theory *theory, Error *err) {
    return theory->shape.count > 1 ||
           FAIL(ERROR_INVALID, "shape: a gauge theory needs two dimensions to have a plaquette");
}

#define GAUGE_THEORY(name, group)                                                           \
    {                                                                                       \
        {name, group " gauge theory with Wilson's action.", settings, sizeof(Theory)},      \
            1 << BETA | 1 << DEFECT, anatomy, coefficients, stiffness, gauge_kernels, check \
    }
const TheoryType u1_theory = GAUGE_THEORY("u1", "U(1)"), su2_theory = GAUGE_THEORY("su2", "SU(2)"),
                 su3_theory = GAUGE_THEORY("su3", "SU(3)");
