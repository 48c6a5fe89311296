#include "api/jobs/source.h"

#include "api/jobs/memory.h"
#include "api/model_reply.h"
#include "core/density/survey.h"
#include "db/jobs.h"

#define MOST_VALUES 5e8 /* rows times columns */

static const char *const FITTED_APART[] = {"nf", "nt", "mu_i"};

typedef struct {
    double min, max;
} Bounds;

static const Param bounds_fields[] = {
    {PARAM(Bounds, min, PARAM_REAL), "The least possible value."},
    {PARAM(Bounds, max, PARAM_REAL), "The greatest possible value."},
    {0}};
static const Param bounds_item = {
    .type = PARAM_OBJECT, .size = sizeof(Bounds), .fields = bounds_fields};

const Param source_fields[] = {
    {PARAM(Source, dataset, PARAM_NAME), "The dataset to learn from.", .required = true},
    {PARAM(Source, observables, PARAM_NAMES),
     "Columns to model. If left out: plaq and pbp, or failing those, all but traj.",
     .max = MAX_OBSERVABLES},
    {PARAM(Source, where, PARAM_MAP),
     "Use only ensembles whose parameters have one of these values.", .max = MAX_PARAMETERS,
     .item = &reals_item},
    {PARAM(Source, exclude, PARAM_REALS), "Ids of ensembles to leave out."},
    {PARAM(Source, conditions, PARAM_NAMES),
     "Every parameter that varies is a condition, but nf, nt and mu_i are fitted apart unless "
     "named here.",
     .max = MAX_PARAMETERS},
    {PARAM(Source, bounds, PARAM_MAP),
     "Physical limits of observables; no sample falls outside them.", .max = MAX_BOUNDED,
     .item = &bounds_item},
    {PARAM(Source, thermalisation, PARAM_CHOICE),
     "What to do with a stream whose start is plainly not thermalised.", .fallback = "\"cut\"",
     .choices = thermalisation_names},
    {0},
};

const Param method_fields[] = {
    {PARAM(MethodChoice, method, PARAM_VARIANT),
     "If left out: microcanonical where the dataset has an action, and spline elsewhere.",
     .alternatives = density_methods},
    {PARAM(MethodChoice, replicas, PARAM_SIZE),
     "The central fit and the resampled ones that give errors; 1 gives none. The method's default "
     "if left out.",
     1, MAX_REPLICAS},
    {0},
};

bool source_default_method(Service *service, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const char *name = json_string_value(json_object_get(spec, "dataset"));
    DatasetRow *row = NULL;
    if (json_object_get(spec, "method"))
        return true;
    const bool found =
        name && dataset_find(BEGIN(service->db, DB_READ, scratch), name, scratch, &row, err);
    const bool has_action = !found || json_object_get(PARSE(scratch, row->settings), "action");
    SET(spec, "method",
        json_string((has_action ? &microcanonical_method : &spline_method)->choice.name));
    return found || !name;
}

static bool select_ensembles(const Source *source, DatasetView *view, Error *err) {
    for (const double *id = source->exclude.values;
         id && id < source->exclude.values + source->exclude.count; id++) {
        size_t e = 0;
        while (e < view->count && (double)view->ensembles[e].id != *id)
            e++;
        if (e == view->count)
            return FAIL(ERROR_INVALID, "exclude: the dataset has no ensemble %g", *id);
    }
    if (!view->count)
        return FAIL(ERROR_INVALID, "the dataset '%s' has no ensembles; upload files first",
                    source->dataset);
    size_t kept = 0;
    for (size_t e = 0; e < view->count; e++) {
        bool wanted = !reals_contain(&source->exclude, (double)view->ensembles[e].id);
        for (size_t w = 0; w < source->where.count; w++) {
            const json_t *value =
                json_object_get(view->ensembles[e].parameters, source->where.names[w]);
            if (!value)
                return FAIL(ERROR_INVALID, "where: the ensembles have no parameter '%.80s'",
                            source->where.names[w]);
            wanted &=
                reals_contain((const Reals *)source->where.items + w, json_number_value(value));
        }
        if (wanted)
            view->ensembles[kept++] = view->ensembles[e];
    }
    view->count = kept;
    return kept || FAIL(ERROR_INVALID, "where and exclude leave no ensemble");
}

static bool apply_options(const Source *source, Schema *schema, Error *err) {
    size_t index;
    for (size_t p = 0; p < schema->parameters; p++)
        schema->parameter[p].apart =
            p != schema->coupling && find_name(FITTED_APART, COUNT_OF(FITTED_APART),
                                               schema->parameter[p].name) < COUNT_OF(FITTED_APART);
    for (size_t c = 0; c < source->conditions.count; c++) {
        TRY(schema_find_parameter(schema, source->conditions.values[c], &index, err) ||
            FAIL_IN("conditions"));
        schema->parameter[index].apart = false;
    }
    for (size_t b = 0; b < source->bounds.count; b++) {
        const Bounds *bounds = (const Bounds *)source->bounds.items + b;
        TRY(schema_find_observable(schema, source->bounds.names[b], &index, err) ||
            FAIL_IN("bounds"));
        if (bounds->min >= bounds->max)
            return FAIL(ERROR_INVALID, "bounds: %s has a min that is not below its max",
                        source->bounds.names[b]);
        schema->observable[index].lower = fmax(bounds->min, -INFINITY);
        schema->observable[index].upper = fmin(bounds->max, INFINITY);
    }
    return true;
}

