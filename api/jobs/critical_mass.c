/* `critical-mass`: where the transition turns from first order into a crossover. */
#include "api/jobs/critical_mass.h"

#include "api/statistics_reply.h"

static const Alternative *const critical_methods[] = {&kurtosis_method.choice, &vit_method.choice,
                                                      NULL};

const char *const class_names[] = {"ising-3d", "mean-field", NULL};

static const char *const side_names[] = {"auto", "below", "above", NULL};

static const Param exponent_fields[] = {
    {PARAM(Universality, kurtosis, PARAM_REAL), "At the critical point.", 1.01, 2.99},
    {PARAM(Universality, inverse_nu, PARAM_REAL), "1/nu.", 0.1, 6},
    {PARAM(Universality, correction, PARAM_REAL), "The power of the size in the correction term.",
     -6, -0.1},
    {0},
};

static const Param real_item = {.type = PARAM_REAL, .size = sizeof(double)};

const Param chart_fields[] = {
    {PARAM_GROUP(ChartChoice, line, line_fields)},
    {PARAM(ChartChoice, mass, PARAM_NAME), "The parameter whose critical value is wanted. If left "
                                           "out, am or the only one that could be."},
    {PARAM(ChartChoice, where, PARAM_MAP),
     "Values of any other parameters that vary or are fitted apart, such as nf.",
     .max = MAX_PARAMETERS, .item = &real_item},
    {PARAM(ChartChoice, window, PARAM_REALS),
     "[low, high]: use only the simulated masses within it."},
    {PARAM(ChartChoice, sizes, PARAM_REALS), "Use only these of the simulated lattice sizes."},
    {PARAM(ChartChoice, transition, PARAM_SIZE),
     "Which of several transitions, counted from 1 along the coupling.", 1, MAX_TRANSITIONS},
    {PARAM(ChartChoice, first_order, PARAM_CHOICE),
     "On which side of the critical mass first order lies. It matters for a bound.",
     .fallback = "\"auto\"", .choices = side_names},
    {PARAM(ChartChoice, universality, PARAM_CHOICE), "The class of the critical point.",
     .fallback = "\"ising-3d\"", .choices = class_names},
    {PARAM(ChartChoice, exponents, PARAM_OBJECT), "Each replaces the class's own.",
     .fields = exponent_fields},
    {0},
};

typedef struct {
    ChartChoice chart;
    Variant method;
} Parameters;

static const Param parameters[] = {
    {PARAM_GROUP(Parameters, chart, chart_fields)},
    {PARAM(Parameters, method, PARAM_VARIANT), "How the order is told.", .fallback = "\"kurtosis\"",
     .alternatives = critical_methods},
    {0},
};

static bool choose_mass(const Model *model, const char *name, ChartRequest *request, Error *err) {
    const ModelPart *part;
    TRY(model_choose_part(model, request->held, &part, err) || FAIL_IN("where"));
    if (!name && grid_mass_axes(&part->grid) == 1)
        name = model->schema.parameter[part->grid.axis[0]].name;
    return schema_find_parameter(&model->schema, name ? name : "am", &request->mass, err) ||
           FAIL_IN("mass");
}

static void choose_universality(const ChartChoice *choice, CriticalProblem *problem) {
    problem->class = choice->universality;
    problem->universality = universality_of(choice->universality);
    double *own[] = {&problem->universality.kurtosis, &problem->universality.inverse_nu,
                     &problem->universality.correction};
    const double given[] = {choice->exponents.kurtosis, choice->exponents.inverse_nu,
                            choice->exponents.correction};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (isnormal(given[i])) {
            *own[i] = given[i];
            problem->exponents_given = true;
        }
}

bool critical_open(Service *service, const ChartChoice *choice, Arena *arena,
                   CriticalProblem *problem, Error *err) {
    *problem = (CriticalProblem){.request = {.sizes = choice->sizes,
                                             .transition = choice->transition,
                                             .side = choice->first_order}};
    TRY(line_open(service, &choice->line, arena, &problem->opened, &problem->line, err));
    const Model *model = problem->opened.model;
    ChartRequest *request = &problem->request;
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        request->held[p] = NAN;
    for (size_t w = 0; w < choice->where.count; w++) {
        size_t parameter;
        TRY(schema_find_parameter(&model->schema, choice->where.names[w], &parameter, err) ||
            FAIL_IN("where"));
        request->held[parameter] = ((const double *)choice->where.items)[w];
    }
    choose_universality(choice, problem);
    TRY(choose_mass(model, choice->mass, request, err) &&
        interval_from("window", &choice->window, request->window, err) &&
        chart_plan(model, request, arena, &problem->chart, err));
    if (!isnan(request->held[request->mass]) ||
        !isnan(request->held[problem->chart.size_parameter]))
        return FAIL(ERROR_INVALID, "where: select masses with `window`, and sizes with `sizes`");
    size_t cell = 0;
    while (!problem->chart.simulated[cell])
        cell++;
    return model_locate_ray(model, problem->chart.given + cell * MAX_PARAMETERS, true,
                            &(Location){0}, err) ||
           FAIL_IN("where");
}

