#include "core/nn/dense.h"

const char *const activation_names[] = {"relu", "tanh", "silu", "gelu", "elu", NULL};

typedef struct {
    const DenseLayer *layer;
    Tensor *input, *slope;
    GroupBias bias;
} Saved;

void dense_add_band(DenseLayer *layer, size_t outputs, size_t inputs, size_t *weight_count) {
    layer->band[layer->bands++] = (Band){layer->outputs, outputs, inputs, *weight_count};
    layer->outputs += outputs;
    *weight_count += outputs * inputs;
}

DenseLayer dense_layer(size_t outputs, size_t inputs, Activation activation, size_t *weight_count) {
    DenseLayer layer = {.activation = activation, .bias = *weight_count};
    *weight_count += outputs;
    dense_add_band(&layer, outputs, inputs, weight_count);
    return layer;
}

void dense_randomise(const DenseLayer *layer, double limit, Random *random, float *weights) {
    for (const Band *band = layer->band; band < layer->band + layer->bands; band++)
        for (size_t i = 0; i < band->outputs * band->inputs; i++)
            weights[band->weights + i] = (float)(limit * (2 * random_uniform(random) - 1));
}

static bool is_smooth(Activation activation) {
    return activation != ACTIVATION_RELU && activation != ACTIVATION_NONE;
}

static Product band_product(const Tape *tape, const Band *band, const Tensor *input,
                            Matrix output) {
    return (Product){.out = matrix_from(output, band->first),
                     .in = input->value,
                     .outputs = band->outputs,
                     .inputs = band->inputs,
                     .columns = input->columns,
                     .weights = tape->weights + band->weights,
                     .output_step = band->inputs,
                     .input_step = 1};
}

static void forward_band(const Tape *tape, const Saved *op, const Band *band, Tensor *output) {
    const DenseKernels *dense = kernels()->dense;
    const Activation activation = op->layer->activation;
    Product product = band_product(tape, band, op->input, output->value);
    product.relu = activation == ACTIVATION_RELU;
    if (op->bias.tensor) {
        product.bias = matrix_from(op->bias.tensor->value, band->first).data;
        product.bias_stride = op->bias.tensor->value.stride;
        product.bias_step = !op->bias.uniform;
    } else {
        product.bias = tape->weights + op->layer->bias + band->first;
        product.bias_stride = 1;
    }
    dense->product(&product);
    for (size_t o = band->first; is_smooth(activation) && o < band->first + band->outputs; o++)
        dense->activate(activation, matrix_from(output->value, o).data,
                        op->slope ? matrix_from(op->slope->value, o).data : NULL, output->columns);
}

void dense_band(const Tape *tape, const DenseLayer *layer, size_t band, const Tensor *input,
                const GroupBias *bias, Tensor *output) {
    forward_band(tape, &(Saved){layer, (Tensor *)input, NULL, *bias}, &layer->band[band], output);
}

static float sum_of(const float *values, size_t count) {
    float partial[LANES] = {0};
    for (size_t c = 0; c < count; c += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            partial[lane] += values[c + lane];
    for (size_t half = LANES / 2; half > 0; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            partial[lane] += partial[lane + half];
    return partial[0];
}

/* Takes the output's gradient back through the activation, in place, and on to the bias. */
static void backward_to_bias(Tape *tape, const Tensor *output, const Saved *op) {
    const DenseKernels *dense = kernels()->dense;
    const Matrix gradient = {output->gradient, output->value.stride};
    const Matrix slope = op->slope ? op->slope->value : output->value;
    const Matrix to_bias = op->bias.tensor ? tape_gradient(tape, op->bias.tensor)
                                           : (Matrix){tape->gradient + op->layer->bias, 1};
    for (size_t o = 0; to_bias.data && o < output->features; o++) {
        float *row = matrix_from(gradient, o).data, *sums = matrix_from(to_bias, o).data;
        if (op->layer->activation != ACTIVATION_NONE)
            dense->chain(!op->slope, row, matrix_from(slope, o).data, output->columns);
        if (op->bias.tensor && !op->bias.uniform)
            dense->sum_groups(row, output->columns / LANES, sums);
        else
            *sums += sum_of(row, output->columns);
    }
}

static void backward(Tape *tape, const Tensor *output, const void *saved) {
    const Saved *op = saved;
    const DenseKernels *dense = kernels()->dense;
    backward_to_bias(tape, output, op);
    const Matrix to_input = op->input->constant ? (Matrix){0} : tape_gradient(tape, op->input);
    for (const Band *band = op->layer->band; band < op->layer->band + op->layer->bands; band++) {
        const Product forward =
            band_product(tape, band, op->input, (Matrix){output->gradient, output->value.stride});
        dense->weight_gradient(&forward, tape->gradient + band->weights);
        if (to_input.data)
            dense->product(&(Product){.out = to_input,
                                      .in = forward.out,
                                      .outputs = band->inputs,
                                      .inputs = band->outputs,
                                      .columns = output->columns,
                                      .weights = forward.weights,
                                      .output_step = 1,
                                      .input_step = band->inputs});
    }
}

Tensor *op_dense(Tape *tape, const DenseLayer *layer, Tensor *input, const GroupBias *bias) {
    if (!input || (bias && !bias->tensor))
        return NULL;
    Saved op = {layer, input, NULL, bias ? *bias : (GroupBias){0}};
    Tensor *output = tape_tensor(tape, layer->outputs, input->columns);
    if (tape->gradient && is_smooth(layer->activation))
        op.slope = tape_tensor(tape, layer->outputs, input->columns);
    if (!output || tape->failed)
        return NULL;
    for (size_t b = 0; b < layer->bands; b++)
        forward_band(tape, &op, &layer->band[b], output);
    return tape_record(tape, output, backward, &op, sizeof op);
}
