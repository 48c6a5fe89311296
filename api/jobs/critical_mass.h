/* The seam of `critical-mass`. The transition's chart, beta_c and the bounds' wording are written
 * once above it. */
#pragma once

#include "api/transition_reply.h"
#include "core/transition/chart.h"
#include "core/transition/critical.h"
#include "core/transition/universality.h"

/* The part of a request that says which chart. */
typedef struct {
    LineChoice line;
    const char *mass;
    List where;
    Reals window, sizes;
    size_t transition, first_order, universality;
    Universality exponents;
} ChartChoice;

extern const Param chart_fields[];
extern const char *const class_names[]; /* indexed by UniversalityClass, ended by NULL */

typedef struct {
    OpenModel opened;
    LineRequest line;
    ChartRequest request;
    Chart chart;
    size_t class;              /* a UniversalityClass */
    Universality universality; /* the class's, but for the exponents that were given */
    bool exponents_given;
} CriticalProblem;

/* Plans the chart, but does not measure it. */
bool critical_open(Service *service, const ChartChoice *choice, Arena *arena,
                   CriticalProblem *problem, Error *err) MUST_CHECK;

/* Measures the chart, within the job's present phase, and describes the problem in the result. */
bool critical_measure(Job *job, CriticalProblem *problem, Arena *arena, Error *err) MUST_CHECK;

/* Sets `am_c`, `beta_c`, `bounds` and `first_order`. */
bool add_critical_point(json_t *object, const Chart *chart, const CriticalPoint *point,
                        Notes *notes, Error *err) MUST_CHECK;

typedef struct {
    Alternative choice;
    /* Optional, at submission. The chart is planned, not measured. */
    bool (*check)(Service *service, const CriticalProblem *problem, const void *settings,
                  json_t *spec, Error *err);
    /* Has the job's progress from 0.3 on, and adds fields of its own to the result. */
    bool (*run)(Job *job, const CriticalProblem *problem, const void *settings,
                CriticalPoint *point, Error *err);
} CriticalMethod;

extern const CriticalMethod kurtosis_method, vit_method;
