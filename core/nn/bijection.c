#include "core/nn/bijection.h"

#include <math.h>
#include <string.h>

typedef struct {
    const BijectionLayer *layer;
    Tensor *state, *knobs;
} Saved;

static const BijectionKernels *kernels_for(const BijectionLayer *layer) {
    return layer->bins ? kernels()->spline : kernels()->affine;
}

static size_t feature_after(const BijectionLayer *layer, size_t variable) {
    return layer->given + (layer->reverse ? layer->variables - 1 - variable : variable);
}

static size_t first_knob(const BijectionLayer *layer, size_t variable) {
    return layer->first_knob + variable * layer->knob_step;
}

static Bijection describe(const BijectionLayer *layer, size_t variable, const Tensor *knobs,
                          const Tensor *before, const Tensor *after) {
    return (Bijection){.columns = before->columns,
                       .bins = layer->bins,
                       .knobs = matrix_from(knobs->value, first_knob(layer, variable)),
                       .x = matrix_from(before->value, layer->given + variable).data,
                       .y = matrix_from(after->value, feature_after(layer, variable)).data,
                       .log_slope = matrix_from(after->value, after->features - 1).data};
}

void bijection_invert(const BijectionLayer *layer, size_t variable, const Tensor *knobs,
                      const Tensor *after, Tensor *before) {
    const Bijection map = describe(layer, variable, knobs, before, after);
    kernels_for(layer)->inverse(&map);
}

static void bijection_backward(Tape *tape, const Tensor *output, const void *saved) {
    const Saved *op = saved;
    const BijectionLayer *layer = op->layer;
    const Matrix from = {output->gradient, output->value.stride};
    const Matrix to_state = tape_gradient(tape, op->state),
                 to_knobs = tape_gradient(tape, op->knobs);
    if (tape->failed)
        return;
    const float *from_log = matrix_from(from, output->features - 1).data;
    for (size_t v = 0; v < layer->variables; v++) {
        Bijection map = describe(layer, v, op->knobs, op->state, output);
        map.knobs_gradient = matrix_from(to_knobs, first_knob(layer, v));
        map.x_gradient = matrix_from(to_state, layer->given + v).data;
        map.y_gradient = matrix_from(from, feature_after(layer, v)).data;
        map.log_slope_gradient = from_log;
        kernels_for(layer)->backward(&map);
    }
    float *to_log = matrix_from(to_state, output->features - 1).data;
    for (size_t c = 0; c < output->columns; c++)
        to_log[c] += from_log[c];
}

Tensor *op_bijection(Tape *tape, const BijectionLayer *layer, Tensor *state, Tensor *knobs) {
    Tensor *output = state && knobs ? tape_tensor(tape, state->features, state->columns) : NULL;
    if (!output)
        return NULL;
    const size_t last = state->features - 1, feature_size = state->value.stride * sizeof(float);
    memcpy(output->value.data, state->value.data, layer->given * feature_size);
    memcpy(matrix_from(output->value, last).data, matrix_from(state->value, last).data,
           feature_size);
    for (size_t v = 0; v < layer->variables; v++) {
        const Bijection map = describe(layer, v, knobs, state, output);
        kernels_for(layer)->forward(&map);
    }
    return tape_record(tape, output, bijection_backward, &(Saved){layer, state, knobs},
                       sizeof(Saved));
}

typedef struct {
    Tensor *state;
    size_t given;
} SavedLoss;

static void loss_backward(Tape *tape, const Tensor *output, const void *saved) {
    const SavedLoss *op = saved;
    const Matrix to_state = tape_gradient(tape, op->state);
    for (size_t f = op->given; to_state.data && f < op->state->features; f++) {
        const float *z = matrix_from(op->state->value, f).data;
        float *to = matrix_from(to_state, f).data;
        const bool is_log_determinant = f + 1 == op->state->features;
        for (size_t c = 0; c < output->columns; c++)
            to[c] += output->gradient[c] * (is_log_determinant ? -1 : z[c]);
    }
}

Tensor *op_gaussian_loss(Tape *tape, Tensor *state, size_t given) {
    Tensor *output = state ? tape_tensor(tape, 1, state->columns) : NULL;
    if (!output)
        return NULL;
    const size_t last = state->features - 1;
    const float normalisation = (float)(0.5 * log(2 * M_PI) * (double)(last - given));
    const float *log_determinant = matrix_from(state->value, last).data;
    float *loss = output->value.data;
    for (size_t c = 0; c < state->columns; c++)
        loss[c] = normalisation - log_determinant[c];
    for (size_t f = given; f < last; f++) {
        const float *z = matrix_from(state->value, f).data;
        for (size_t c = 0; c < state->columns; c++)
            loss[c] += 0.5f * z[c] * z[c];
    }
    return tape_record(tape, output, loss_backward, &(SavedLoss){state, given}, sizeof(SavedLoss));
}
