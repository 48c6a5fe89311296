/* `tricritical`: extrapolates critical masses to the point where they vanish. */
#include "core/transition/tricritical.h"

#include <gsl/gsl_cdf.h>

#include "api/job.h"
#include "db/jobs.h"

enum { MOST_MASSES = 200 };

typedef enum { IN_NT, IN_NF, IN_BETA } Variable;
static const char *const variable_names[] = {"nt", "nf", "beta", NULL};

typedef struct {
    double nt, nf, line_slope;
    Estimate am_c, beta_c;
} Given;

static const Param estimate_fields[] = {
    {PARAM(Estimate, value, PARAM_REAL), "The value.", .required = true},
    {PARAM(Estimate, error, PARAM_REAL), "Its standard error.", 0, 1e300, .required = true},
    {0},
};

static const Param given_fields[] = {
    {PARAM(Given, nt, PARAM_REAL), "The temporal extent.", 1, 1e6},
    {PARAM(Given, nf, PARAM_REAL), "The number of flavours."},
    {PARAM(Given, am_c, PARAM_OBJECT), "The critical mass.", .required = true,
     .fields = estimate_fields},
    {PARAM(Given, beta_c, PARAM_OBJECT), "The critical coupling.", .fields = estimate_fields},
    {PARAM(Given, line_slope, PARAM_REAL),
     "d beta_pc / d am, which ties the error of beta_c to that of am_c."},
    {0},
};

static const Param given_item = {
    .type = PARAM_OBJECT, .size = sizeof(Given), .fields = given_fields};

typedef struct {
    Reals jobs;
    List points;
    size_t variable;
} Parameters;

static const Param parameters[] = {
    {PARAM(Parameters, jobs, PARAM_REALS), "Ids of critical-mass jobs that have succeeded.", 1,
     1e15, .whole = true},
    {PARAM(Parameters, points, PARAM_LIST), "Critical masses from elsewhere.", .max = MOST_MASSES,
     .item = &given_item},
    {PARAM(Parameters, variable, PARAM_CHOICE), "What is extrapolated: 1/nt, nf or beta.",
     .required = true, .choices = variable_names},
    {0},
};

static bool read_job(Service *service, int64_t id, Given *given, Error *err) {
    SCRATCH(scratch);
    JobRow *row;
    TRY(job_find(BEGIN(service->db, DB_READ, scratch), id, scratch, &row, err));
    if (strcmp(row->kind, critical_mass_job.choice.name) != 0 || !row->result)
        return FAIL(ERROR_INVALID, "it is not a critical-mass job that has succeeded, but %s, %s",
                    row->kind, row->state);
    json_t *result = PARSE(scratch, row->result), *point = KEEP(scratch, json_object());
    if (!json_is_number(json_object_get(json_object_get(result, "am_c"), "error")))
        return FAIL(ERROR_INVALID, "it found no critical mass with an error");
    for (const Param *field = given_fields; field->name; field++) {
        json_t *value = json_object_get(
            field->offset <= offsetof(Given, nf) ? json_object_get(result, "parameters") : result,
            field->name);
        if (json_is_number(value) || json_is_number(json_object_get(value, "error")))
            SET(point, field->name, json_incref(value));
    }
    return bind_object(given_fields, point, scratch, given, err);
}

static bool convert(const Given *given, Variable variable, CriticalMass *mass, Error *err) {
    if (!(given->am_c.value > 0 && given->am_c.error > 0))
        return FAIL(ERROR_INVALID, "am_c and its error must be positive");
    *mass = (CriticalMass){given->am_c, variable == IN_NT   ? 1 / given->nt
                                        : variable == IN_NF ? given->nf
                                                            : given->beta_c.value};
    if (!isnormal(mass->x))
        return FAIL(ERROR_INVALID, "it gives no %s",
                    variable == IN_BETA ? "beta_c" : variable_names[variable]);
    if (variable == IN_BETA) {
        mass->x_slope = isnan(given->line_slope) ? 0 : given->line_slope;
        mass->x_error =
            sqrt(fmax(square(given->beta_c.error) - square(mass->x_slope * given->am_c.error), 0));
    }
    return true;
}

/* Two jobs at one nt and nf rest on the same data, so they are not independent. */
static bool check_beside_earlier(const Given *given, size_t i, bool is_job, Variable variable,
                                 Error *err) {
    for (const Given *earlier = given; earlier < given + i; earlier++) {
        const bool nt_differs = fabs(given[i].nt - earlier->nt) > 0,
                   nf_differs = fabs(given[i].nf - earlier->nf) > 0;
        if (variable == IN_NT   ? nf_differs
            : variable == IN_NF ? nt_differs
                                : nt_differs && nf_differs)
            return FAIL(ERROR_INVALID, "only one of nt and nf may differ between the masses%s",
                        variable == IN_BETA ? "" : ", the `variable`");
        if (is_job && !nt_differs && !nf_differs)
            return FAIL(ERROR_INVALID, "an earlier job has the same nt and nf; list one result for "
                                       "each, and give independent repeats as `points`");
    }
    return true;
}

