/* The critical mass from the finite-size scaling of the kurtosis (universality.h).
 *
 * No one order and window is right, so many are fitted and averaged by Akaike's weights. The error
 * adds their scatter to what the model's replicas and left-out fits give when carried through. */
#pragma once

#include "core/transition/chart.h"
#include "core/transition/critical.h"
#include "core/transition/scaling.h"

typedef struct {
    ScalingData data;
    size_t count;
    ScalingFit *fits; /* by falling weight */
    double criterion; /* Akaike's, of the best fit */
    Carried mass;     /* their average, bracketed or not; its misfit includes their scatter */
    double statistical_error, model_error, choice_error;
    CriticalPoint point;
    bool class_rejected; /* the data contradicts the universality class */
} KurtosisAnalysis;

/* Fails for a model without errors. The chart need not be measured. */
bool kurtosis_check(const Chart *chart, Error *err) MUST_CHECK;

/* `order` is 0 to try each. */
bool kurtosis_analyse(const Chart *chart, const Universality *universality, size_t order,
                      Arena *arena, KurtosisAnalysis *analysis, Notes *notes, Error *err)
    MUST_CHECK;
