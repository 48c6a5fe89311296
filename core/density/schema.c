#include "core/density/schema.h"

#include <stdio.h>

#include "core/base/numeric.h"
#include "core/table/table.h"

void schema_codec(Codec *codec, Schema *schema) {
    codec_size(codec, &schema->observables, MAX_OBSERVABLES);
    size_t bounded = 0;
    for (Observable *o = schema->observable; o < schema->observable + schema->observables; o++) {
        codec_text(codec, &o->name);
        codec_size(codec, &o->estimates, MAX_COLUMNS);
        codec_real(codec, &o->lower);
        codec_real(codec, &o->upper);
        codec_real(codec, &o->coefficient);
        bounded += observable_is_bounded(o);
        codec_require(codec, is_column_name(o->name));
    }
    codec_size(codec, &schema->parameters, MAX_PARAMETERS);
    for (Parameter *p = schema->parameter; p < schema->parameter + schema->parameters; p++) {
        codec_text(codec, &p->name);
        codec_real(codec, &p->volume_power);
        codec_flag(codec, &p->apart);
        codec_require(codec, is_column_name(p->name));
    }
    codec_flag(codec, &schema->has_volume);
    codec_flag(codec, &schema->has_action);
    codec_flag(codec, &schema->per_site);
    codec_size(codec, &schema->coupling, NO_PARAMETER);
    codec_size(codec, &schema->action_terms, MAX_COLUMNS);
    codec_size(codec, &schema->lead, schema->observables);
    codec_require(codec, schema->observables && bounded <= MAX_BOUNDED &&
                             (!schema->has_action || schema->coupling < schema->parameters));
}

bool same_parameters(const double *a, const double *b) {
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        if (a[p] != b[p])
            return false;
    return true;
}

double schema_volume(const Schema *schema, const double *at) {
    double volume = 1;
    for (size_t p = 0; p < schema->parameters; p++)
        if (schema->parameter[p].volume_power != 0)
            volume *= pow(at[p], schema->parameter[p].volume_power);
    return schema->has_volume ? volume : NAN;
}

double schema_tilt(const Schema *schema, const double *at) {
    const double coefficient =
        schema->lead < schema->observables ? schema->observable[schema->lead].coefficient : 1;
    return coefficient * (schema->per_site ? schema_volume(schema, at) : 1);
}

static bool find_among(const char *const *names, size_t count, const char *kind, const char *name,
                       size_t *index, Error *err) {
    *index = find_name(names, count, name);
    return *index < count || FAIL(ERROR_INVALID, "there is no %s '%s'; the %ss are %s", kind, name,
                                  kind, join_names(names, count).text);
}

bool schema_find_observable(const Schema *schema, const char *name, size_t *index, Error *err) {
    const char *names[MAX_OBSERVABLES] = {0};
    for (size_t o = 0; o < schema->observables; o++)
        names[o] = schema->observable[o].name;
    return find_among(names, schema->observables, "observable", name, index, err);
}

bool schema_find_parameter(const Schema *schema, const char *name, size_t *index, Error *err) {
    const char *names[MAX_PARAMETERS] = {0};
    for (size_t p = 0; p < schema->parameters; p++)
        names[p] = schema->parameter[p].name;
    return find_among(names, schema->parameters, "parameter", name, index, err);
}

NameList schema_describe(const Schema *schema, const double *at, size_t skipped) {
    char settings[MAX_PARAMETERS][MAX_NAME_LENGTH + 32];
    const char *names[MAX_PARAMETERS] = {0};
    size_t count = 0;
    for (size_t p = 0; p < schema->parameters; p++)
        if (p != skipped) {
            snprintf(settings[count], sizeof settings[0], "%s=%.10g", schema->parameter[p].name,
                     at[p]);
            names[count] = settings[count];
            count++;
        }
    return count ? join_names(names, count) : (NameList){"these parameters"};
}

bool observable_is_bounded(const Observable *observable) {
    return isfinite(observable->lower) || isfinite(observable->upper);
}

double observable_fold(const Observable *observable, double x) {
    if (x < observable->lower)
        return fmin(2 * observable->lower - x, observable->upper);
    return x > observable->upper ? fmax(2 * observable->upper - x, observable->lower) : x;
}
