/* `tune`: searches a method's settings on the validation set, and reports the winner on the test
 * set. All trials share one split, and no other trial's test loss is shown. */
#include "api/jobs/train.h"

enum { MOST_TRIALS = 256, MOST_COMBINATIONS = 100000 };

typedef struct {
    Source source;
    MethodChoice choice;
    List search;
    size_t trials;
    const char *name;
} Parameters;

static const Param any_item = {.type = PARAM_ANY, .size = sizeof(void *)};
static const Param candidates_item = {
    .type = PARAM_LIST, .size = sizeof(List), .max = 100, .item = &any_item};

static const Param parameters[] = {
    {PARAM_GROUP(Parameters, source, source_fields)},
    {PARAM_GROUP(Parameters, choice, method_fields)},
    {PARAM(Parameters, search, PARAM_MAP),
     "Candidate values by setting. The method's usual search if left out.", .max = 16,
     .item = &candidates_item},
    {PARAM(Parameters, trials, PARAM_SIZE), "Try at most this many combinations, drawn at random.",
     1, MOST_TRIALS, "16"},
    {PARAM(Parameters, name, PARAM_NAME),
     "Train the winner in full, and store it under this name."},
    {0},
};

/* A setting that the spec fixes is not searched by default. */
static bool prepare(Service *service, json_t *spec, Error *err) {
    TRY(source_default_method(service, spec, err));
    const char *name = json_string_value(json_object_get(spec, "method")), *key;
    const DensityMethod *method = name ? density_method(name) : NULL;
    json_t *value;
    if (!method || !method->default_search || json_object_get(spec, "search"))
        return true;
    SET(spec, "search", json_loads(method->default_search, 0, NULL));
    json_object_foreach(spec, key, value) {
        json_object_del(json_object_get(spec, "search"), key);
    }
    return true;
}

static size_t combinations(const List *search) {
    size_t count = 1;
    for (size_t s = 0; s < search->count; s++)
        count = min_size(count * ((const List *)search->items)[s].count, MOST_COMBINATIONS + 1);
    return count;
}

typedef struct {
    json_t *chosen; /* the searched settings */
    MethodChoice choice;
    double loss[SPLITS];
    const char *failure;
} Trial;

static bool make_trial(const Parameters *given, const json_t *spec, size_t combination,
                       Arena *arena, Trial *trial, Error *err) {
    const Alternative *method = given->choice.method.chosen;
    json_t *settings = KEEP(arena, json_pack("{s:s}", "method", method->name));
    *trial = (Trial){KEEP(arena, json_object())};
    for (const Param *param = method->settings; param->name; param++)
        if (json_object_get(spec, param->name))
            SET(settings, param->name, json_incref(json_object_get(spec, param->name)));
    for (size_t s = 0; s < given->search.count; s++) {
        const List *candidates = (const List *)given->search.items + s;
        const char *name = given->search.names[s];
        if (!param_find(method->settings, name) || strstr(name, "_fraction"))
            return FAIL(ERROR_INVALID,
                        "search: '%.80s' is not a setting of %s that can be searched", name,
                        method->name);
        SET(trial->chosen, name,
            json_incref(((json_t **)candidates->items)[combination % candidates->count]));
        combination /= candidates->count;
    }
    TRY(json_object_update(settings, trial->chosen) == 0 || OUT_OF_MEMORY());
    return bind_object(method_fields, settings, arena, &trial->choice, err) || FAIL_IN("search");
}

static bool make_trials(const Parameters *given, const json_t *spec, uint64_t seed, Arena *arena,
                        Trial **trials, size_t *count, Error *err) {
    const size_t all = combinations(&given->search);
    if (!given->search.count || all > MOST_COMBINATIONS)
        return FAIL(ERROR_INVALID, "search: it needs 1 to %d combinations of the settings of %s",
                    MOST_COMBINATIONS, given->choice.method.chosen->name);
    uint32_t *order = NEW(arena, uint32_t, all);
    for (size_t i = 0; i < all; i++)
        order[i] = (uint32_t)i;
    Random random = random_stream(seed, RANDOM_SEARCH, 0);
    random_shuffle(&random, order, all > given->trials ? all : 0);
    *count = min_size(all, given->trials);
    *trials = NEW(arena, Trial, *count);
    for (size_t t = 0; t < *count; t++)
        TRY(make_trial(given, spec, order[t], arena, &(*trials)[t], err));
    return true;
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    if (given->choice.replicas && !given->name)
        return FAIL(ERROR_INVALID,
                    "replicas applies only to the stored winner, so it needs a name");
    return (!given->name || check_plain_name("name", given->name, err)) &&
           make_trials(given, spec, 0, scratch, &(Trial *){0}, &(size_t){0}, err) &&
           source_check(service, &given->source, chosen_method(&given->choice)->uses_action, spec,
                        scratch, &(Schema){0}, err);
}

