/* What a model is about: its observables, the parameters, the volume and the action. */
#pragma once

#include "core/base/codec.h"

enum { MAX_OBSERVABLES = 32, MAX_PARAMETERS = 16, MAX_CONDITIONS = 8, MAX_BOUNDED = 4 };
enum { NO_PARAMETER = MAX_PARAMETERS };

typedef struct {
    const char *name;
    size_t estimates;    /* per row */
    double lower, upper; /* infinite where there is no bound */
    double coefficient;  /* in the action */
} Observable;

typedef struct {
    const char *name;
    double volume_power;
    bool apart; /* each of its values gets a fit of its own */
} Parameter;

/* Parameter values are passed as `at`: one number per parameter, in this order.
 *
 * The lead column is the one the coupling acts on: a row's weight is exp(coupling * tilt * lead).
 * It is an observable if the action has that one term, and otherwise one more column after them.
 * Without an action it is the first observable. */
typedef struct {
    size_t observables, parameters;
    Observable observable[MAX_OBSERVABLES];
    Parameter parameter[MAX_PARAMETERS];
    bool has_volume, has_action, per_site;
    size_t coupling, action_terms, lead;
} Schema;

void schema_codec(Codec *codec, Schema *schema);

static inline size_t schema_columns(const Schema *schema) {
    return schema->observables + (schema->lead == schema->observables);
}

bool same_parameters(const double *a, const double *b);

/* NaN if the dataset has no volume. */
double schema_volume(const Schema *schema, const double *at);
double schema_tilt(const Schema *schema, const double *at);

/* Both fail with the list of names that exist. */
bool schema_find_observable(const Schema *schema, const char *name, size_t *index, Error *err)
    MUST_CHECK;
bool schema_find_parameter(const Schema *schema, const char *name, size_t *index, Error *err)
    MUST_CHECK;

/* "beta=5.04, am=0.05", leaving out the parameter `skipped`. */
NameList schema_describe(const Schema *schema, const double *at, size_t skipped);

bool observable_is_bounded(const Observable *observable);

/* Learned densities are folded back at the bounds, which keeps them normalised. */
double observable_fold(const Observable *observable, double x);
