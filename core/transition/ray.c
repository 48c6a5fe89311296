#include "core/transition/ray.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_roots.h>
#include <string.h>

enum { MOST_REFINEMENTS = 40 };

bool ray_open(Ray *ray, Probe *probe, size_t column, const double *given, const double range[2],
              bool may_extrapolate, Error *err) {
    *ray = (Ray){probe, column};
    TRY(model_locate_ray(probe->model, given, may_extrapolate, &ray->location, err));
    const size_t scan = ray->location.part->grid.scan;
    const double low = ray->location.around.low[scan], high = ray->location.around.high[scan];
    ray->low = may_extrapolate && !isnan(range[0]) ? range[0] : fmax(range[0], low);
    ray->high = may_extrapolate && !isnan(range[1]) ? range[1] : fmin(range[1], high);
    return ray->low < ray->high ||
           FAIL(ERROR_UNSUPPORTED,
                "at %s the data supports %s only from %.7g to %.7g, which leaves nothing to search "
                "(a `range` with extrapolate=true searches beyond)",
                schema_describe(&probe->model->schema, ray->location.at, scan).text,
                probe->model->schema.parameter[scan].name, low, high);
}

bool ray_moments(Ray *ray, size_t fit, double coupling, FitMoments *moments, Error *err) {
    ray_at(ray, coupling);
    if (probe_moments(ray->probe, &ray->location, &ray->location.part->fit[fit], ray->column,
                      moments, err))
        return true;
    *moments = (FitMoments){{NAN, NAN, NAN, NAN}};
    return err->kind == ERROR_UNSUPPORTED;
}

typedef struct {
    const Crossing *crossing;
    Error *err;
    bool failed;
    double known[2], value[2]; /* the bracket, which the solver asks for again */
} Solving;

static double evaluate(double coupling, void *context) {
    Solving *solving = context;
    for (size_t i = 0; i < 2; i++)
        if (coupling == solving->known[i])
            return solving->value[i];
    double value = NAN;
    solving->failed = solving->failed || !solving->crossing->value(solving->crossing->context,
                                                                   coupling, &value, solving->err);
    return value;
}

static void free_solver(void *solver) {
    gsl_root_fsolver_free(solver);
}

static bool refine(Solving *solving, double *coupling, Error *err) {
    SCRATCH(scratch);
    gsl_root_fsolver *solver = gsl_root_fsolver_alloc(gsl_root_fsolver_brent);
    TRY(arena_defer(scratch, free_solver, solver, err));
    gsl_function function = {evaluate, solving};
    double last = INFINITY;
    int status = gsl_root_fsolver_set(solver, &function, fmin(solving->known[0], solving->known[1]),
                                      fmax(solving->known[0], solving->known[1]));
    for (int i = 0; status == GSL_SUCCESS && i < MOST_REFINEMENTS; i++) {
        status = gsl_root_fsolver_iterate(solver);
        const double root = gsl_root_fsolver_root(solver);
        if (status == GSL_SUCCESS && fabs(root - last) < 1e-3 * solving->crossing->step) {
            *coupling = root;
            break;
        }
        last = root;
    }
    return !solving->failed;
}

bool crossing_find(const Crossing *crossing, double *coupling, Error *err) {
    Solving solving = {crossing, err, .known = {NAN, NAN}};
    double near = crossing->start, near_value = evaluate(near, &solving),
           step = near_value > 0 ? -crossing->step : crossing->step;
    *coupling = NAN;
    while (!isnan(near_value)) {
        const double far = clamp(near + step, crossing->low, crossing->high);
        if ((far - near) * step <= 0)
            break;
        const double far_value = evaluate(far, &solving);
        if (far_value * near_value <= 0) {
            solving = (Solving){crossing, err, false, {near, far}, {near_value, far_value}};
            return refine(&solving, coupling, err);
        }
        near = far;
        near_value = far_value;
        step *= 1.5;
    }
    return !solving.failed;
}