static bool score_trials(Job *job, const Collection *collection, Trial *trials, size_t count,
                         double share, Error *err) {
    SCRATCH(scratch);
    Batch *batches;
    size_t parts;
    FitOrder *orders = NEW(scratch, FitOrder, count);
    FitOutcome *outcomes = NEW(scratch, FitOutcome, count);
    for (size_t t = 0; t < count; t++) {
        const Recipe recipe = make_recipe(&trials[t].choice, collection, job->seed);
        orders[t] = (FitOrder){recipe.method,
                               recipe.settings,
                               {recipe.method->draws_replicas ? FIT_SCORED : FIT_CENTRAL},
                               .may_fail = true};
    }
    TRY(collection_split(collection, scratch, &batches, &parts, err));
    for (size_t p = 0; p < parts; p++) {
        job_phase(job, share * (double)p / (double)parts, share * (double)(p + 1) / (double)parts);
        TRY(!orders->method->uses_action || action_check(&batches[p], &(ActionCheck){0}, err));
        TRY(run_fits(&batches[p], orders, count, job->seed, job->mapper, scratch, outcomes, err));
        for (size_t t = 0; t < count; t++) {
            add_losses(trials[t].loss, outcomes[t].summary.loss, &batches[p], collection);
            if (outcomes[t].failure.kind)
                trials[t].failure = PRINT(job->arena, "%s", outcomes[t].failure.message);
        }
    }
    return true;
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    TrainingData data;
    Trial *trials, *best = NULL;
    size_t count;
    TRY(make_trials(given, job->spec, job->seed, scratch, &trials, &count, err));
    TRY(source_load(job, &given->source, chosen_method(&given->choice)->uses_action, scratch, &data,
                    err));
    TRY(score_trials(job, &data.collection, trials, count, given->name ? 0.5 : 1, err));
    SET(job->result, "trials", json_array());
    for (Trial *trial = trials; trial < trials + count; trial++) {
        APPEND(json_object_get(job->result, "trials"),
               json_pack("{s:O, s:o, s:o, s:o}", "settings", trial->chosen, "train_loss",
                         json_number(trial->loss[SPLIT_TRAIN]), "validation_loss",
                         json_number(trial->loss[SPLIT_VALIDATION]), "error",
                         trial->failure ? json_message(trial->failure) : json_null()));
        if (!trial->failure &&
            (!best || trial->loss[SPLIT_VALIDATION] < best->loss[SPLIT_VALIDATION]))
            best = trial;
    }
    if (!best)
        return FAIL(ERROR_INVALID, "every trial failed; the first: %s", trials->failure);
    SET(job->result, "best",
        json_pack("{s:O, s:o}", "settings", best->chosen, "loss", json_losses(best->loss)));
    best->choice.replicas = given->choice.replicas;
    const Recipe recipe = make_recipe(&best->choice, &data.collection, job->seed);
    job_phase(job, 0.5, 0.99);
    return !given->name || train_and_keep(job, given->name, &data, &recipe, err);
}

static bool estimate_memory(Service *service, const void *bound, MemoryNeed *need, Error *err) {
    const Parameters *given = bound;
    return source_estimate_memory(service, &given->source,
                                  chosen_method(&given->choice)->uses_action, SIZE_MAX, need, err);
}

const JobKind tune_job = {
    {"tune", "Search a method's settings on the validation set; report the winner on the test set.",
     parameters, sizeof(Parameters)},
    prepare,
    check,
    run,
    estimate_memory};
