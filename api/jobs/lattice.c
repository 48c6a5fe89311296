#include "api/jobs/lattice.h"

#define MOST_TRAJECTORY_STEPS 1e5

const Param theory_fields[] = {
    {"name", PARAM_VARIANT, 0, sizeof(Variant), "The theory.", .required = true,
     .alternatives = theory_types},
    {0},
};

const Param coupling_item = {.type = PARAM_REAL, .size = sizeof(double)};

static const Param heat_bath_settings[] = {
    {PARAM(MethodSettings, overrelaxation, PARAM_REAL),
     "Sweeps of overrelaxation after each of heat bath. If left out: 4, but 0 when annealing "
     "anything but the defect.",
     0, 1000, .whole = true},
    {0},
};

static const Param hmc_settings[] = {
    {PARAM(MethodSettings, trajectory_length, PARAM_REAL),
     "The mean; each trajectory's is from half to one and a half times that.", 1e-4, 1000, "1"},
    {PARAM(MethodSettings, step_size, PARAM_REAL),
     "The largest step, of two forces. If left out, it is tuned to 85% acceptance.", 1e-7, 1500},
    {0},
};

static const char *const work_names[] = {"unbiased", "biased", NULL};
static const Param langevin_settings[] = {
    {PARAM(MethodSettings, epsilon, PARAM_REAL),
     "The diffusion over the whole path. If left out, it is tuned to the least var(W).", 1e-9, 1e9},
    {PARAM(MethodSettings, work, PARAM_CHOICE),
     "Exact at any step, or the continuous-time formula, whose bias no error bar shows.",
     .fallback = "\"unbiased\"", .choices = work_names},
    {0},
};

static const Alternative heat_bath = {"heat-bath", "Local heat bath, with overrelaxation.",
                                      heat_bath_settings, sizeof(MethodSettings)},
                         hmc = {"hmc", "Hybrid Monte Carlo.", hmc_settings, sizeof(MethodSettings)},
                         langevin = {"langevin", "Langevin steps along geodesics.",
                                     langevin_settings, sizeof(MethodSettings)};
static const Alternative flow = {"flow", "No update: the `sampler` is a flow.",
                                 (const Param[]){{0}}, sizeof(MethodSettings)};
const Alternative *const exact_methods[] = {&heat_bath, &hmc, NULL};
const Alternative *const annealing_methods[] = {&heat_bath, &hmc, &langevin, &flow, NULL};

static bool bind_target(const List *given, const Theory *from, Theory *to, Error *err) {
    bool changes = false;
    *to = *from;
    for (size_t i = 0; i < given->count; i++) {
        Coupling coupling;
        TRY(theory_find_coupling(from, given->names[i], &coupling, err) &&
            theory_set_coupling(to, coupling, ((const double *)given->items)[i], err));
        changes |= to->coupling[coupling] != from->coupling[coupling];
    }
    return (changes || FAIL(ERROR_INVALID, "no coupling differs from the theory's")) &&
           theory_check(to, err);
}

bool bind_path(const Variant *theory, const List *target, Theory *from, Theory *to, Error *err) {
    return (theory_from_variant(theory, from, err) || FAIL_IN("theory")) &&
           (bind_target(target, from, to, err) || FAIL_IN("to"));
}

bool bind_update(const Variant *method, size_t overrelaxation, Update *update, Error *err) {
    const MethodSettings *given = method->settings;
    *update =
        (Update){0, isnan(given->overrelaxation) ? overrelaxation : (size_t)given->overrelaxation,
                 given->trajectory_length, given->step_size};
    while (annealing_methods[update->method] != method->chosen)
        update->method++;
    if (update->trajectory_length > MOST_TRAJECTORY_STEPS * update->step_size)
        return FAIL(ERROR_TOO_LARGE, "step_size: a trajectory takes at most %.0f steps",
                    MOST_TRAJECTORY_STEPS);
    return true;
}

bool export_tuned(json_t *spec, const char *name, double value, Error *err) {
    if (!json_object_get(spec, name))
        SET(spec, name, json_number(value));
    return true;
}

bool export_update(const Update *update, json_t *spec, Error *err) {
    if (update->method == METHOD_HEAT_BATH)
        return export_tuned(spec, "overrelaxation", (double)update->overrelaxation, err);
    return update->method != METHOD_HMC || isnan(update->step_size) ||
           export_tuned(spec, "step_size", update->step_size, err);
}

json_t *json_observables(const Theory *theory, const Estimate *values, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        if (observable_name(theory, i))
            json_object_set_new(object, observable_name(theory, i), json_estimate(values[i]));
    return object;
}

bool report_warmup(Job *job, const Verdict *warmup, Error *err) {
    SET(job->result, "thermalisation", json_number((double)warmup->updates));
    SET(job->result, "equilibrated", json_boolean(warmup->settled));
    if (!warmup->settled)
        notes_add(&job->notes,
                  "%zu updates of thermalisation did not show that the chains are in equilibrium, "
                  "so every result may be biased; raise thermalisation",
                  warmup->updates);
    return true;
}

void add_measurement_columns(const Theory *theory, double *const *values, Table *table) {
    for (Measurement m = 0; m < MEASUREMENTS; m++)
        if (values[m]) {
            table->names[table->columns] = observable_name(theory, m);
            table->values[table->columns++] = values[m];
        }
}

bool keep_configurations(JobFiles *files, const Theory *theory, Sizes leading, const Bytes *parts,
                         size_t count, Error *err) {
    for (size_t mu = 0; mu < theory->shape.count; mu++)
        leading.values[leading.count++] = theory->shape.values[mu];
    const Anatomy anatomy = theory_anatomy(theory);
    if (anatomy.is_gauge)
        leading.values[leading.count++] = theory->shape.count;
    if (anatomy.space[0].kind != SPACE_LINE)
        leading.values[leading.count++] =
            anatomy.is_gauge ? anatomy.space[0].components : theory_site_components(theory);
    return job_files_add_array(files, CONFIGURATIONS_FILE, &leading, parts, count, err);
}
