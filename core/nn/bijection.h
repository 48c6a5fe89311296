/* The tape operations that move a flow's state. The state's features are `given` inputs that pass
 * through unchanged, then the variables, then the log-determinant so far. */
#pragma once

#include "core/nn/tape.h"

enum { AFFINE_KNOBS = 2 };
static inline size_t spline_knobs(size_t bins) {
    return 3 * bins - 1;
}

typedef struct {
    size_t given, variables;
    size_t bins;                  /* of the spline; 0 for the affine map */
    size_t first_knob, knob_step; /* variable v reads its knobs from first_knob + v * knob_step */
    bool reverse;                 /* the variables come out in reverse order */
} BijectionLayer;

Tensor *op_bijection(Tape *tape, const BijectionLayer *layer, Tensor *state, Tensor *knobs);

/* Recovers one variable of `before` from `after`. They may be the same tensor if the layer does
 * not reverse. */
void bijection_invert(const BijectionLayer *layer, size_t variable, const Tensor *knobs,
                      const Tensor *after, Tensor *before);

/* Minus the log density of each column, when the state's variables are standard Gaussian. */
Tensor *op_gaussian_loss(Tape *tape, Tensor *state, size_t given);
