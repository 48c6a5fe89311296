#include "core/transition/chart.h"

#include <gsl/gsl_sort.h>
#include <string.h>

enum { CHARTED_STEPS = 20, INTERPOLATED_MASSES = 4 };

static bool is_wanted(const Chart *chart, const ChartRequest *request, const double *at) {
    const Grid *grid = &chart->part->grid;
    const double mass = at[chart->mass_parameter];
    bool wanted = request->sizes.count == 0;
    for (size_t s = 0; s < request->sizes.count; s++)
        wanted |= same_value(request->sizes.values[s], at[chart->size_parameter]);
    for (size_t a = 0; a < grid_mass_axes(grid); a++)
        wanted &= grid->axis[a] == chart->mass_parameter ||
                  same_value(at[grid->axis[a]], request->held[grid->axis[a]]);
    return wanted && !(mass < request->window[0]) && !(mass > request->window[1]);
}

static size_t subdivide(double *mass, size_t simulated) {
    const double longest = (mass[simulated - 1] - mass[0]) / CHARTED_STEPS;
    size_t count = simulated;
    for (size_t m = 0; m + 1 < simulated; m++) {
        const double gap = mass[m + 1] - mass[m], parts = round(gap / longest);
        for (size_t part = 1; (double)part < parts; part++)
            mass[count++] = mass[m] + gap * (double)part / parts;
    }
    return sort_distinct(mass, count);
}

static bool check_axes(const Chart *chart, const ChartRequest *request, Error *err) {
    const Grid *grid = &chart->part->grid;
    size_t own = 0;
    while (own < grid_mass_axes(grid) && grid->axis[own] != request->mass)
        own++;
    if (own == grid_mass_axes(grid))
        return FAIL(ERROR_INVALID, "a critical point needs ensembles at several values of %s",
                    chart->schema->parameter[request->mass].name);
    for (size_t a = 0; a < grid_mass_axes(grid); a++)
        if (a != own && isnan(request->held[grid->axis[a]]))
            return FAIL(ERROR_INVALID, "where: %s varies too, so give one of its simulated values",
                        chart->schema->parameter[grid->axis[a]].name);
    return grid->has_size_axis ||
           FAIL(ERROR_INVALID, "a critical point needs ensembles on at least two lattice sizes: on "
                               "one, first order cannot be told from a crossover");
}

static void plan_size(Chart *chart, const ChartRequest *request, size_t s, bool interpolates) {
    const Grid *grid = &chart->part->grid;
    Axis own = axis_empty(1);
    for (size_t m = 0; m < chart->masses; m++) {
        double *at = memcpy(chart->given + (m * chart->sizes + s) * MAX_PARAMETERS, request->held,
                            sizeof request->held);
        at[chart->mass_parameter] = chart->mass[m];
        at[chart->size_parameter] = chart->size[s];
        chart->simulated[m * chart->sizes + s] = grid_find_family(grid, at) < grid->families;
        axis_cover(&own, &chart->mass[m], chart->simulated[m * chart->sizes + s]);
    }
    for (size_t m = 0; m < chart->masses; m++)
        if (!chart->simulated[m * chart->sizes + s] &&
            (!interpolates || chart->mass[m] < own.low || chart->mass[m] > own.high))
            chart->given[(m * chart->sizes + s) * MAX_PARAMETERS + chart->mass_parameter] = NAN;
}

bool chart_plan(const Model *model, const ChartRequest *request, Arena *arena, Chart *chart,
                Error *err) {
    *chart = (Chart){&model->schema, .mass_parameter = request->mass,
                     .chosen_transition = request->transition, .side = request->side};
    TRY(model_choose_part(model, request->held, &chart->part, err) &&
        check_axes(chart, request, err));
    const Grid *grid = &chart->part->grid;
    chart->size_parameter = grid->axis[grid->axes - 1];
    chart->mass = NEW(arena, double, grid->families + 2 * CHARTED_STEPS);
    chart->size = NEW(arena, double, grid->families);
    size_t wanted = 0;
    for (size_t f = 0; f < grid->families; f++)
        if (is_wanted(chart, request, grid_family_site(grid, f))) {
            chart->mass[wanted] = grid_family_site(grid, f)[chart->mass_parameter];
            chart->size[wanted++] = grid_family_site(grid, f)[chart->size_parameter];
        }
    chart->masses = sort_distinct(chart->mass, wanted);
    chart->sizes = sort_distinct(chart->size, wanted);
    for (const double *size = request->sizes.values;
         size && size < request->sizes.values + request->sizes.count; size++) {
        size_t s = 0;
        while (s < chart->sizes && !same_value(chart->size[s], *size))
            s++;
        if (s == chart->sizes)
            return FAIL(ERROR_INVALID, "sizes: none of the selected masses was simulated at %g",
                        *size);
    }
    if (chart->masses < 2 || chart->sizes < 2)
        return FAIL(ERROR_INVALID,
                    "a critical point needs two simulated values each of %s and %s, and the "
                    "selection has %zu and %zu",
                    model->schema.parameter[chart->mass_parameter].name,
                    model->schema.parameter[chart->size_parameter].name, chart->masses,
                    chart->sizes);
    if (!model->method->keeps_rows)
        chart->masses = subdivide(chart->mass, chart->masses);
    const size_t cells = chart->masses * chart->sizes;
    chart->simulated = NEW(arena, bool, cells);
    chart->given = NEW(arena, double, (cells * MAX_PARAMETERS));
    chart->transition = NEW(arena, const Transition *, cells);
    for (size_t s = 0; s < chart->sizes; s++)
        plan_size(chart, request, s, !model->method->keeps_rows);
    return true;
}

