/* A model along its coupling, answered at once and without a job: the moments, and the line of
 * transitions. A place that the data does not support is part of the answer, not a refusal. */
#include "api/question.h"
#include "api/statistics_reply.h"
#include "core/transition/measure.h"

/* Extra points of a scan cover so many widths on each side of a transition. */
#define TRANSITION_REACH 4.0

typedef struct {
    const char *observable, *along;
    size_t count;
    bool errors, transitions;
} Query;

/* The couplings that the data supports at one place, and the transitions among them. */
typedef struct {
    Ray ray;
    size_t count;
    struct {
        Estimate coupling;
        double width;
    } transition[MAX_TRANSITIONS];
} Section;

/* Turns a lack of support into a warning. */
static bool excuse(Question *question, const Error *err) {
    if (err->kind == ERROR_UNSUPPORTED)
        notes_add(&question->notes, "%s", err->message);
    return err->kind == ERROR_UNSUPPORTED;
}

/* A flow can take seconds, which are not spent on a client that has moved on. */
static bool check_wanted(const Call *call, Error *err) {
    return !call->request.client_has_left(call->request.connection) ||
           FAIL(ERROR_MALFORMED, "the client has left");
}

static bool add_transition(const Call *call, Section *section, const Basin *basin, Error *err) {
    SCRATCH(scratch);
    Transition found;
    Measurement measurement = {&section->ray, *basin, BY_SKEWNESS, .result = &found};
    TRY(measure_central(&measurement, scratch, err));
    const Carried *coupling = &found.quantity[BY_SKEWNESS];
    Estimate estimate = {coupling->value[0], NAN};
    if (((const Query *)call->query)->errors) {
        for (size_t fit = 1; fit < coupling->fits; fit++)
            TRY(check_wanted(call, err) && measure_fit(&measurement, fit, err));
        estimate = carried_estimate(coupling);
    }
    section->transition[section->count].coupling = estimate;
    section->transition[section->count++].width = found.width;
    return true;
}

static bool cut_section(const Call *call, Question *question, size_t column, Section *section,
                        Error *err) {
    Basin basins[MAX_TRANSITIONS];
    size_t count = 0;
    TRY(check_wanted(call, err) && ray_open(&section->ray, &question->probe, column,
                                            question->given, (double[]){NAN, NAN}, false, err));
    TRY(!((const Query *)call->query)->transitions ||
        search_transitions(&section->ray, basins, &count, &question->notes, err) ||
        excuse(question, err));
    for (size_t b = 0; b < count; b++)
        TRY(add_transition(call, section, &basins[b], err) || excuse(question, err));
    return true;
}

/* Adds `parameters`, `range` and `transitions`. Where there is no support, the ray has no probe. */
static bool add_section(const Call *call, Question *question, size_t column, Section *section,
                        json_t *object, Error *err) {
    *section = (Section){0};
    if (!cut_section(call, question, column, section, err)) {
        TRY(excuse(question, err));
        *section = (Section){0};
    }
    const Ray *ray = &section->ray;
    SET(object, "parameters",
        json_parameters(&question->probe.model->schema, question->given, NO_PARAMETER));
    SET(object, "range",
        ray->probe ? json_numbers((double[]){ray->low, ray->high}, 2) : json_null());
    SET(object, "transitions", json_array());
    for (size_t t = 0; t < section->count; t++)
        APPEND(json_object_get(object, "transitions"),
               json_pack("{s:o, s:o}", "beta_pc", json_estimate(section->transition[t].coupling),
                         "width", json_number(section->transition[t].width)));
    return true;
}

static double *spread_evenly(double low, double high, size_t count, double *out) {
    for (size_t i = 0; i < count; i++)
        *out++ = i + 1 < count ? low + (high - low) * (double)i / (double)(count - 1) : high;
    return out;
}

/* `out` has room for `count` couplings, and as many for each transition. Returns how many. */
static size_t choose_couplings(const Section *section, size_t count, double *out) {
    const Ray *ray = &section->ray;
    double *end = spread_evenly(ray->low, ray->high, count, out);
    for (size_t t = 0; t < section->count; t++) {
        const double centre = section->transition[t].coupling.value,
                     reach = TRANSITION_REACH * section->transition[t].width;
        if (4 * reach < ray->high - ray->low)
            end = spread_evenly(fmax(centre - reach, ray->low), fmin(centre + reach, ray->high),
                                count, end);
    }
    return sort_distinct(out, (size_t)(end - out));
}

static bool central_moments(Question *question, Location *location, size_t column,
                            PointMoments *moments, Error *err) {
    *moments = (PointMoments){0};
    TRY(estimate_check_evidence(&question->probe, location, err) &&
        moments_gather(&question->probe, location, 0, column, moments, err));
    for (Statistic s = MEAN; s < STATISTICS; s++)
        moments->statistic[s].error = NAN;
    drop_unresolved_moments(moments->statistic,
                            location->model->schema.observable[column].estimates, &question->notes);
    return true;
}

