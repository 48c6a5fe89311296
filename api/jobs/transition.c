/* `transition`: beta_pc, and the distribution there, over a grid of masses and sizes. */
#include "api/statistics_reply.h"
#include "api/transition_reply.h"

enum { MOST_PLACES = 5000 };

typedef struct {
    LineChoice line;
    List grid;
} Parameters;

static const Param parameters[] = {
    {PARAM_GROUP(Parameters, line, line_fields)},
    {PARAM(Parameters, grid, PARAM_MAP),
     "Values of every parameter that varies, but the coupling. If left out, the simulated ones.",
     .max = MAX_PARAMETERS, .item = &reals_item},
    {0},
};

/* The places of one mass at its simulated sizes, for the limit of infinite volume. */
typedef struct {
    size_t size_parameter, count, *place;
} Ladder;

/* The places asked for come first, then those that only the ladders need. */
typedef struct {
    OpenModel opened;
    LineRequest request;
    size_t asked, ladders;
    Buffer *given;
    Ladder *ladder;
} Plan;

static size_t places_of(const Plan *plan) {
    return plan->given->size / (MAX_PARAMETERS * sizeof(double));
}

static double *place_of(const Plan *plan, size_t place) {
    return (double *)plan->given->data + place * MAX_PARAMETERS;
}

static void add_place(Plan *plan, const double *at, size_t scan) {
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        buffer_append(plan->given, p == scan ? &(double){NAN} : &at[p], sizeof(double));
}

static bool list_places(const Parameters *given, Arena *arena, Plan *plan, Error *err) {
    const Model *model = plan->opened.model;
    plan->given = CHECKED(buffer_new(arena, err));
    if (given->grid.count) {
        double *places;
        TRY(expand_grid(&model->schema, &given->grid, MOST_PLACES, arena, &places, &plan->asked,
                        err));
        buffer_append(plan->given, places, plan->asked * MAX_PARAMETERS * sizeof *places);
    }
    for (size_t p = 0; p < model->parts && !given->grid.count; p++)
        for (size_t f = 0; f < model->part[p].grid.families; f++, plan->asked++)
            add_place(plan, grid_family_site(&model->part[p].grid, f), model->part[p].grid.scan);
    return buffer_check(plan->given, err);
}

static bool make_plan(Service *service, const Parameters *given, Arena *arena, Plan *plan,
                      Error *err) {
    *plan = (Plan){0};
    TRY(line_open(service, &given->line, arena, &plan->opened, &plan->request, err));
    TRY(list_places(given, arena, plan, err));
    plan->request.thorough = plan->asked;
    return true;
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    Plan plan;
    Probe probe;
    TRY(make_plan(service, bound, scratch, &plan, err) &&
        probe_open(&probe, plan.opened.model, scratch, err));
    for (size_t i = plan.asked; i-- > 0;) {
        if (ray_open(&(Ray){0}, &probe, 0, place_of(&plan, i), plan.request.range,
                     plan.request.may_extrapolate, err))
            break;
        if (err->kind != ERROR_UNSUPPORTED || i == 0)
            return FAIL_IN("grid");
    }
    return line_pin(spec, &plan.opened, &plan.request, err);
}

/* A parameter left out is one that does not vary, so it matches any value. */
static bool same_place(const double *a, const double *b, size_t ignored) {
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        if (p != ignored && !isnan(a[p]) && !isnan(b[p]) && !same_value(a[p], b[p]))
            return false;
    return true;
}

static bool plan_ladder(Plan *plan, Location *location, Arena *arena, Error *err) {
    const Grid *grid = &location->part->grid;
    Ladder *ladder = &plan->ladder[plan->ladders++];
    *ladder = (Ladder){grid->axis[grid->axes - 1], 0, NEW(arena, size_t, grid->families)};
    double *sizes = NEW(arena, double, grid->sites);
    const size_t count = grid_levels(grid, ladder->size_parameter, 0, grid->sites, sizes);
    for (size_t s = 0; s < count; s++) {
        location->at[ladder->size_parameter] = sizes[s];
        Surroundings around;
        grid_surround(grid, location->at, &around);
        bool simulated = true;
        for (size_t n = 0; n < around.count; n++)
            simulated &=
                grid_family_site(grid, around.family[n])[ladder->size_parameter] == sizes[s];
        if (!simulated)
            continue;
        size_t place = 0;
        while (place < plan->asked && !same_place(place_of(plan, place), location->at, grid->scan))
            place++;
        ladder->place[ladder->count++] = place < plan->asked ? place : places_of(plan);
        if (place == plan->asked)
            add_place(plan, location->at, grid->scan);
        TRY(buffer_check(plan->given, err));
    }
    return true;
}

static bool plan_ladders(Plan *plan, Arena *arena, Error *err) {
    plan->ladder = NEW(arena, Ladder, plan->asked);
    for (size_t i = 0; i < plan->asked; i++) {
        Location location;
        if (!model_locate_ray(plan->opened.model, place_of(plan, i), plan->request.may_extrapolate,
                              &location, err) ||
            !location.part->grid.has_size_axis)
            continue;
        const Grid *grid = &location.part->grid;
        size_t earlier = 0;
        while (!same_place(place_of(plan, earlier), place_of(plan, i), grid->axis[grid->axes - 1]))
            earlier++;
        if (earlier == i)
            TRY(plan_ladder(plan, &location, arena, err));
    }
    return true;
}