static bool gather(Service *service, const Parameters *chosen, Arena *arena, CriticalMass **masses,
                   size_t *count, Error *err) {
    const size_t jobs = chosen->jobs.count;
    *count = jobs + chosen->points.count;
    if (*count < 2 || jobs > MOST_MASSES)
        return FAIL(ERROR_INVALID, "give from 2 to %d critical masses, as `jobs` or `points`",
                    MOST_MASSES);
    Given *given = NEW(arena, Given, *count);
    *masses = NEW(arena, CriticalMass, *count);
    bool varies = false;
    for (size_t i = 0; i < *count; i++) {
        const char *name = i < jobs ? PRINT(arena, "jobs: job %.0f", chosen->jobs.values[i])
                                    : PRINT(arena, "points[%zu]", i - jobs);
        if (i >= jobs)
            given[i] = ((const Given *)chosen->points.items)[i - jobs];
        TRY(((i >= jobs || read_job(service, (int64_t)chosen->jobs.values[i], &given[i], err)) &&
             check_beside_earlier(given, i, i < jobs, chosen->variable, err) &&
             convert(&given[i], chosen->variable, &(*masses)[i], err)) ||
            FAIL_IN("%s", name));
        varies |= (*masses)[i].x != (*masses)->x;
    }
    return varies || FAIL(ERROR_INVALID, "variable: every mass has the same %s",
                          variable_names[chosen->variable]);
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    return gather(service, bound, scratch, &(CriticalMass *){0}, &(size_t){0}, err);
}

static Estimate in_variable(Estimate x, Variable variable) {
    return variable != IN_NT       ? x
           : x.value > 2 * x.error ? (Estimate){1 / x.value, x.error / square(x.value)}
                                   : (Estimate){NAN, NAN};
}

static json_t *json_fit(const TricriticalFit *fit, Variable variable) {
    const Estimate *constant = fit->constant;
    if (isnan(constant->value))
        return json_null();
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "tricritical",
        json_estimate(in_variable(*constant, variable)), "x_tric", json_estimate(*constant), "a",
        json_estimate(constant[TRICRITICAL_A]), "b", json_estimate(constant[TRICRITICAL_B]),
        "chi_square", json_number(fit->chi_square), "degrees_of_freedom", json_number(fit->freedom),
        "p_value",
        json_number(fit->freedom > 0 ? gsl_cdf_chisq_Q(fit->chi_square, fit->freedom) : NAN));
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    const Parameters *chosen = bound;
    CriticalMass *masses;
    size_t count;
    TricriticalFit leading, next;
    TRY(gather(job->service, chosen, scratch, &masses, &count, err) &&
        tricritical_fit(masses, count, 2, &leading, err) &&
        tricritical_fit(masses, count, 3, &next, err));
    const TricriticalFit *best = isnan(next.constant->value) ? &leading : &next;
    const Estimate found = in_variable(*best->constant, chosen->variable);
    SET(job->result, "variable", json_string(variable_names[chosen->variable]));
    SET(job->result, "tricritical", json_estimate(found));
    SET(job->result, "x_tric", json_estimate(*best->constant));
    SET(job->result, "leading_order", json_fit(&leading, chosen->variable));
    SET(job->result, "next_order", json_fit(&next, chosen->variable));
    SET(job->result, "points", json_array());
    for (size_t i = 0; i < count; i++)
        APPEND(json_object_get(job->result, "points"),
               json_pack("{s:f, s:o}", "x", masses[i].x, "am_c", json_estimate(masses[i].mass)));
    if (isnan(best->constant->value))
        notes_add(&job->notes, "the masses do not determine the fit");
    else if (isnan(found.value))
        notes_add(&job->notes, "1/nt is not clearly positive at the tricritical point, so there "
                               "may be none at finite nt");
    if (best == &next && fabs(next.constant->value - leading.constant->value) >
                             3 * hypot(next.constant->error, leading.constant->error))
        notes_add(
            &job->notes,
            "the two orders disagree, so a further one may matter too; lighter masses would tell");
    if (best == &leading)
        notes_add(&job->notes, "there is no fit at next order, which needs three distinct masses; "
                               "the error leaves that order out");
    if (best->freedom == 0)
        notes_add(&job->notes, "the fit has no degrees of freedom, so nothing tests its form");
    else if (gsl_cdf_chisq_Q(best->chi_square, best->freedom) < 0.01)
        notes_add(
            &job->notes,
            "the tricritical form fits poorly; the heaviest masses may lie outside its range");
    return true;
}

const JobKind tricritical_job = {
    {"tricritical", "Extrapolate critical masses at several nt or nf to the tricritical point.",
     parameters, sizeof(Parameters)},
    NULL,
    check,
    run};
