/* A transformer encoder that reads an example's patches and gives a few numbers: a linear embedding
 * with learned positions, blocks of multi-head attention and a perceptron (each after a layer norm,
 * and added to its input), the mean over patches, and a perceptron as the head. */
#pragma once

#include "core/nn/dense.h"
#include "core/nn/tokens.h"

enum { MAX_ENCODER_BLOCKS = 4 };

typedef struct {
    size_t patches, patch_size;
    size_t width, heads, hidden, blocks; /* `heads` divides `width` */
    size_t outputs;
} TransformerShape;

typedef struct {
    size_t attention_norm, perceptron_norm;
    DenseLayer project, merge, widen, narrow;
} EncoderBlock;

typedef struct {
    TransformerShape shape;
    size_t weight_count; /* a multiple of LANES */
    size_t positions, final_norm;
    DenseLayer embed, head, output;
    EncoderBlock block[MAX_ENCODER_BLOCKS];
} Transformer;

void transformer_build(Transformer *transformer, const TransformerShape *shape);

/* `weights` starts zeroed. */
void transformer_initialise(const Transformer *transformer, Random *random, float *weights);

/* `patches` has `patch_size` features, and the columns of tokens.h. */
Tensor *transformer_apply(const Transformer *transformer, Tape *tape, Tensor *patches);
