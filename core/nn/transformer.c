#include "core/nn/transformer.h"

#include "core/base/numeric.h"

static size_t reserve(size_t count, size_t *weight_count) {
    *weight_count += count;
    return *weight_count - count;
}

void transformer_build(Transformer *transformer, const TransformerShape *shape) {
    const size_t width = shape->width, hidden = shape->hidden;
    size_t count = 0;
    transformer->shape = *shape;
    transformer->embed = dense_layer(width, shape->patch_size, ACTIVATION_NONE, &count);
    transformer->positions = reserve(width * shape->patches, &count);
    for (size_t b = 0; b < shape->blocks; b++) {
        EncoderBlock *block = &transformer->block[b];
        block->attention_norm = reserve(2 * width, &count);
        block->project = dense_layer(3 * width, width, ACTIVATION_NONE, &count);
        block->merge = dense_layer(width, width, ACTIVATION_NONE, &count);
        block->perceptron_norm = reserve(2 * width, &count);
        block->widen = dense_layer(hidden, width, ACTIVATION_RELU, &count);
        block->narrow = dense_layer(width, hidden, ACTIVATION_NONE, &count);
    }
    transformer->final_norm = reserve(2 * width, &count);
    transformer->head = dense_layer(hidden, width, ACTIVATION_GELU, &count);
    transformer->output = dense_layer(shape->outputs, hidden, ACTIVATION_NONE, &count);
    transformer->weight_count = round_up(count, LANES);
}

/* A gain of 1 keeps the variance of the inputs. */
static void randomise(const DenseLayer *layer, double gain, Random *random, float *weights) {
    dense_randomise(layer, gain * sqrt(3 / (double)layer->band->inputs), random, weights);
}

void transformer_initialise(const Transformer *transformer, Random *random, float *weights) {
    const TransformerShape *shape = &transformer->shape;
    randomise(&transformer->embed, 1, random, weights);
    for (size_t i = 0; i < shape->width * shape->patches; i++)
        weights[transformer->positions + i] = (float)(0.5 * random_gaussian(random));
    for (size_t b = 0; b < shape->blocks; b++) {
        const EncoderBlock *block = &transformer->block[b];
        randomise(&block->project, 0.7, random, weights);
        randomise(&block->merge, 0.3, random, weights);
        randomise(&block->widen, 1, random, weights);
        randomise(&block->narrow, 0.3, random, weights);
    }
    randomise(&transformer->head, 1, random, weights);
    randomise(&transformer->output, 0.1, random, weights);
}

static Tensor *encode(const TransformerShape *shape, const EncoderBlock *block, Tape *tape,
                      Tensor *state) {
    Tensor *x = op_layer_norm(tape, block->attention_norm, state);
    x = op_attention(tape, shape->heads, shape->patches, op_dense(tape, &block->project, x, NULL));
    state = op_add(tape, state, op_dense(tape, &block->merge, x, NULL));
    x = op_dense(tape, &block->widen, op_layer_norm(tape, block->perceptron_norm, state), NULL);
    return op_add(tape, state, op_dense(tape, &block->narrow, x, NULL));
}

Tensor *transformer_apply(const Transformer *transformer, Tape *tape, Tensor *patches) {
    const TransformerShape *shape = &transformer->shape;
    Tensor *state = op_add_positions(tape, transformer->positions, shape->patches,
                                     op_dense(tape, &transformer->embed, patches, NULL));
    for (size_t b = 0; b < shape->blocks; b++)
        state = encode(shape, &transformer->block[b], tape, state);
    state = op_layer_norm(tape, transformer->final_norm, op_pool(tape, shape->patches, state));
    return op_dense(tape, &transformer->output, op_dense(tape, &transformer->head, state, NULL),
                    NULL);
}
