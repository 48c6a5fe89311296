#include "api/transition_reply.h"

const Param line_fields[] = {
    {PARAM(LineChoice, model, PARAM_NAME), "NAME or NAME@VERSION.", .required = true},
    {PARAM(LineChoice, observable, PARAM_NAME),
     "The order parameter. If left out, pbp or the model's only observable."},
    {PARAM(LineChoice, definition, PARAM_CHOICE),
     "beta_pc is where the skewness is zero, the susceptibility peaks, or two peaks weigh the "
     "same.",
     .fallback = "\"skewness\"", .choices = definition_names},
    {PARAM(LineChoice, range, PARAM_REALS),
     "[low, high] of the coupling. If left out, all that the data supports."},
    {PARAM(LineChoice, extrapolate, PARAM_FLAG),
     "Answer outside the support too, and search all of `range`.", .fallback = "false"},
    {0},
};

bool interval_from(const char *field, const Reals *given, double interval[2], Error *err) {
    if (given->count && (given->count != 2 || given->values[0] >= given->values[1]))
        return FAIL(ERROR_INVALID, "%s: give [low, high]", field);
    for (size_t end = 0; end < 2; end++)
        interval[end] = given->count ? given->values[end] : NAN;
    return true;
}

bool line_open(Service *service, const LineChoice *choice, Arena *arena, OpenModel *opened,
               LineRequest *request, Error *err) {
    *request =
        (LineRequest){.definition = choice->definition, .may_extrapolate = choice->extrapolate};
    TRY(model_cache_open(&service->models, service->db, choice->model, arena, opened, err) &&
        choose_observable(&opened->model->schema, choice->observable, &request->column, err));
    const Observable *observable = &opened->model->schema.observable[request->column];
    if (observable->estimates > 1 && observable->estimates <= KURTOSIS)
        return FAIL(ERROR_INVALID,
                    "observable: a noise-free kurtosis needs 4 estimates a row, and %s has %zu; "
                    "upload their mean as one column to use it with its noise",
                    observable->name, observable->estimates);
    return interval_from("range", &choice->range, request->range, err);
}

bool line_pin(json_t *spec, const OpenModel *opened, const LineRequest *request, Error *err) {
    SET(spec, "observable", json_string(opened->model->schema.observable[request->column].name));
    return pin_model(spec, opened->row, err);
}

bool line_describe(Job *job, const OpenModel *opened, const LineRequest *request, Error *err) {
    SET(job->result, "observable",
        json_string(opened->model->schema.observable[request->column].name));
    SET(job->result, "definition", json_string(definition_names[request->definition]));
    if (!opened->model->part->resampled)
        notes_add(&job->notes, "the model was trained with one replica, so it has no errors");
    return add_model_identity(job->result, opened->row, err);
}

json_t *json_carried(const Carried *carried, double factor) {
    const Estimate found = carried_estimate(carried);
    return isnan(found.error) && carried->fits > 1
               ? json_null()
               : json_estimate((Estimate){factor * found.value, factor * found.error});
}
