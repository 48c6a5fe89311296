/* A finished microcanonical fit, and its evaluation. */
#pragma once

#include "core/density/method.h"
#include "core/density/microcanonical/surface.h"

/* The residual flow gives q its full shape: it is the density of the variables' standardised
 * residuals, given P. Only the central fit has one, and the others share it and the design. */
typedef struct {
    Design design;
    Flow flow;
    const float *flow_weights;
} Shared;

typedef struct {
    Shared *shared;
    FixedSurface entropy, conditional[MAX_OBSERVABLES][CONDITIONAL_SURFACES];
} Fitted;

void fitted_codec(Codec *codec, Fitted *fit, bool central);

/* The evaluating half of the density seam. */
const void *fitted_read(Codec *codec, const Schema *schema, const Grid *grid, const void *central);
bool fitted_open(const void *central, Arena *arena, void **cursor, Error *err) MUST_CHECK;
bool fitted_points(void *cursor, const void *fit, const double *at, const PointRequest *request,
                   Error *err) MUST_CHECK;
bool fitted_sample(void *cursor, const double *at, Random *random, double *columns, Error *err)
    MUST_CHECK;
bool fitted_log_density(void *cursor, const double *at, const double *columns, double *out,
                        Error *err) MUST_CHECK;
