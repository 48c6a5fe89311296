/* What the jobs that read transitions off a model share. */
#pragma once

#include "api/job.h"
#include "api/model_reply.h"
#include "core/transition/line.h"

typedef struct {
    const char *model, *observable;
    size_t definition;
    Reals range;
    bool extrapolate;
} LineChoice;

extern const Param line_fields[];

bool line_open(Service *service, const LineChoice *choice, Arena *arena, OpenModel *opened,
               LineRequest *request, Error *err) MUST_CHECK;

/* Adds the observable to the spec, and pins its model. */
bool line_pin(json_t *spec, const OpenModel *opened, const LineRequest *request, Error *err)
    MUST_CHECK;

/* Adds the model's identity, the observable and the definition to the result. */
bool line_describe(Job *job, const OpenModel *opened, const LineRequest *request, Error *err)
    MUST_CHECK;

/* An interval from a field that is absent (NaN), or holds low and high. */
bool interval_from(const char *field, const Reals *given, double interval[2], Error *err)
    MUST_CHECK;

/* Null unless the value has an error, or the model gives none at all. Returns a new reference. */
json_t *json_carried(const Carried *carried, double factor);