static double count_values(const DatasetView *view, const Schema *schema) {
    double values = 0;
    for (size_t e = 0; e < view->count; e++)
        values += (double)(view->ensembles[e].rows * schema_columns(schema));
    return values;
}

static bool open_source(Transaction *tx, const Source *source, bool needs_action, Arena *arena,
                        DatasetView *view, Schema *schema, Error *err) {
    TRY(view_dataset(tx, source->dataset, arena, view, err) && select_ensembles(source, view, err));
    TRY(view_schema(view, source->observables, arena, schema, err) || FAIL_IN("observables"));
    TRY(!needs_action || view_add_action(view, schema, err));
    const double values = count_values(view, schema);
    if (values > MOST_VALUES)
        return FAIL(ERROR_TOO_LARGE,
                    "the selection has %.3g values, and a job takes %.3g; narrow it with `where`",
                    values, MOST_VALUES);
    return apply_options(source, schema, err);
}

bool source_estimate_memory(Service *service, const Source *source, bool needs_action, size_t fits,
                            MemoryNeed *need, Error *err) {
    SCRATCH(scratch);
    DatasetView view;
    Schema schema;
    TRY(open_source(BEGIN(service->db, DB_READ, scratch), source, needs_action, scratch, &view,
                    &schema, err));
    *need = training_memory(count_values(&view, &schema), fits);
    return true;
}

bool source_check(Service *service, const Source *source, bool needs_action, json_t *spec,
                  Arena *arena, Schema *schema, Error *err) {
    SCRATCH(scratch);
    DatasetView view;
    TRY(open_source(BEGIN(service->db, DB_READ, scratch), source, needs_action, arena, &view,
                    schema, err));
    if (source->observables.count)
        return true;
    SET(spec, "observables", json_array());
    for (size_t o = 0; o < schema->observables; o++)
        APPEND(json_object_get(spec, "observables"), json_string(schema->observable[o].name));
    return true;
}

/* Holds a resumed job to the dataset of its first start, since a name can pass to another. */
static bool pin_dataset(Job *job, Transaction *snapshot, const char *name, Error *err) {
    SCRATCH(scratch);
    DatasetRow *row;
    TRY(dataset_find(snapshot, name, scratch, &row, err));
    DatasetPin pin = {row->id, row->revision};
    Transaction *tx = BEGIN(job->service->db, DB_SCRATCH, scratch);
    TRY(job_pin_dataset(tx, job->id, &pin, err) && db_commit(tx, err));
    if (pin.dataset != row->id)
        return FAIL(ERROR_CONFLICT,
                    "the dataset '%s' was deleted after this job began, and another has its name; "
                    "submit the job again to use that one",
                    name);
    if (pin.revision != row->revision)
        notes_add(&job->notes,
                  "the dataset changed while this job was interrupted: it began on revision %lld, "
                  "and the "
                  "result is of revision %lld",
                  (long long)pin.revision, (long long)row->revision);
    return true;
}

static bool read_snapshot(Job *job, const Source *source, bool needs_action, Arena *arena,
                          TrainingData *data, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(job->service->db, DB_READ, scratch);
    TRY(pin_dataset(job, tx, source->dataset, err));
    TRY(open_source(tx, source, needs_action, arena, &data->view, &data->schema, err));
    data->collection =
        (Collection){&data->schema, data->view.count, NEW(arena, Ensemble, data->view.count)};
    for (size_t e = 0; e < data->view.count; e++)
        TRY(view_load(tx, &data->view, e, &data->schema, arena, &data->collection.ensembles[e],
                      err));
    return true;
}

bool source_load(Job *job, const Source *source, bool needs_action, Arena *arena,
                 TrainingData *data, Error *err) {
    job_phase(job, 0, 0.01);
    return read_snapshot(job, source, needs_action, arena, data, err) &&
           survey_collection(&data->collection, source->thermalisation, job->mapper, arena,
                             &data->cuts, &job->notes, err);
}

Recipe make_recipe(const MethodChoice *choice, const Collection *collection, uint64_t seed) {
    const DensityMethod *method = chosen_method(choice);
    if (method->tune)
        method->tune(choice->method.settings, collection);
    return (Recipe){method, choice->method.settings,
                    choice->replicas ? choice->replicas : method->default_replicas, seed};
}