bool critical_measure(Job *job, CriticalProblem *problem, Arena *arena, Error *err) {
    Chart *chart = &problem->chart;
    TRY(line_describe(job, &problem->opened, &problem->line, err) &&
        chart_measure(chart, problem->opened.stored, &problem->line, job->mapper, arena,
                      &job->notes, err));
    double held[MAX_PARAMETERS];
    bool extrapolated = false;
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        held[p] =
            isnan(problem->request.held[p]) ? chart->part->grid.at[p] : problem->request.held[p];
    held[chart->mass_parameter] = held[chart->size_parameter] = NAN;
    for (size_t cell = 0; cell < chart->masses * chart->sizes; cell++)
        extrapolated |= chart->transition[cell] && chart->transition[cell]->extrapolated;
    SET(job->result, "mass", json_string(chart->schema->parameter[chart->mass_parameter].name));
    SET(job->result, "parameters", json_parameters(chart->schema, held, chart->part->grid.scan));
    SET(job->result, "sizes", json_numbers(chart->size, chart->sizes));
    SET(job->result, "extrapolated", json_boolean(extrapolated));
    SET(job->result, "exponents",
        json_pack("{s:f, s:f, s:f}", "kurtosis", problem->universality.kurtosis, "inverse_nu",
                  problem->universality.inverse_nu, "correction",
                  problem->universality.correction));
    return true;
}

static void explain_bounds(const char *mass, const CriticalPoint *point, Notes *notes) {
    if (!isnan(point->lower))
        notes_add(notes,
                  "there is no value for am_c, only a bound: if it exists, it lies above %s=%.6g",
                  mass, point->lower);
    if (!isnan(point->upper))
        notes_add(notes,
                  "there is no value for am_c, only a bound: if it exists, it lies below %s=%.6g",
                  mass, point->upper);
    if (point->side_assumed && isnan(point->lower) != isnan(point->upper))
        notes_add(notes,
                  "the bound takes first order to lie at low %s, as for light quarks, which the "
                  "data does not show; `first_order` sets the side",
                  mass);
    if (isnan(point->lower) && isnan(point->upper))
        notes_add(notes,
                  "there is neither a value nor a bound for am_c: the data does not tell the "
                  "transition's order at any %s",
                  mass);
}

bool add_critical_point(json_t *object, const Chart *chart, const CriticalPoint *point,
                        Notes *notes, Error *err) {
    Estimate coupling = {NAN, NAN};
    double slope = NAN;
    if (isnan(point->mass.value))
        explain_bounds(chart->schema->parameter[chart->mass_parameter].name, point, notes);
    else
        TRY(chart_coupling(chart, point->mass.value, &coupling, &slope, err));
    coupling.error = hypot(coupling.error, slope * point->mass.error);
    SET(object, "am_c", json_estimate(point->mass));
    SET(object, "beta_c", json_estimate(coupling));
    SET(object, "line_slope", json_number(slope));
    SET(object, "bounds",
        json_pack("{s:o, s:o}", "lower", json_number(point->lower), "upper",
                  json_number(point->upper)));
    SET(object, "first_order", json_string(point->first_order_above ? "above" : "below"));
    return true;
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    const CriticalMethod *method = (const CriticalMethod *)given->method.chosen;
    CriticalProblem problem;
    TRY(critical_open(service, &given->chart, scratch, &problem, err));
    TRY(!method->check || method->check(service, &problem, given->method.settings, spec, err));
    return line_pin(spec, &problem.opened, &problem.line, err);
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    const CriticalMethod *method = (const CriticalMethod *)given->method.chosen;
    CriticalProblem problem;
    CriticalPoint point;
    job_phase(job, 0, 0.3);
    TRY(critical_open(job->service, &given->chart, scratch, &problem, err) &&
        critical_measure(job, &problem, scratch, err));
    SET(job->result, "method", json_string(method->choice.name));
    return method->run(job, &problem, given->method.settings, &point, err) &&
           add_critical_point(job->result, &problem.chart, &point, &job->notes, err);
}

const JobKind critical_mass_job = {{"critical-mass",
                                    "Find the mass at which first order turns into a crossover.",
                                    parameters, sizeof(Parameters)},
                                   NULL,
                                   check,
                                   run};
