/* A condition placed in a model: which part answers, whether the data supports it, and how each fit
 * enters its errors. */
#pragma once

#include "core/density/folds.h"
#include "core/density/model.h"

typedef struct {
    const Model *model;
    const ModelPart *part;
    double at[MAX_PARAMETERS];
    bool may_extrapolate;
    bool extrapolated;     /* outside the support */
    bool bridged;          /* between couplings whose histograms do not overlap */
    bool valley_unsampled; /* a neighbouring family has two phases, and no rows between them */
    Surroundings around;
    FoldWeights folds[MAX_PARAMETERS];
} Location;

/* `given` is NaN for the parameters left out, which must be ones that do not vary. Outside the
 * support it fails with ERROR_UNSUPPORTED, naming the supported range, unless it may extrapolate.
 */
bool model_locate(const Model *model, const double *given, bool may_extrapolate, Location *location,
                  Error *err) MUST_CHECK;

/* The same without the coupling, whose supported range is then in `around`. */
bool model_locate_ray(const Model *model, const double *given, bool may_extrapolate,
                      Location *location, Error *err) MUST_CHECK;

/* The part that the parameters fitted apart select. */
bool model_choose_part(const Model *model, const double *given, const ModelPart **chosen,
                       Error *err) MUST_CHECK;

/* Passes if extrapolating is allowed, marking the location; otherwise completes `err`'s message. */
bool location_excuse(Location *location, Error *err) MUST_CHECK;

/* A value's squared error is the sum over fits of this weight times its squared difference from
 * the central fit's value. */
double location_fit_weight(const Location *location, const Fit *fit);
