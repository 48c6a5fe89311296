#include "core/nn/flow.h"

#include <string.h>

#include "core/base/numeric.h"

typedef struct FlowLayer {
    DenseLayer shared; /* context-only units, from the layer below's */
    DenseLayer link;   /* what those below give to this layer's other units */
    DenseLayer own;    /* the other units; band d sees the variables before d */
} FlowLayer;

static size_t depth_of(const Flow *flow) {
    return flow->shape.hidden.count + 1;
}

static void build_block(Flow *flow, FlowLayer *layers) {
    const FlowShape *shape = &flow->shape;
    const size_t variables = shape->variables;
    size_t shared_below = shape->context;
    for (size_t l = 0; l < depth_of(flow); l++) {
        const bool is_output = l == shape->hidden.count;
        const Activation activation = is_output ? ACTIVATION_NONE : (Activation)shape->activation;
        FlowLayer *layer = &layers[l];
        size_t shared = 0;
        layer->own.activation = activation;
        for (size_t d = 0; d < variables; d++) {
            size_t units = is_output ? flow->affine.knob_step
                                     : (shape->hidden.values[l] + variables - 1 - d) / variables;
            if (d == 0 && !shape->given && !is_output) {
                shared = units;
                units = 0;
            }
            const Band *below = l ? &layers[l - 1].own.band[d] : NULL;
            dense_add_band(&layer->own, units,
                           below ? below->first + below->outputs : shape->given + d,
                           &flow->weight_count);
        }
        layer->shared = dense_layer(shared, shared_below, activation, &flow->weight_count);
        layer->link =
            dense_layer(layer->own.outputs, shared_below, ACTIVATION_NONE, &flow->weight_count);
        shared_below = shared;
    }
}

bool flow_build(Flow *flow, const FlowShape *shape, Arena *arena, Error *err) {
    for (size_t l = 0; l < shape->hidden.count; l++)
        if (shape->hidden.values[l] < shape->variables)
            return FAIL(ERROR_INVALID,
                        "hidden: each layer needs at least one unit per observable (%zu)",
                        shape->variables);
    const size_t knobs = AFFINE_KNOBS + (shape->bins ? spline_knobs(shape->bins) : 0);
    *flow =
        (Flow){.shape = *shape,
               .affine = {shape->given, shape->variables, 0, 0, knobs, !shape->bins},
               .spline = {shape->given, shape->variables, shape->bins, AFFINE_KNOBS, knobs, true}};
    flow->layers = NEW(arena, FlowLayer, shape->blocks * depth_of(flow));
    for (size_t b = 0; b < shape->blocks; b++)
        build_block(flow, flow->layers + b * depth_of(flow));
    flow->weight_count = round_up(flow->weight_count, LANES);
    if (flow->weight_count > MAX_FLOW_WEIGHTS)
        return FAIL(ERROR_INVALID, "blocks and hidden give %zu weights; the limit is %d",
                    flow->weight_count, MAX_FLOW_WEIGHTS);
    return true;
}

void flow_initialise(const Flow *flow, Random *random, float *weights) {
    const FlowShape *shape = &flow->shape;
    for (size_t b = 0; b < shape->blocks; b++)
        for (size_t l = 0; l < shape->hidden.count; l++) {
            const FlowLayer *layer = &flow->layers[b * depth_of(flow) + l];
            const size_t fan_in =
                l ? shape->hidden.values[l - 1] : shape->context + shape->given + shape->variables;
            const double limit = 1 / sqrt((double)fan_in);
            dense_randomise(&layer->own, limit, random, weights);
            const DenseLayer *with_bias[] = {&layer->shared, &layer->link};
            for (size_t k = 0; k < COUNT_OF(with_bias); k++) {
                dense_randomise(with_bias[k], limit, random, weights);
                for (size_t o = 0; o < with_bias[k]->outputs; o++)
                    weights[with_bias[k]->bias + o] =
                        (float)(limit * (2 * random_uniform(random) - 1));
            }
        }
}

void flow_codec(Codec *codec, Flow *flow, const float **weights) {
    FlowShape shape = flow->shape;
    codec_size(codec, &shape.variables, MAX_BANDS);
    codec_size(codec, &shape.given, MAX_BANDS);
    codec_size(codec, &shape.context, MAX_BANDS);
    codec_size(codec, &shape.blocks, MAX_FLOW_BLOCKS);
    codec_size(codec, &shape.bins, MAX_SPLINE_BINS);
    codec_size(codec, &shape.activation, ACTIVATION_NONE - 1);
    codec_size(codec, &shape.hidden.count, MAX_SIZES);
    for (size_t l = 0; l < shape.hidden.count; l++)
        codec_size(codec, &shape.hidden.values[l], MAX_FLOW_WIDTH);
    if (!codec->output &&
        codec_require(codec, shape.variables && shape.blocks && shape.hidden.count))
        codec_require(codec, flow_build(flow, &shape, codec->arena, &(Error){0}));
    codec_floats(codec, weights, flow->weight_count);
}

Tensor *flow_state(const Flow *flow, Tape *tape, size_t columns) {
    return tape_input(tape, flow->shape.given + flow->shape.variables + 1, columns);
}