static bool add_quantities(Job *job, const Plan *plan, const Transition *transition, json_t *point,
                           Error *err) {
    const double volume = schema_volume(&plan->opened.model->schema, transition->at);
    const struct {
        const char *name;
        size_t quantity;
        double factor;
    } fields[] = {{"beta_pc", plan->request.definition, 1},
                  {"kurtosis", AT_KURTOSIS, 1},
                  {"susceptibility", AT_VARIANCE, volume},
                  {"variance", AT_VARIANCE, 1},
                  {"mean", AT_MEAN, 1},
                  {"gap", AT_GAP, 1},
                  {"valley_depth", AT_DEPTH, 1},
                  {"beta_skewness", BY_SKEWNESS, 1},
                  {"beta_susceptibility", BY_SUSCEPTIBILITY, 1},
                  {"beta_equal_weight", BY_EQUAL_WEIGHT, 1}};
    for (size_t f = 0; f < COUNT_OF(fields); f++) {
        SET(point, fields[f].name,
            json_carried(&transition->quantity[fields[f].quantity], fields[f].factor));
        if (!transition->width || !json_is_null(json_object_get(point, fields[f].name)))
            continue;
        const size_t quantity = fields[f].quantity;
        if (isnan(fields[f].factor))
            notes_add(&job->notes,
                      "the parameters do not give a volume, so there is no susceptibility");
        else if (quantity == BY_EQUAL_WEIGHT || quantity >= AT_GAP)
            notes_add(&job->notes, "gap, valley_depth and beta_equal_weight are null where two "
                                   "peaks do not stand out from the errors");
        else
            notes_add(&job->notes,
                      "%s is null where the model, or too many of its replicas, do not define it",
                      fields[f].name);
    }
    SET(point, "width", json_number(transition->width ? transition->width : NAN));
    return true;
}

/* One point per transition, or one of nulls. */
static bool add_points(Job *job, const Plan *plan, const Place *place, Error *err) {
    double nothing = NAN, no_weight = 0;
    Transition none = {0};
    for (size_t q = 0; q < QUANTITIES; q++)
        none.quantity[q] = (Carried){1, &nothing, &no_weight};
    for (size_t t = 0; t < max_size(place->count, 1); t++) {
        const Transition *transition = place->count ? &place->transition[t] : &none;
        json_t *point = json_pack(
            "{s:o, s:I, s:b, s:b, s:b}", "parameters",
            json_parameters(&plan->opened.model->schema, place->at, NO_PARAMETER), "transitions",
            (json_int_t)place->count, "supported", place->supported && !transition->extrapolated,
            "extrapolated", transition->extrapolated, "bridged", transition->bridged);
        APPEND(json_object_get(job->result, "points"), point);
        TRY(add_quantities(job, plan, transition, point, err));
        if (transition->extrapolated)
            SET(job->result, "extrapolated", json_true());
    }
    if (place->count > 1)
        notes_add(&job->notes,
                  "some places have several transitions, each with a point of its own");
    return true;
}

static bool add_limit(Job *job, const Plan *plan, const Ladder *ladder, const Place *places,
                      Error *err) {
    SCRATCH(scratch);
    const Schema *schema = &plan->opened.model->schema;
    const Place **rungs = NEW(scratch, const Place *, ladder->count);
    const Transition **transitions = NEW(scratch, const Transition *, ladder->count);
    double *sizes = NEW(scratch, double, ladder->count);
    size_t most = 0, count = 0;
    for (size_t r = 0; r < ladder->count; r++)
        most = max_size(most, places[ladder->place[r]].count);
    for (size_t r = 0; r < ladder->count; r++)
        if (places[ladder->place[r]].count == most) {
            rungs[count] = &places[ladder->place[r]];
            sizes[count] = rungs[count]->at[ladder->size_parameter];
            count++;
        }
    if (count < 2 || !most)
        notes_add(&job->notes, "a mass has no infinite_volume entry unless two of its simulated "
                               "sizes show the same transitions");
    for (size_t t = 0; t < most && count > 1; t++) {
        Carried limit;
        for (size_t r = 0; r < count; r++)
            transitions[r] = &rungs[r]->transition[t];
        TRY(infinite_volume_coupling(schema, transitions, count, plan->request.definition, scratch,
                                     &limit, err));
        APPEND(json_object_get(job->result, "infinite_volume"),
               json_pack("{s:o, s:o, s:o}", "parameters",
                         json_parameters(schema, rungs[0]->at, ladder->size_parameter), "sizes",
                         json_numbers(sizes, count), "beta_pc", json_carried(&limit, 1)));
    }
    return true;
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    Plan plan;
    TRY(make_plan(job->service, bound, scratch, &plan, err) && plan_ladders(&plan, scratch, err));
    Place *places = NEW(scratch, Place, places_of(&plan));
    Notes *notes = NEW(scratch, Notes, 1);
    TRY(line_measure(plan.opened.stored, &plan.request, place_of(&plan, 0), places_of(&plan),
                     job->mapper, scratch, places, notes, err));
    TRY(line_describe(job, &plan.opened, &plan.request, err));
    SET(job->result, "extrapolated", json_false());
    SET(job->result, "points", json_array());
    SET(job->result, "infinite_volume", json_array());
    for (size_t i = 0; i < plan.asked; i++)
        TRY(add_points(job, &plan, &places[i], err));
    for (size_t l = 0; l < plan.ladders; l++)
        TRY(add_limit(job, &plan, &plan.ladder[l], places, err));
    notes_merge(&job->notes, notes);
    return true;
}

const JobKind transition_job = {{"transition",
                                 "Find beta_pc, and the kurtosis, susceptibility and peaks there.",
                                 parameters, sizeof(Parameters)},
                                NULL,
                                check,
                                run};
