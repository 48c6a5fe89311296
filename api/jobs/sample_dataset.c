#include "api/jobs/sample_dataset.h"

#include <inttypes.h>

#include "api/dataset_view.h"
#include "api/ensemble_key.h"
#include "db/owners.h"

#define WEIGHTED_ENERGY "action_density"

static const Measurement STORED[] = {ENERGY, QUARTIC, ORDER, ORDER_SIZE, CHARGE};

static bool has_defect(const Theory *theory) {
    return theory->coupling[DEFECT] != 1;
}

/* Equal spatial extents are ns, and others nx, ny and nz. */
static bool describe_shape(const Sizes *shape, json_t *parameters, json_t *volume, Error *err) {

    bool cubic = true;
    for (size_t mu = 1; mu + 1 < shape->count; mu++)
        cubic &= shape->values[mu] == shape->values[0];
    for (size_t mu = 0; mu < shape->count; mu++) {
        const char *name = mu && mu + 1 == shape->count ? "nt"
                           : cubic                      ? "ns"
                           : mu == 0                    ? "nx"
                           : mu == 1                    ? "ny"
                                                        : "nz";
        SET(parameters, name, json_integer((json_int_t)shape->values[mu]));
        SET(volume, name, json_integer(json_integer_value(json_object_get(volume, name)) + 1));
    }
    return true;
}

/* With a defect, the action is the energy times a share that depends on the ensemble. So that one
 * declaration serves the whole dataset, the product gets a column. */
bool sample_target_open(SampleTarget *target, const char *name, const SamplePlan *plan,
                        Arena *arena, Error *err) {
    const Theory *theory = &plan->markov.theory;
    const Anatomy anatomy = theory_anatomy(theory);
    json_t *parameters = KEEP(arena, json_object()), *volume = KEEP(arena, json_object());
    for (Coupling c = 0; c < COUPLINGS; c++)
        if (theory_has(theory, c) && (c != DEFECT || has_defect(theory)))
            SET(parameters, coupling_names[c], json_number(theory->coupling[c]));
    if (has_defect(theory))
        SET(parameters, "defect_size", json_integer((json_int_t)theory->defect_size));
    if (anatomy.colours)
        SET(parameters, "nc", json_integer((json_int_t)anatomy.colours));
    TRY(check_plain_name("the dataset's name", name, err) &&
        describe_shape(&theory->shape, parameters, volume, err));
    json_t *settings = json_pack(
        "{s:{s:s, s:{s:o}, s:b}, s:O}", "action", "coupling", coupling_names[anatomy.main_coupling],
        "terms", has_defect(theory) ? WEIGHTED_ENERGY : anatomy.energy_name,
        json_number(anatomy.energy_weight), "per_site", true, "volume", volume);
    *target = (SampleTarget){name,
                             plan,
                             parameters,
                             KEEP(arena, settings),
                             CHECKED(ensemble_key(parameters, arena, err)),
                             NEW(arena, StreamRow, plan->chains)};
    for (size_t chain = 0; chain < plan->chains; chain++)
        target->streams[chain] = (StreamRow){
            0, target->key, PRINT(arena, "seed%" PRIu64 "-%zu", plan->markov.seed, chain)};
    return true;
}

static bool same_keys(json_t *a, const json_t *b) {
    const char *key;
    json_t *value;
    json_object_foreach(a, key, value) {
        if (!json_object_get(b, key))
            return false;
    }
    return json_object_size(a) == json_object_size(b);
}

/* An action in another coupling is the user's own choice, and stays. */
static bool check_theory(const SampleTarget *target, const DatasetView *view, Error *err) {
    SCRATCH(scratch);
    const json_t *ours = json_object_get(target->settings, "action"),
                 *theirs = json_object_get(view->settings_json, "action");
    if (view->count && !same_keys(target->parameters, view->ensembles->parameters))
        return FAIL(ERROR_CONFLICT, "its ensembles have other parameters than %s", target->key);
    if (view->count && !json_equal(json_object_get(target->settings, "volume"),
                                   json_object_get(view->settings_json, "volume")))
        return FAIL(ERROR_CONFLICT, "its volume is not that of this lattice's dimensions");
    if (json_equal(json_object_get(ours, "coupling"), json_object_get(theirs, "coupling")) &&
        !json_equal(ours, theirs))
        return FAIL(ERROR_CONFLICT, "its action is not this theory's, %s",
                    CHECKED(json_text(ours, false, scratch, err)));
    return true;
}

