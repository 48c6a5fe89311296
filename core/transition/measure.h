/* One transition, measured on every fit of a model. */
#pragma once

#include "core/transition/carried.h"
#include "core/transition/search.h"
#include "core/transition/two_peaks.h"

typedef enum { BY_SKEWNESS, BY_SUSCEPTIBILITY, BY_EQUAL_WEIGHT, DEFINITIONS } Definition;
extern const char *const definition_names[]; /* ended by NULL */

/* The first are the coupling by each definition. The rest are taken at the chosen one. */
enum { AT_MEAN = DEFINITIONS, AT_VARIANCE, AT_KURTOSIS, AT_GAP, AT_DEPTH, QUANTITIES };

typedef struct {
    double at[MAX_PARAMETERS];
    bool extrapolated, bridged;
    double width; /* the step in the coupling that moves the mean by one standard deviation */
    Carried quantity[QUANTITIES];
} Transition;

void transition_codec(Codec *codec, Transition *transition);

typedef struct {
    Ray *ray;
    Basin basin;
    Definition definition;
    bool thorough; /* the other definitions and the peaks too */
    Transition *result;
    /* How the peaks' balance depends on the coupling, and the central fit's at the transition. */
    double balance_slope, balance;
} Measurement;

/* Measures the central fit, and plans the others. Fails with ERROR_UNSUPPORTED if the definition
 * gives no coupling, or the data does not support it. */
bool measure_central(Measurement *measurement, Arena *arena, Error *err) MUST_CHECK;

bool measure_fit(const Measurement *measurement, size_t fit, Error *err) MUST_CHECK;
