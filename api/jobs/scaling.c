/* `scaling`: takes a sweep to infinitely many steps, and fits a law to it. */
#include <gsl/gsl_cdf.h>

#include "api/jobs/anneal.h"
#include "api/jobs/sweep.h"
#include "api/model_reply.h"
#include "core/sampler/cost_laws.h"
#include "core/sampler/free_scalar.h"

#define POOR_FIT_LEVEL 1e-3

enum { LAW_VARIANCE, LAW_POWER };
static const char *const law_names[] = {"variance", "power", NULL};

typedef struct {
    size_t sweep;
    Sweep own;
    size_t law, order;
    const char *x, *y;
    Names by;
    List range;
} Parameters;

static const Param parameters[] = {
    {PARAM(Parameters, sweep, PARAM_SIZE),
     "A sweep that succeeded. Or give job and grid to run one.", 1, 1e15},
    {PARAM_GROUP(Parameters, own, sweep_fields)},
    {PARAM(Parameters, law, PARAM_CHOICE),
     "variance is y = a (L^b + c) / (epsilon^d + e) + f, and power is y = amplitude x^exponent; "
     "giving x chooses that.",
     .fallback = "\"variance\"", .choices = law_names},
    {PARAM(Parameters, x, PARAM_NAME), "For a power law: an axis or a column of the sweep."},
    {PARAM(Parameters, y, PARAM_NAME), "The column to fit.", .fallback = "\"var_w\""},
    {PARAM(Parameters, by, PARAM_NAMES),
     "Where x is a measured column: axes whose values each get a fit of their own.", .max = 8},
    {PARAM(Parameters, order, PARAM_SIZE),
     "Of the polynomial in 1 / steps. If left out: 1, but 2 for the unbiased Langevin work.", 1, 3},
    {PARAM(Parameters, range, PARAM_MAP), "By axis or column, the [lowest, highest] values to fit.",
     .max = 8, .item = &reals_item},
    {0},
};

static bool prepare(Service *service, json_t *spec, Error *err) {
    if (json_object_get(spec, "x") && !json_object_get(spec, "law"))
        SET(spec, "law", json_string(law_names[LAW_POWER]));
    return true;
}

static bool read_job(Service *service, int64_t id, Arena *arena, JobRow **row, Error *err) {
    SCRATCH(scratch);
    return job_find(BEGIN(service->db, DB_READ, scratch), id, arena, row, err);
}

/* Another `scaling` that ran its own sweep will do as well. */
static bool read_sweep(Service *service, size_t id, Arena *arena, json_t **points, Error *err) {
    JobRow *row;
    TRY(read_job(service, (int64_t)id, arena, &row, err) || FAIL_IN("sweep"));
    *points = row->result ? json_object_get(PARSE(arena, row->result),
                                            strcmp(row->kind, "sweep") == 0 ? "points" : "measured")
                          : NULL;
    return *points || FAIL(ERROR_CONFLICT, "sweep: job %zu (%s, %s) is not a sweep that succeeded",
                           id, row->kind, row->state);
}

static bool is_swept(const Sweep *sweep, const char *name) {
    return find_name(sweep->grid.names, sweep->grid.count, name) < sweep->grid.count ||
           (sweep->cases.count && json_object_get(*(json_t **)sweep->cases.items, name));
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    const Parameters *given = bound;
    const Sweep *own = &given->own;
    if (!given->sweep == !(own->job || own->grid.count || own->cases.count))
        return FAIL(ERROR_INVALID, "give either sweep, or job with a grid or cases");
    if ((given->law == LAW_POWER) != (given->x != NULL))
        return FAIL(ERROR_INVALID, "x: a power law needs it, and the variance law takes none");
    for (size_t i = 0; i < given->range.count; i++) {
        const Reals *ends = (const Reals *)given->range.items + i;
        if (ends->count != 2 || ends->values[0] > ends->values[1])
            return FAIL(ERROR_INVALID, "range: %.80s: must be [lowest, highest]",
                        given->range.names[i]);
    }
    if (given->sweep)
        return read_sweep(service, given->sweep, scratch, &(json_t *){0}, err);
    TRY(sweep_check(service, own, err));
    return given->x || (is_swept(own, "L") && is_swept(own, "epsilon")) ||
           FAIL(ERROR_INVALID, "the variance law needs a sweep over L and epsilon; for a power law "
                               "in one variable, give x");
}

