/* `train`: fits a density model to a dataset. */
#include "api/jobs/train.h"

#include "api/statistics_reply.h"

typedef struct {
    Source source;
    const char *name;
    MethodChoice choice;
} Parameters;

static const Param parameters[] = {
    {PARAM_GROUP(Parameters, source, source_fields)},
    {PARAM(Parameters, name, PARAM_NAME),
     "The model's name; the dataset's if left out. A name in use gets a new version."},
    {PARAM_GROUP(Parameters, choice, method_fields)},
    {0},
};

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    const DensityMethod *method = chosen_method(&given->choice);
    TRY(!given->name || check_plain_name("name", given->name, err));
    TRY(source_check(service, &given->source, method->uses_action, spec, scratch, &(Schema){0},
                     err));
    if (!given->name)
        SET(spec, "name", json_string(given->source.dataset));
    if (!given->choice.replicas)
        SET(spec, "replicas", json_number((double)method->default_replicas));
    return true;
}

json_t *json_losses(const double loss[SPLITS]) {
    return json_pack("{s:o, s:o, s:o}", "train", json_number(loss[SPLIT_TRAIN]), "validation",
                     json_number(loss[SPLIT_VALIDATION]), "test", json_number(loss[SPLIT_TEST]));
}

static json_t *describe_fit(const Schema *schema, const PartReport *part, bool uses_action) {
    json_t *fit =
        json_pack("{s:o, s:o}", "parameters", json_parameters(schema, part->apart, NO_PARAMETER),
                  "loss", json_losses(part->summary.loss));
    if (uses_action)
        json_object_set_new(fit, "action_factor", json_estimate(part->action.factor));
    for (const Fact *fact = part->summary.fact; fact < part->summary.fact + part->summary.facts;
         fact++)
        json_object_set_new(fit, fact->name,
                            *fact->text                 ? json_string(fact->text)
                            : isnan(fact->number.error) ? json_number(fact->number.value)
                                                        : json_estimate(fact->number));
    return fit;
}

static bool report_training(Job *job, const Schema *schema, const Recipe *recipe,
                            const TrainingReport *report, Error *err) {
    const bool uses_action = recipe->method->uses_action;
    json_t *fits = KEEP(job->arena, json_array());
    bool checked = true;
    for (const PartReport *part = report->part; part < report->part + report->parts; part++) {
        APPEND(fits, describe_fit(schema, part, uses_action));
        checked &= part->action.checked;
    }
    SET(job->result, "method", json_string(recipe->method->choice.name));
    SET(job->result, "rows_trained", json_number((double)report->rows_trained));
    SET(job->result, "loss", json_losses(report->loss));
    SET(job->result, "action_check",
        json_string(!uses_action ? "not used"
                    : checked    ? "confirmed"
                                 : "unchecked"));
    SET(job->result, "tunnellings", json_number((double)report->tunnellings));
    SET(job->result, "fits", json_incref(fits));
    return true;
}

static bool describe_provenance(Job *job, const TrainingData *data, Error *err) {
    SCRATCH(scratch);
    const DatasetView *view = &data->view;
    json_t *ensembles = KEEP(scratch, json_array());
    for (size_t e = 0; e < view->count; e++) {
        APPEND(ensembles, describe_ensemble(&view->ensembles[e]));
        for (size_t s = 0; s < view->ensembles[e].streams; s++)
            SET(json_array_get(json_object_get(json_array_get(ensembles, e), "chains"), s),
                "further_cut", json_number((double)data->cuts[e][s]));
    }
    const json_t *provenance =
        KEEP(scratch,
             json_pack("{s:s, s:I, s:O?, s:O, s:I, s:s, s:O, s:O, s:o, s:O}", "dataset",
                       view->row->name, "revision", (json_int_t)view->row->revision, "action",
                       json_object_get(view->settings_json, "action"), "volume",
                       json_object_get(view->settings_json, "volume"), "job", (json_int_t)job->id,
                       "build", build_description().text, "spec", job->spec, "result", job->result,
                       "warnings", json_warnings(&job->notes), "ensembles", ensembles));
    job->model.provenance = json_text(provenance, true, job->arena, err);
    return job->model.provenance;
}

bool train_and_keep(Job *job, const char *name, const TrainingData *data, const Recipe *recipe,
                    Error *err) {
    SCRATCH(scratch);
    Buffer *stored = CHECKED(buffer_new(job->arena, err));
    TrainingReport report;
    TRY(train_model(&data->collection, recipe, job->mapper, scratch, stored, &report, &job->notes,
                    err));
    job->model =
        (NewModel){name, NULL, data->view.row->id, data->view.row->revision, buffer_bytes(stored)};
    return report_training(job, &data->schema, recipe, &report, err) &&
           describe_provenance(job, data, err);
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    TrainingData data;
    TRY(source_load(job, &given->source, chosen_method(&given->choice)->uses_action, scratch, &data,
                    err));
    const Recipe recipe = make_recipe(&given->choice, &data.collection, job->seed);
    TRY(bind_export_tuned(recipe.method->choice.settings, recipe.settings, job->spec, err) &&
        job_save_spec(job, err));
    job_phase(job, 0.01, 0.99);
    return train_and_keep(job, given->name, &data, &recipe, err);
}

static bool estimate_memory(Service *service, const void *bound, MemoryNeed *need, Error *err) {
    const Parameters *given = bound;
    const DensityMethod *method = chosen_method(&given->choice);
    return source_estimate_memory(
        service, &given->source, method->uses_action,
        given->choice.replicas ? given->choice.replicas : method->default_replicas, need, err);
}

const JobKind train_job = {
    {"train", "Fit a density model to a dataset.", parameters, sizeof(Parameters)},
    source_default_method,
    check,
    run,
    estimate_memory};
