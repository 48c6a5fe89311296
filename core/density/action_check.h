/* Tests the declared action against the data. For two ensembles of one family, the logarithm of the
 * ratio of their lead histograms is linear, with slope tilt times the step in the coupling. */
#pragma once

#include "core/density/collection.h"

typedef struct {
    bool checked;    /* enough histograms overlap to tell */
    Estimate factor; /* the measured slope over the declared one */
    size_t pairs;
} ActionCheck;

/* Fails on a mismatch, naming the measured factor. */
bool action_check(const Batch *batch, ActionCheck *check, Error *err) MUST_CHECK;