/* An axis or a plain number has no error. NaN if the point has no such number. */
static Estimate column_of(const json_t *point, const char *name) {
    const json_t *cell = json_object_get(json_object_get(point, "parameters"), name);
    cell = cell ? cell : json_object_get(point, name);
    const json_t *value = json_is_object(cell) ? json_object_get(cell, "value") : cell;
    return (Estimate){json_is_number(value) ? json_number_value(value) : NAN,
                      json_number_value(json_object_get(cell, "error"))};
}

static bool check_column(json_t *points, const char *name, Error *err) {
    for (size_t i = 0; i < json_array_size(points); i++)
        if (!isnan(column_of(json_array_get(points, i), name).value))
            return true;
    return FAIL(ERROR_INVALID, "no point of the sweep has a value of '%.80s'", name);
}

/* Gathers points whose parameters agree but for the named ones, as objects with those `parameters`
 * and their `members`. */
static bool group_points(json_t *points, const char *const ignored[2], Arena *arena,
                         json_t **groups, Error *err) {
    *groups = KEEP(arena, json_object());
    for (size_t i = 0; i < json_array_size(points); i++) {
        SCRATCH(scratch);
        json_t *point = json_array_get(points, i),
               *shared = KEEP(scratch, json_copy(json_object_get(point, "parameters")));
        for (size_t k = 0; k < 2 && ignored[k]; k++)
            json_object_del(shared, ignored[k]);
        const char *key = CHECKED(json_text(shared, false, scratch, err));
        if (!json_object_get(*groups, key))
            SET(*groups, key, json_pack("{s:O, s:[]}", "parameters", shared, "members"));
        APPEND(json_object_get(json_object_get(*groups, key), "members"), json_incref(point));
    }
    return true;
}

typedef struct {
    Job *job;
    const Parameters *given;
    const char *exact_name; /* the column of y's exact values */
} Study;

static bool is_equilibrated(const Study *study, const json_t *point) {
    const bool doubtful = json_is_false(json_object_get(point, "equilibrated"));
    if (doubtful)
        notes_add(&study->job->notes,
                  "points whose chains are not known to be in equilibrium are left out");
    return !doubtful;
}

/* The protocol of the `anneal` behind a point; `known` is false for any other job. */
static bool plan_behind(const Study *study, const json_t *point, Arena *arena, AnnealPlan *plan,
                        bool *known, Error *err) {
    JobRow *row;
    TRY(read_job(study->job->service, json_integer_value(json_object_get(point, "job")), arena,
                 &row, err));
    *known = strcmp(row->kind, "anneal") == 0;
    return !*known || anneal_plan_of(PARSE(arena, row->spec), arena, plan, err);
}

static bool add_exact_limit(const Study *study, AnnealPlan plan, json_t *limit, Error *err) {
    ExactWork exact;
    plan.protocol.steps = 0;
    TRY(free_scalar_work(&plan, &exact, err));
    const char *const names[] = {"delta_f", "mean_w", "var_w"};
    const double values[] = {exact.delta_f, exact.mean_w, exact.var_w, NAN};
    const double value = values[find_name(names, COUNT_OF(names), study->given->y)];
    if (!isnan(value))
        SET(limit, study->exact_name, json_number(value));
    return true;
}

/* Makes one point of those that differ only in their steps. */
static bool extrapolate(const Study *study, const char *where, json_t *members, json_t *limit,
                        Error *err) {
    SCRATCH(scratch);
    const Parameters *given = study->given;
    LawPoint *points = NEW(scratch, LawPoint, json_array_size(members));
    size_t count = 0;
    json_t *usable = NULL;
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member = json_array_get(members, i);
        points[count] = (LawPoint){{column_of(member, "steps")}, column_of(member, given->y)};
        if (points[count].y.error > 0 && points[count].x->value > 0 &&
            is_equilibrated(study, member)) {
            usable = member;
            count++;
        }
    }
    AnnealPlan plan;
    bool annealed = false;
    TRY(!usable || plan_behind(study, usable, scratch, &plan, &annealed, err));
    const bool langevin = annealed && plan.protocol.update.method == METHOD_LANGEVIN;
    const size_t order = given->order                                     ? given->order
                         : langevin && !plan.protocol.biased && count > 2 ? 2
                                                                          : 1;
    LawFit fit;
    TRY(fit_step_limit(points, count, order, &fit, err));
    SET(limit, given->y, json_estimate(fit.parameter[0]));
    SET(limit, "chi2", json_number(fit.chi_square));
    SET(limit, "dof", json_number(fit.freedom));
    if (isnan(fit.chi_square))
        notes_add(&study->job->notes, "at %s, too few steps have a value for a fit of order %zu",
                  where, order);
    else if (fit.freedom == 0)
        notes_add(&study->job->notes, "one more number of steps would test the extrapolation");
    else if (gsl_cdf_chisq_Q(fit.chi_square, fit.freedom) < POOR_FIT_LEVEL)
        notes_add(&study->job->notes,
                  "at %s, the fit in 1 / steps is poor; use more steps, or a higher order", where);
    if (given->x && usable && !json_object_get(json_object_get(limit, "parameters"), given->x))
        json_object_set(limit, given->x, json_object_get(usable, given->x));
    return !langevin || !is_free_scalar(&plan) || add_exact_limit(study, plan, limit, err);
}

