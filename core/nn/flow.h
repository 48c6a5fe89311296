/* A conditional masked autoregressive flow, affine or with splines.
 *
 * Each block is a MADE that gives every variable's map from the earlier variables, the given
 * inputs and the context; the order reverses between blocks. The context is the same for a whole
 * run of LANES columns, so the units that see nothing else are computed once per run, and reach
 * the other units as a bias. */
#pragma once

#include "core/base/codec.h"
#include "core/base/params.h"
#include "core/nn/bijection.h"
#include "core/nn/dense.h"

enum {
    MAX_FLOW_BLOCKS = 64,
    MAX_FLOW_WIDTH = 2048,
    MAX_FLOW_WEIGHTS = 1 << 24,
    FLOW_COLUMNS = 256
};

typedef struct {
    size_t variables, given, context;
    size_t blocks, bins; /* no bins: affine */
    Sizes hidden;
    size_t activation;
} FlowShape;

typedef struct {
    FlowShape shape;
    struct FlowLayer *layers; /* blocks x (hidden.count + 1) */
    BijectionLayer affine, spline;
    size_t weight_count;
} Flow;

bool flow_build(Flow *flow, const FlowShape *shape, Arena *arena, Error *err) MUST_CHECK;

/* Random hidden layers and zero output layers: the identity map. `weights` starts zeroed. */
void flow_initialise(const Flow *flow, Random *random, float *weights);

/* The shape and the weights. */
void flow_codec(Codec *codec, Flow *flow, const float **weights);

/* A zeroed state, for the caller to fill: the given inputs, then the variables. */
Tensor *flow_state(const Flow *flow, Tape *tape, size_t columns);

/* Minus the log density of each column of `state`. Column g of `context` serves its g-th run. */
Tensor *flow_loss(const Flow *flow, Tape *tape, Tensor *context, Tensor *state);

/* Evaluation at one context, FLOW_COLUMNS at a time: fill `state`, then call either direction. */
typedef struct {
    const Flow *flow;
    Tape tape;
    TapeMark mark;
    GroupBias *biases;
    Tensor *state;
} FlowCursor;

bool flow_cursor_open(FlowCursor *cursor, const Flow *flow, Arena *arena, Error *err) MUST_CHECK;
bool flow_cursor_place(FlowCursor *cursor, const float *weights, const float *context, Error *err)
    MUST_CHECK;

static inline float *flow_cursor_feature(const FlowCursor *cursor, size_t feature) {
    return matrix_from(cursor->state->value, feature).data;
}

/* `*losses` lasts until the cursor's next use. */
bool flow_cursor_loss(FlowCursor *cursor, const float **losses, Error *err) MUST_CHECK;

void flow_cursor_draw_noise(FlowCursor *cursor, Random *random);

/* Turns the Gaussian noise in the state's variables into samples, in place. */
bool flow_cursor_sample(FlowCursor *cursor, Error *err) MUST_CHECK;