/* Everything in one block that depends only on the context. */
static void block_biases(const Flow *flow, Tape *tape, size_t block, Tensor *context, bool uniform,
                         GroupBias *biases) {
    Tensor *shared = context;
    for (size_t l = 0; l < depth_of(flow); l++) {
        const FlowLayer *layer = &flow->layers[block * depth_of(flow) + l];
        biases[l] = (GroupBias){op_dense(tape, &layer->link, shared, NULL), uniform};
        shared = op_dense(tape, &layer->shared, shared, NULL);
    }
}

static Tensor *block_forward(const Flow *flow, Tape *tape, size_t block, const GroupBias *biases,
                             Tensor *state) {
    Tensor *units = state;
    for (size_t l = 0; l < depth_of(flow); l++)
        units = op_dense(tape, &flow->layers[block * depth_of(flow) + l].own, units, &biases[l]);
    state = op_bijection(tape, &flow->affine, state, units);
    return flow->shape.bins ? op_bijection(tape, &flow->spline, state, units) : state;
}

Tensor *flow_loss(const Flow *flow, Tape *tape, Tensor *context, Tensor *state) {
    for (size_t b = 0; b < flow->shape.blocks; b++) {
        GroupBias biases[MAX_SIZES + 1];
        block_biases(flow, tape, b, context, false, biases);
        state = block_forward(flow, tape, b, biases, state);
    }
    return op_gaussian_loss(tape, state, flow->shape.given);
}

bool flow_cursor_open(FlowCursor *cursor, const Flow *flow, Arena *arena, Error *err) {
    *cursor = (FlowCursor){.flow = flow, .tape = tape_new(NULL, arena)};
    cursor->biases = NEW(arena, GroupBias, flow->shape.blocks * depth_of(flow));
    return true;
}

bool flow_cursor_place(FlowCursor *cursor, const float *weights, const float *context, Error *err) {
    const Flow *flow = cursor->flow;
    Tape *tape = &cursor->tape;
    tape_clear(tape);
    tape->weights = weights;
    Tensor *input = tape_input(tape, flow->shape.context, LANES);
    for (size_t i = 0; input && i < flow->shape.context; i++)
        *matrix_from(input->value, i).data = context[i];
    for (size_t b = 0; b < flow->shape.blocks; b++)
        block_biases(flow, tape, b, input, true, cursor->biases + b * depth_of(flow));
    cursor->state = flow_state(flow, tape, FLOW_COLUMNS);
    cursor->mark = tape->top;
    return !tape->failed || OUT_OF_MEMORY();
}

static void copy_values(Tensor *to, const Tensor *from) {
    memcpy(to->value.data, from->value.data, from->features * from->value.stride * sizeof(float));
}

/* Every block reuses the same memory, which keeps the pass in cache. */
bool flow_cursor_loss(FlowCursor *cursor, const float **losses, Error *err) {
    const Flow *flow = cursor->flow;
    Tape *tape = &cursor->tape;
    Tensor *state = cursor->state;
    memset(flow_cursor_feature(cursor, state->features - 1), 0, FLOW_COLUMNS * sizeof(float));
    for (size_t b = 0; b < flow->shape.blocks; b++) {
        tape_rewind(tape, cursor->mark);
        const Tensor *next =
            block_forward(flow, tape, b, cursor->biases + b * depth_of(flow), state);
        if (!next)
            return OUT_OF_MEMORY();
        copy_values(state, next);
    }
    const Tensor *loss = op_gaussian_loss(tape, state, flow->shape.given);
    if (!loss)
        return OUT_OF_MEMORY();
    *losses = loss->value.data;
    return true;
}

void flow_cursor_draw_noise(FlowCursor *cursor, Random *random) {
    const FlowShape *shape = &cursor->flow->shape;
    RandomLanes lanes = random_lanes(random);
    for (size_t v = 0; v < shape->variables; v++)
        kernels()->random->gaussians(&lanes, flow_cursor_feature(cursor, shape->given + v),
                                     FLOW_COLUMNS);
}

/* Each variable needs only its own band of each layer, so a block costs one pass in all. */
bool flow_cursor_sample(FlowCursor *cursor, Error *err) {
    const Flow *flow = cursor->flow;
    const size_t depth = depth_of(flow);
    Tape *tape = &cursor->tape;
    tape_rewind(tape, cursor->mark);
    Tensor *state = cursor->state, *after = tape_tensor(tape, state->features, FLOW_COLUMNS);
    Tensor *units[MAX_SIZES + 2] = {state};
    for (size_t l = 0; l < depth; l++)
        units[l + 1] = tape_tensor(tape, flow->layers[l].own.outputs, FLOW_COLUMNS);
    if (tape->failed)
        return OUT_OF_MEMORY();
    for (size_t b = flow->shape.blocks; b-- > 0;) {
        copy_values(after, state);
        for (size_t v = 0; v < flow->shape.variables; v++) {
            for (size_t l = 0; l < depth; l++)
                dense_band(tape, &flow->layers[b * depth + l].own, v, units[l],
                           &cursor->biases[b * depth + l], units[l + 1]);
            if (flow->shape.bins)
                bijection_invert(&flow->spline, v, units[depth], after, state);
            bijection_invert(&flow->affine, v, units[depth], flow->shape.bins ? state : after,
                             state);
        }
    }
    return true;
}