/* Without two numbers of steps at the same other settings, the points stay as they are. */
static bool take_limits(const Study *study, json_t *measured, json_t **points, Error *err) {
    SCRATCH(scratch);
    const char *x = study->given->x, *where;
    json_t *groups, *group;
    TRY(group_points(measured, (const char *[2]){"steps"}, scratch, &groups, err));
    const bool extrapolates = json_object_size(groups) < json_array_size(measured) &&
                              !isnan(column_of(json_array_get(measured, 0), "steps").value) &&
                              !(x && strcmp(x, "steps") == 0);
    SET(study->job->result, "infinite_steps", json_boolean(extrapolates));
    if (!extrapolates && !x)
        notes_add(&study->job->notes, "the sweep does not vary the steps alone, so the fit is of "
                                      "values at finitely many");
    *points = KEEP(study->job->arena, extrapolates ? json_array() : json_deep_copy(measured));
    json_object_foreach(extrapolates ? groups : NULL, where, group) {
        json_t *limit = json_pack("{s:O}", "parameters", json_object_get(group, "parameters"));
        APPEND(*points, limit);
        TRY(extrapolate(study, where, json_object_get(group, "members"), limit, err));
    }
    return true;
}

static bool is_in_range(const List *range, const json_t *point) {
    for (size_t i = 0; i < range->count; i++) {
        const double value = column_of(point, range->names[i]).value,
                     *ends = ((const Reals *)range->items)[i].values;
        if (!(value >= ends[0] && value <= ends[1]))
            return false;
    }
    return true;
}

/* Fits the column `y`. The weights are always the measured column's relative errors, so that a fit
 * of exact values can be compared; without any errors they are equal. */
static bool fit_law(const Study *study, json_t *members, const char *y, json_t *out, Error *err) {
    static const char *const names[][MOST_LAW_PARAMETERS] = {{"a", "b", "c", "d", "e", "f"},
                                                             {"amplitude", "exponent"}};
    SCRATCH(scratch);
    const Parameters *given = study->given;
    const bool exact = y != given->y;
    bool has_errors = false;
    LawPoint *points = NEW(scratch, LawPoint, json_array_size(members));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        const Estimate measured = column_of(member, given->y);
        const double value = column_of(member, y).value;
        LawPoint *point = &points[count];
        *point = (LawPoint){{column_of(member, given->x ? given->x : "L"),
                             given->x ? (Estimate){1} : column_of(member, "epsilon")},
                            {value, value * fmax(measured.error / measured.value, 1e-6)}};
        const bool usable = measured.value > 2 * measured.error && value > 0 &&
                            point->x[0].value > 0 && point->x[1].value > 0;
        count += usable && is_in_range(&given->range, member) && is_equilibrated(study, member);
        has_errors |= measured.error > 0;
        if (!usable && !exact)
            notes_add(&study->job->notes,
                      "points without clearly positive values are left out of the fit");
    }
    LawFit fit;
    TRY((given->x ? fit_power_law : fit_variance_law)(points, count, &fit, err));
    for (size_t p = 0; p < MOST_LAW_PARAMETERS && !has_errors && fit.freedom == 0 && !exact; p++) {
        fit.parameter[p].error = NAN;
        notes_add(&study->job->notes,
                  "y has no errors, and there are too few points to take them from the scatter");
    }
    for (size_t p = 0; p < MOST_LAW_PARAMETERS && names[given->law][p]; p++)
        SET(out, names[given->law][p],
            exact ? json_number(fit.parameter[p].value) : json_estimate(fit.parameter[p]));
    SET(out, "largest_miss", json_number(fit.largest_miss));
    if (exact)
        return true;
    SET(out, "points", json_integer((json_int_t)count));
    SET(out, "chi2", json_number(fit.chi_square));
    SET(out, "dof", json_number(fit.freedom));
    if (isnan(fit.chi_square))
        notes_add(&study->job->notes,
                  "a fit is null: it did not converge, or has too few points; "
                  "it needs %s",
                  given->x ? "two values of x" : "three values each of L and epsilon");
    else if (fit.freedom && gsl_cdf_chisq_Q(fit.chi_square, fit.freedom) < POOR_FIT_LEVEL)
        notes_add(&study->job->notes,
                  "the law misses the points by up to %.2g%%, beyond their errors, so its "
                  "parameters depend on the range fitted; their errors are widened",
                  100 * fit.largest_miss);
    return true;
}