static bool add_point(const Call *call, Question *question, Ray *ray, double coupling,
                      json_t *points, Error *err) {
    static const Estimate unknown[STATISTICS] = {{NAN}, {NAN}, {NAN}, {NAN}};
    const Model *model = question->probe.model;
    Location location;
    PointMoments moments;
    const bool supported = check_wanted(call, err) &&
                           model_locate(model, ray_at(ray, coupling), false, &location, err) &&
                           (((const Query *)call->query)->errors
                                ? estimate_moments(&question->probe, &location, ray->column,
                                                   &moments, &question->notes, err)
                                : central_moments(question, &location, ray->column, &moments, err));
    TRY(supported || excuse(question, err));
    json_t *point = json_pack("{s:o, s:b, s:b}", "coupling", json_number(coupling), "supported",
                              supported, "bridged", supported && location.bridged);
    APPEND(points, point);
    return add_moments(point, supported ? moments.statistic : unknown,
                       schema_volume(&model->schema, ray->location.at), &question->notes, err);
}

static bool begin(Call *call, Question *question, size_t *column, const Grid **grid, Error *err) {
    const ModelPart *part;
    TRY(question_open(call, question, err));
    const Schema *schema = &question->probe.model->schema;
    TRY(choose_observable(schema, ((const Query *)call->query)->observable, column, err) &&
        model_choose_part(question->probe.model, question->given, &part, err));
    *grid = &part->grid;
    SET(question->head, "observable", json_string(schema->observable[*column].name));
    if (part->grid.scan != NO_PARAMETER)
        SET(question->head, "coupling", json_string(schema->parameter[part->grid.scan].name));
    return true;
}

static bool finish(Call *call, Question *question, json_t *points, Error *err) {
    SET(question->head, "points", json_incref(points));
    SET(question->head, "warnings", json_warnings(&question->notes));
    return reply_json(call, json_incref(question->head), err);
}

static bool get_scan(Call *call, Error *err) {
    const Query *query = call->query;
    Question *question = NEW(call->arena, Question, 1);
    const Grid *grid;
    size_t column;
    Section section;
    TRY(begin(call, question, &column, &grid, err) &&
        add_section(call, question, column, &section, question->head, err));
    double *couplings = NEW(call->arena, double, (1 + section.count) * query->count);
    const size_t count =
        section.ray.probe ? choose_couplings(&section, query->count, couplings) : 0;
    json_t *points = KEEP(call->arena, json_array());
    for (size_t i = 0; i < count; i++)
        TRY(add_point(call, question, &section.ray, couplings[i], points, err));
    return finish(call, question, points, err);
}

/* Evenly spaced values, of which the nearest give way to the simulated ones. */
static size_t choose_levels(const Grid *grid, size_t parameter, size_t count, double *out) {
    const size_t simulated = grid_levels(grid, parameter, 0, grid->sites, out);
    const double low = out[0], step = (out[simulated - 1] - low) / (double)(count - 1);
    double *even = out + simulated;
    spread_evenly(low, out[simulated - 1], count, even);
    for (size_t i = 0; step > 0 && i < simulated; i++)
        even[(size_t)clamp(round((out[i] - low) / step), 0, (double)count - 1)] = out[i];
    return sort_distinct(out, simulated + count);
}

static bool get_line(Call *call, Error *err) {
    const Query *query = call->query;
    Question *question = NEW(call->arena, Question, 1);
    const Grid *grid;
    size_t column, along;
    TRY(begin(call, question, &column, &grid, err));
    TRY(schema_find_parameter(&question->probe.model->schema, query->along, &along, err) ||
        FAIL_IN("along"));
    if (along == grid->scan || !isnan(question->given[along]))
        return FAIL(ERROR_INVALID,
                    "along: %s must be neither the coupling nor given a value in the query",
                    query->along);
    double *levels = NEW(call->arena, double, grid->sites + query->count);
    const size_t count = choose_levels(grid, along, query->count, levels);
    json_t *points = KEEP(call->arena, json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *point = json_object();
        APPEND(points, point);
        question->given[along] = levels[i];
        TRY(add_section(call, question, column, &(Section){0}, point, err));
    }
    return finish(call, question, points, err);
}

static const Param shared_query[] = {
    {PARAM(Query, observable, PARAM_NAME), "If left out, pbp or the model's only observable."},
    {PARAM(Query, transitions, PARAM_FLAG), "Search for transitions, where the skewness is zero.",
     .fallback = "true"},
    ERRORS_PARAM(Query),
    {0},
};
static const Param scan_query[] = {
    {"", PARAM_OBJECT, .fields = shared_query},
    {PARAM(Query, count, PARAM_SIZE),
     "Evenly spaced couplings; a narrow transition gets as many again.", 2, 201, "41"},
    {0},
};
static const Param line_query[] = {
    {"", PARAM_OBJECT, .fields = shared_query},
    {PARAM(Query, along, PARAM_NAME), "The parameter to vary.", .fallback = "\"am\""},
    {PARAM(Query, count, PARAM_SIZE), "Evenly spaced values, besides the simulated ones.", 2, 101,
     "21"},
    {0},
};

const Route curve_routes[] = {
    {"GET", "/v1/models/{name}/scan", get_scan,
     "The supported couplings at one place, their moments, and the transitions among them.",
     SHAPE(scan_query, Query), .takes_parameters = true, .heavy = true},
    {"GET", "/v1/models/{name}/line", get_line,
     "The supported couplings and the transitions along a mass, or another parameter.",
     SHAPE(line_query, Query), .takes_parameters = true, .heavy = true},
    {0},
};