/* Transitions are told apart by their order along the coupling, so only the places that show as
 * many as most do can be used. */
static bool choose_transitions(Chart *chart, const Place *places, const size_t *cell, size_t count,
                               Notes *notes, Error *err) {
    size_t showing[MAX_TRANSITIONS + 1] = {0}, usual = 1;
    for (size_t p = 0; p < count; p++)
        showing[places[p].count]++;
    for (size_t n = 2; n <= MAX_TRANSITIONS; n++)
        usual = showing[n] > showing[usual] / 4 ? n : usual;
    if (chart->chosen_transition ? chart->chosen_transition > usual : usual > 1)
        return FAIL(ERROR_INVALID,
                    "transition: the coupling crosses %zu; give the number of one, from 1", usual);
    for (size_t p = 0; p < count; p++)
        if (places[p].count == usual)
            chart->transition[cell[p]] =
                &places[p].transition[max_size(chart->chosen_transition, 1) - 1];
        else if (places[p].count)
            notes_add(notes, "places that do not show %zu transitions were left out", usual);
    return true;
}

bool chart_measure(Chart *chart, Bytes model, const LineRequest *request, Mapper *mapper,
                   Arena *arena, Notes *notes, Error *err) {
    SCRATCH(scratch);
    const size_t cells = chart->masses * chart->sizes;
    double *given = NEW(scratch, double, (cells * MAX_PARAMETERS));
    size_t *cell = NEW(scratch, size_t, cells), count = 0;
    for (size_t c = 0; c < cells; c++)
        if (!isnan(chart->given[c * MAX_PARAMETERS + chart->mass_parameter])) {
            memcpy(given + count * MAX_PARAMETERS, chart->given + c * MAX_PARAMETERS,
                   MAX_PARAMETERS * sizeof *given);
            cell[count++] = c;
        }
    Place *places = NEW(scratch, Place, count);
    TRY(line_measure(model, request, given, count, mapper, arena, places, notes, err));
    chart->definition = request->definition;
    return choose_transitions(chart, places, cell, count, notes, err);
}

/* Lagrange's factors at x. */
static void interpolation_factors(const double *node, size_t count, double x, double *factor) {
    for (size_t i = 0; i < count; i++) {
        factor[i] = 1;
        for (size_t j = 0; j < count; j++)
            factor[i] *= j == i ? 1 : (x - node[j]) / (node[i] - node[j]);
    }
}

static double interpolate(const double *node, const Carried *const *terms, size_t count, double x) {
    double factor[INTERPOLATED_MASSES], value = 0;
    interpolation_factors(node, count, x, factor);
    for (size_t i = 0; i < count; i++)
        value += factor[i] * terms[i]->value[0];
    return value;
}

bool chart_coupling(const Chart *chart, double mass, Estimate *coupling, double *slope,
                    Error *err) {
    SCRATCH(scratch);
    double *distance = NEW(scratch, double, chart->masses), node[INTERPOLATED_MASSES];
    size_t *order = NEW(scratch, size_t, chart->masses), count = 0;
    for (size_t m = 0; m < chart->masses; m++)
        distance[m] = fabs(chart->mass[m] - mass);
    gsl_sort_index(order, distance, 1, chart->masses);
    const Transition **sizes = NEW(scratch, const Transition *, chart->sizes);
    Carried limit[INTERPOLATED_MASSES], sum;
    const Carried *terms[INTERPOLATED_MASSES];
    for (size_t i = 0; i < chart->masses && count < INTERPOLATED_MASSES; i++) {
        size_t found = 0;
        for (size_t s = 0; s < chart->sizes; s++)
            if (chart_at(chart, order[i], s))
                sizes[found++] = chart_at(chart, order[i], s);
        if (found < 2)
            continue;
        TRY(infinite_volume_coupling(chart->schema, sizes, found, chart->definition, scratch,
                                     &limit[count], err));
        node[count] = chart->mass[order[i]];
        terms[count] = &limit[count];
        count++;
    }
    *coupling = (Estimate){NAN, NAN};
    *slope = NAN;
    if (count < 2)
        return true;
    double factor[INTERPOLATED_MASSES];
    interpolation_factors(node, count, mass, factor);
    TRY(carried_sum(terms, factor, count, scratch, &sum, err));
    sum.misfit = hypot(sum.misfit, sum.value[0] - interpolate(node, terms, count - 1, mass));
    *coupling = carried_estimate(&sum);
    const double step = 0.01 * (node[1] - node[0]);
    *slope = (interpolate(node, terms, count, mass + step) - sum.value[0]) / step;
    return true;
}