static bool has_axis(json_t *points, const char *name) {
    return json_object_get(json_object_get(json_array_get(points, 0), "parameters"), name);
}

/* Axes that the law does not have get a fit for each of their values. Steps that only follow
 * another axis do not count, and a power law in a measured column parts the points only `by` the
 * named axes. */
static bool fit_laws(const Study *study, json_t *points, Error *err) {
    SCRATCH(scratch);
    const char *x = study->given->x, *where;
    json_t *fits = json_array(), *stripped = KEEP(scratch, json_array()), *groups, *group;
    SET(study->job->result, "fits", fits);
    for (size_t i = 0; i < json_array_size(points); i++) {
        json_t *point = json_deep_copy(json_array_get(points, i)),
               *axes = json_object_get(point, "parameters");
        APPEND(stripped, point);
        json_object_update(point, axes);
        json_object_del(axes, "steps");
        const Names *by = &study->given->by;
        const char *axis;
        json_t *value;
        void *next;
        const size_t swept = json_object_size(axes);
        json_object_foreach_safe(x && !has_axis(points, x) ? axes : NULL, next, axis, value) {
            if (find_name(by->values, by->count, axis) == by->count)
                json_object_del(axes, axis);
        }
        if (swept > json_object_size(axes) + 1)
            notes_add(
                &study->job->notes,
                "the points of several axes are fitted together; `by` names those to fit apart");
    }
    TRY(group_points(stripped, (const char *[]){x ? x : "L", x ? NULL : "epsilon"}, scratch,
                     &groups, err));
    json_object_foreach(groups, where, group) {
        json_t *members = json_object_get(group, "members"),
               *fit = json_pack("{s:O}", "parameters", json_object_get(group, "parameters"));
        APPEND(fits, fit);
        TRY(fit_law(study, members, study->given->y, fit, err));
        if (check_column(members, study->exact_name, &(Error){0})) {
            SET(fit, "exact", json_object());
            TRY(fit_law(study, members, study->exact_name, json_object_get(fit, "exact"), err));
        }
    }
    return true;
}

static bool run(Job *job, const void *bound, Error *err) {
    const Parameters *given = bound;
    const Study study = {job, given, PRINT(job->arena, "exact_%s", given->y)};
    json_t *measured, *points;
    TRY(given->sweep ? read_sweep(job->service, given->sweep, job->arena, &measured, err)
                     : sweep_run(job, &given->own, &measured, err));
    TRY(check_column(measured, given->y, err) &&
        check_column(measured, given->x ? given->x : "L", err) &&
        (given->x || check_column(measured, "epsilon", err)));
    for (size_t i = 0; i < given->range.count; i++)
        TRY(check_column(measured, given->range.names[i], err) || FAIL_IN("range"));
    for (size_t i = 0; i < given->by.count; i++)
        if (!has_axis(measured, given->by.values[i]))
            return FAIL(ERROR_INVALID, "by: the sweep has no axis '%.80s'", given->by.values[i]);
    TRY(take_limits(&study, measured, &points, err) && fit_laws(&study, points, err));
    SET(job->result, "points", json_incref(points));
    SET(job->result, "measured", json_incref(measured));
    return true;
}

const JobKind scaling_job = {
    {"scaling", "Extrapolate a sweep to infinitely many steps, and fit a scaling law.", parameters,
     sizeof(Parameters)},
    prepare,
    check,
    run};
