/* What the questions to a model share: the model, opened, and the condition in the query. */
#pragma once

#include "api/model_reply.h"
#include "api/route.h"
#include "core/density/probe.h"

typedef struct {
    Probe probe;
    double given[MAX_PARAMETERS]; /* NaN where the query leaves a parameter out */
    Notes notes;
    json_t *head; /* of the reply; it starts with the model's identity */
} Question;

/* Everything lives as long as the call. */
bool question_open(Call *call, Question *question, Error *err) MUST_CHECK;

#define ERRORS_PARAM(owner)                                                        \
    {                                                                              \
        PARAM(owner, errors, PARAM_FLAG),                                          \
            "Without errors only the central fit is asked, which is much faster.", \
            .fallback = "true"                                                     \
    }
