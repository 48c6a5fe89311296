/* A classifier's answers along a model's masses, and the mass at which they flip. */
#pragma once

#include "core/classifier/classifier.h"
#include "core/classifier/portrait.h"
#include "core/transition/critical.h"

typedef struct {
    double mass;
    bool simulated;
    Portrait portrait;
    Estimate margin; /* with the classifier's own error; NaN without an image */
    /* Only simulated masses, and those beside the flip, are carried through the model's fits. */
    bool carried;
    double model_error, probability; /* of first order; it allows for both errors */
    int label;                       /* the user's: 1 for first order, -1 for a crossover, or 0 */
} Reading;

typedef struct {
    size_t count;
    Reading *reading; /* one per mass of the chart */
    /* It has a value if there are masses of either order, each by two errors or by its label. */
    CriticalPoint point;
    double model_error, classifier_error;
} Verdict;

/* Draws the central fit's images. */
bool verdict_open(Verdict *verdict, const Studio *studio, Mapper *mapper, Arena *arena,
                  Notes *notes, Error *err) MUST_CHECK;

bool verdict_reach(Verdict *verdict, const Studio *studio, const Classifier *classifier,
                   Mapper *mapper, Notes *notes, Error *err) MUST_CHECK;
