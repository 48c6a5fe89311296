/* A classifier and its answers, as JSON. */
#pragma once

#include "api/json.h"
#include "core/classifier/verdict.h"

/* Its universality class, or "labels". */
const char *teacher_name(size_t teacher);

/* Adds `method`, `trained_on`, `volume_ratios`, `networks`, `weights` and `held_out`. */
bool add_classifier(json_t *object, const Classifier *classifier, Error *err) MUST_CHECK;

/* Adds `masses`, with their images, `curve` and `error_budget`. */
bool add_verdict(json_t *object, const Studio *studio, const Verdict *verdict, Error *err)
    MUST_CHECK;
