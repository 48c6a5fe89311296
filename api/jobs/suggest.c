/* `suggest`: the next simulations, ranked by what they would do for the critical mass. */
#include "core/transition/suggest.h"

#include "api/jobs/critical_mass.h"
#include "api/statistics_reply.h"

enum { FEWEST_GOOD_REPLICAS = 30 };

typedef struct {
    ChartChoice chart;
    Costs costs;
} Parameters;

static const Param cost_fields[] = {
    {PARAM(Costs, budget, PARAM_REAL),
     "What may be spent, in units of the cost of the model's data.", 1e-3, 1e3, "1"},
    {PARAM(Costs, runs, PARAM_SIZE),
     "Equal parts of the budget; parts that go to one place make one longer run.", 1,
     MAX_SUGGESTIONS, "8"},
    {PARAM(Costs, volume_power, PARAM_REAL), "A row's cost grows with this power of the volume.", 0,
     4, "1.25"},
    {PARAM(Costs, mass_power, PARAM_REAL), "And with this power of the mass.", -8, 8, "-1"},
    {0},
};

static const Param parameters[] = {
    {PARAM_GROUP(Parameters, chart, chart_fields)},
    {PARAM_GROUP(Parameters, costs, cost_fields)},
    {0},
};

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    CriticalProblem problem;
    TRY(critical_open(service, &((const Parameters *)bound)->chart, scratch, &problem, err) &&
        kurtosis_check(&problem.chart, err));
    if (!problem.chart.schema->has_volume)
        return FAIL(ERROR_INVALID, "model: its parameters give no volume, so a run has no cost");
    for (size_t s = 0; s < problem.chart.part->grid.sites; s++)
        if (grid_site(&problem.chart.part->grid, s)[problem.chart.mass_parameter] <= 0 &&
            ((const Parameters *)bound)->costs.mass_power != 0)
            return FAIL(ERROR_INVALID,
                        "mass_power: set it to 0, since some masses are not positive");
    return line_pin(spec, &problem.opened, &problem.line, err);
}

static json_t *json_run(const Schema *schema, const Suggestion *run) {
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "parameters",
                     json_parameters(schema, run->at, NO_PARAMETER), "length",
                     json_number(run->rows), "tau_int", json_number(run->tau), "cost",
                     json_number(run->cost), "gain", json_number(run->gain), "gain_per_cost",
                     json_number(run->gain / run->cost), "error_after",
                     json_number(run->error_after));
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    CriticalProblem problem;
    KurtosisAnalysis analysis;
    Probe probe;
    Suggestion runs[MAX_SUGGESTIONS];
    size_t count;
    TRY(critical_open(job->service, &given->chart, scratch, &problem, err) &&
        critical_measure(job, &problem, scratch, err));
    TRY(kurtosis_analyse(&problem.chart, &problem.universality, 0, scratch, &analysis, &job->notes,
                         err) &&
        add_critical_point(job->result, &problem.chart, &analysis.point, &job->notes, err));
    TRY(probe_open(&probe, problem.opened.model, scratch, err));
    probe.rough = true;
    TRY(suggest_runs(&probe, problem.line.column, &problem.chart, &analysis, &given->costs, runs,
                     &count, err));
    SET(job->result, "points", json_array());
    for (size_t r = 0; r < count; r++)
        APPEND(json_object_get(job->result, "points"), json_run(problem.chart.schema, &runs[r]));
    if (!count)
        notes_add(&job->notes, "the data does not tell where the critical mass lies, so no run "
                               "stands out; a larger lattice tells the order best");
    else if (isnan(runs->gain))
        notes_add(&job->notes,
                  "these runs lie beyond the masses in use, to bracket the critical mass; their "
                  "couplings are extrapolated, so scan around them");
    else if (problem.chart.part->resampled < FEWEST_GOOD_REPLICAS)
        notes_add(&job->notes,
                  "with so few replicas the ranking is rough; train with "
                  "%d or more",
                  FEWEST_GOOD_REPLICAS);
    return true;
}

const JobKind suggest_job = {
    {"suggest",
     "Rank the next simulations by how much they would shrink the error of am_c for their cost.",
     parameters, sizeof(Parameters)},
    NULL,
    check,
    run};
