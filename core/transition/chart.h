/* The transition over one mass axis and the simulated sizes: what a critical mass is found from. */
#pragma once

#include "core/base/params.h"
#include "core/transition/line.h"

/* Of the critical mass, where first order lies. */
typedef enum { SIDE_FROM_DATA, SIDE_BELOW, SIDE_ABOVE } Side;

typedef struct {
    size_t mass;                 /* the parameter */
    double held[MAX_PARAMETERS]; /* values of the others, as `model_locate` takes them */
    double window[2];            /* of masses; NaN where open */
    Reals sizes;                 /* all the simulated ones if empty */
    size_t transition; /* counted from 1 along the coupling; 0 if there should be only one */
    size_t side;
} ChartRequest;

/* Masses are the simulated ones, and for a model that interpolates, more between them. A size is
 * charted between its own lightest and heaviest simulated mass. */
typedef struct {
    const Schema *schema;
    const ModelPart *part;
    size_t mass_parameter, size_parameter, masses, sizes;
    double *mass, *size; /* rising */
    /* By mass, then size. */
    bool *simulated;
    double *given;                 /* MAX_PARAMETERS each; the mass is NaN where not charted */
    const Transition **transition; /* NULL where there is none */
    Definition definition;
    size_t chosen_transition, side;
} Chart;

/* Fails unless there are two masses and two sizes. */
bool chart_plan(const Model *model, const ChartRequest *request, Arena *arena, Chart *chart,
                Error *err) MUST_CHECK;

bool chart_measure(Chart *chart, Bytes model, const LineRequest *request, Mapper *mapper,
                   Arena *arena, Notes *notes, Error *err) MUST_CHECK;

static inline const Transition *chart_at(const Chart *chart, size_t mass, size_t size) {
    return chart->transition[mass * chart->sizes + size];
}

/* The coupling at infinite volume and any mass, from the nearest charted ones, and its slope in the
 * mass. NaN if fewer than two masses have two sizes. */
bool chart_coupling(const Chart *chart, double mass, Estimate *coupling, double *slope, Error *err)
    MUST_CHECK;
