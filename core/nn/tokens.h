/* Tape operations on sequences. Token t of example e is column t * examples + e, where `examples`
 * is a multiple of LANES. Weights are given by their offset in the tape's block. */
#pragma once

#include "core/nn/tape.h"
#include "core/nn/token_kernels.h"

Tensor *op_add(Tape *tape, Tensor *a, Tensor *b);

/* Has 2 x features weights, the gains less one and then the biases: zeros leave it plain. */
Tensor *op_layer_norm(Tape *tape, size_t weights, Tensor *input);

/* Adds a learned vector to each token. Has features x tokens weights. */
Tensor *op_add_positions(Tape *tape, size_t weights, size_t tokens, Tensor *input);

/* Scaled dot-product attention of every token to all of its example's, at most MAX_TOKENS. The
 * input's features are the queries, the keys and the values, each divided among the heads. */
Tensor *op_attention(Tape *tape, size_t heads, size_t tokens, Tensor *input);

/* The mean over tokens: one column per example. */
Tensor *op_pool(Tape *tape, size_t tokens, Tensor *input);
