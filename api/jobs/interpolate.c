/* `interpolate`: a model's moments over a grid of conditions. */
#include "api/job.h"
#include "api/model_reply.h"
#include "api/statistics_reply.h"
#include "core/density/scan.h"

enum { MOST_POINTS = 100000 };

typedef struct {
    const char *model, *observable;
    List grid;
    bool extrapolate;
} Parameters;

static const Param parameters[] = {
    {PARAM(Parameters, model, PARAM_NAME), "NAME or NAME@VERSION.", .required = true},
    {PARAM(Parameters, observable, PARAM_NAME), "If left out, pbp or the model's only observable."},
    {PARAM(Parameters, grid, PARAM_MAP),
     "Values by parameter. Every combination is a point, and the last parameter runs fastest.",
     .max = MAX_PARAMETERS, .required = true, .item = &reals_item},
    {PARAM(Parameters, extrapolate, PARAM_FLAG),
     "Answer outside the support too. Otherwise such points are null, and a grid with no other is "
     "refused.",
     .fallback = "false"},
    {0},
};

typedef struct {
    OpenModel opened;
    size_t observable, count;
    double *given;
} Plan;

static bool make_plan(Service *service, const Parameters *given, Arena *arena, Plan *plan,
                      Error *err) {
    return model_cache_open(&service->models, service->db, given->model, arena, &plan->opened,
                            err) &&
           choose_observable(&plan->opened.model->schema, given->observable, &plan->observable,
                             err) &&
           expand_grid(&plan->opened.model->schema, &given->grid, MOST_POINTS, arena, &plan->given,
                       &plan->count, err);
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    Plan plan;
    TRY(make_plan(service, given, scratch, &plan, err));
    for (size_t i = plan.count; i-- > 0;) {
        Location location;
        if (model_locate(plan.opened.model, plan.given + i * MAX_PARAMETERS, given->extrapolate,
                         &location, err))
            break;
        if (err->kind != ERROR_UNSUPPORTED || i == 0)
            return FAIL_IN("grid");
    }
    SET(spec, "observable",
        json_string(plan.opened.model->schema.observable[plan.observable].name));
    return pin_model(spec, plan.opened.row, err);
}

static bool add_point(Job *job, const Schema *schema, const ScanPoint *point, json_t *points,
                      Error *err) {
    static const Estimate unknown[STATISTICS] = {{NAN}, {NAN}, {NAN}, {NAN}};
    json_t *object = json_pack("{s:o, s:b, s:b, s:b}", "parameters",
                               json_parameters(schema, point->at, NO_PARAMETER), "supported",
                               point->answered && !point->extrapolated, "extrapolated",
                               point->extrapolated, "bridged", point->bridged);
    APPEND(points, object);
    return point->answered ? add_model_moments(object, &point->moments,
                                               schema_volume(schema, point->at), &job->notes, err)
                           : add_moments(object, unknown, 1, NULL, err);
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    Plan plan;
    TRY(make_plan(job->service, given, scratch, &plan, err));
    const Schema *schema = &plan.opened.model->schema;
    ScanPoint *points = NEW(scratch, ScanPoint, plan.count);
    Notes *notes = NEW(scratch, Notes, 1);
    TRY(scan_moments(plan.opened.stored, plan.given, plan.count, plan.observable,
                     given->extrapolate, job->mapper, points, notes, err));
    size_t refused = 0;
    bool extrapolated = false;
    for (size_t i = 0; i < plan.count; i++) {
        refused += !points[i].answered;
        extrapolated |= points[i].extrapolated;
    }
    if (refused == plan.count)
        return FAIL(ERROR_UNSUPPORTED, "%s", notes->text[notes->count - 1]);
    if (refused)
        notes_add(&job->notes, "%zu of %zu points are outside the support, and are null", refused,
                  plan.count);
    notes_merge(&job->notes, notes);
    TRY(add_model_identity(job->result, plan.opened.row, err));
    SET(job->result, "observable", json_string(schema->observable[plan.observable].name));
    SET(job->result, "extrapolated", json_boolean(extrapolated));
    SET(job->result, "points", json_array());
    for (size_t i = 0; i < plan.count; i++)
        TRY(add_point(job, schema, &points[i], json_object_get(job->result, "points"), err));
    return true;
}

const JobKind interpolate_job = {{"interpolate",
                                  "A model's moments, with errors, over a grid of conditions.",
                                  parameters, sizeof(Parameters)},
                                 NULL,
                                 check,
                                 run};
