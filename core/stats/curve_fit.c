#include "core/stats/curve_fit.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/numeric.h"

enum { MOST_ITERATIONS = 200 };

/* GSL's difference step is proportional to a parameter, so they are kept away from zero. */
#define SHIFT 10.0

typedef struct {
    const CurveProblem *problem;
    gsl_vector_view pulls;
} Evaluation;

static int evaluate(const gsl_vector *shifted, void *context, gsl_vector *pulls) {
    const Evaluation *evaluation = context;
    double parameter[MAX_CURVE_PARAMETERS];
    for (size_t p = 0; p < shifted->size; p++)
        parameter[p] = gsl_vector_get(shifted, p) - SHIFT;
    evaluation->problem->pulls(evaluation->problem->context, parameter,
                               evaluation->pulls.vector.data);
    return gsl_vector_memcpy(pulls, &evaluation->pulls.vector);
}

static void free_workspace(void *workspace) {
    gsl_multifit_nlinear_free(workspace);
}

bool curve_fit(const CurveProblem *problem, CurveFit *fit, Error *err) {
    SCRATCH(scratch);
    const size_t count = problem->parameters;
    const gsl_multifit_nlinear_parameters settings = gsl_multifit_nlinear_default_parameters();
    gsl_multifit_nlinear_workspace *workspace =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &settings, problem->points, count);
    TRY(arena_defer(scratch, free_workspace, workspace, err));
    Evaluation evaluation = {
        problem, gsl_vector_view_array(NEW(scratch, double, problem->points), problem->points)};
    gsl_multifit_nlinear_fdf function = {evaluate, .n = problem->points, .p = count,
                                         .params = &evaluation};
    gsl_vector_view parameter = gsl_vector_view_array(fit->parameter, count);
    gsl_vector_add_constant(&parameter.vector, SHIFT);
    int reason = 0, status = gsl_multifit_nlinear_init(&parameter.vector, &function, workspace);
    if (status == GSL_SUCCESS)
        status = gsl_multifit_nlinear_driver(MOST_ITERATIONS, 1e-9, 1e-9, 0, NULL, NULL, &reason,
                                             workspace);
    gsl_vector_memcpy(&parameter.vector, gsl_multifit_nlinear_position(workspace));
    gsl_vector_add_constant(&parameter.vector, -SHIFT);
    gsl_matrix_view covariance =
        gsl_matrix_view_array_with_tda(&fit->covariance[0][0], count, count, MAX_CURVE_PARAMETERS);
    gsl_multifit_nlinear_covar(gsl_multifit_nlinear_jac(workspace), 0, &covariance.matrix);
    /* A first guess that is already the minimum counts as "no progress". */
    const bool converged =
        status == GSL_SUCCESS || (status == GSL_EMAXITER && reason == GSL_ENOPROG);
    fit->chi_square =
        converged ? square(gsl_blas_dnrm2(gsl_multifit_nlinear_residual(workspace))) : NAN;
    return true;
}