/* An extension replaces its own streams, and keeps their cuts. */
static bool check_streams(const SampleTarget *target, const DatasetView *view, Error *err) {
    const EnsembleView *ensemble = view->ensembles, *end = ensemble + view->count;
    while (ensemble < end && strcmp(ensemble->stream->parameters, target->key) != 0)
        ensemble++;
    if (ensemble == end)
        return view->count < MAX_ENSEMBLES ||
               FAIL(ERROR_TOO_LARGE, "a dataset holds at most %d ensembles", MAX_ENSEMBLES);
    size_t streams = ensemble->streams + target->plan->chains;
    for (const StreamRow *old = ensemble->stream; old < ensemble->stream + ensemble->streams; old++)
        for (StreamRow *own = target->streams; own < target->streams + target->plan->chains;
             own++) {
            if (strcmp(old->label, own->label) != 0)
                continue;
            if ((size_t)old->length != target->plan->earlier_samples)
                return FAIL(ERROR_CONFLICT,
                            "ensemble %lld already has the stream %s, which these chains could "
                            "repeat; give another seed, or extend the job that made it",
                            (long long)ensemble->id, old->label);
            own->discard = old->discard;
            streams--;
        }
    return streams <= MOST_ENSEMBLE_STREAMS ||
           FAIL(ERROR_TOO_LARGE, "an ensemble holds at most %d streams", MOST_ENSEMBLE_STREAMS);
}

/* `changes` gets the settings that the dataset is to take. */
static bool check_dataset(const SampleTarget *target, Transaction *tx, json_t *changes,
                          Error *err) {
    SCRATCH(scratch);
    DatasetView view;
    TRY(json_object_update(changes, target->settings) == 0 || OUT_OF_MEMORY());
    if (!view_dataset(tx, target->name, scratch, &view, err))
        return err->kind == ERROR_NOT_FOUND;
    if (view.count || view.settings.action.coupling)
        json_object_del(changes, "action");
    return (check_theory(target, &view, err) && check_streams(target, &view, err)) ||
           FAIL_IN("dataset '%s'", target->name);
}

bool sample_target_check(const SampleTarget *target, Transaction *tx, Error *err) {
    SCRATCH(scratch);
    return may_change_dataset(tx, target->name, err) &&
           check_dataset(target, tx, KEEP(scratch, json_object()), err);
}

bool sample_target_stage(SampleTarget *target, const SampleRun *run, double *trajectories,
                         JobFiles *files, Error *err) {
    SCRATCH(scratch);
    const Theory *theory = &target->plan->markov.theory;
    double *weighted = NEW(scratch, double, run->length);
    for (size_t chain = 0; chain < target->plan->chains; chain++) {
        const char *names[MEASUREMENTS] = {TRAJECTORY};
        double *columns[MEASUREMENTS] = {trajectories}, *stored[MEASUREMENTS] = {0};
        Table table = {1, run->length, names, columns};
        for (const Measurement *m = STORED; m < STORED + COUNT_OF(STORED); m++)
            stored[*m] = run->values[*m] ? run->values[*m] + chain * run->length : NULL;
        add_measurement_columns(theory, stored, &table);
        if (has_defect(theory)) {
            for (size_t row = 0; row < run->length; row++)
                weighted[row] = run->energy_share * run->values[ENERGY][chain * run->length + row];
            names[table.columns] = WEIGHTED_ENERGY;
            columns[table.columns++] = weighted;
        }
        TRY(stream_stage(files->staging, &table, files->arena, &target->streams[chain], err));
    }
    return true;
}

bool sample_target_publish(SampleTarget *target, Transaction *tx, int64_t *ensemble, Error *err) {
    SCRATCH(scratch);
    json_t *changes = KEEP(scratch, json_object());
    DatasetRow *dataset;
    TRY(check_dataset(target, tx, changes, err) &&
        change_dataset(tx, target->name, changes, &(bool){0}, err) &&
        dataset_find(tx, target->name, scratch, &dataset, err));
    for (size_t chain = 0; chain < target->plan->chains; chain++)
        TRY(stream_put(tx, dataset->id, &target->streams[chain], err));
    *ensemble = target->streams->ensemble;
    return true;
}
