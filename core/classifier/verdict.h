/* A classifier's answers along a model's masses, and the mass at which they flip. */
#pragma once

#include "core/classifier/classifier.h"
#include "core/classifier/portrait.h"

typedef struct {
    double mass;
    bool simulated;
    Portrait portrait;
    Estimate margin; /* with the classifier's own error; NaN without an image */
    /* Only simulated masses, and those beside the flip, are carried through the model's fits. */
    bool carried;
    double model_error, probability; /* of first order; it allows for both errors */
} Reading;

typedef struct {
    size_t count;
    Reading *reading; /* one per mass of the chart */
    /* NaN unless there are masses of either order, each by two errors. */
    Estimate critical;
    double model_error, classifier_error;
    double above, below; /* the masses that the critical one is known to lie above and below */
} Verdict;

/* Draws the central fit's images. */
bool verdict_open(Verdict *verdict, const Studio *studio, Mapper *mapper, Arena *arena, Notes *notes,
                  Error *err) MUST_CHECK;

bool verdict_reach(Verdict *verdict, const Studio *studio, const Classifier *classifier,
                   Mapper *mapper, Notes *notes, Error *err) MUST_CHECK;
