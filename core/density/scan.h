/* Moments with errors at many points, as tasks. */
#pragma once

#include "core/density/estimate.h"

typedef struct {
    bool answered, extrapolated, bridged;
    double at[MAX_PARAMETERS];
    PointMoments moments;
} ScanPoint;

/* `given` holds MAX_PARAMETERS values per point, as `model_locate` takes them. Points outside the
 * support are not answered, and the notes say why. */
bool scan_moments(Bytes model, const double *given, size_t count, size_t column,
                  bool may_extrapolate, Mapper *mapper, ScanPoint *points, Notes *notes, Error *err)
    MUST_CHECK;
