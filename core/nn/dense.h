/* The masked dense operation, with its bias and activation.
 *
 * Units are sorted by degree, so a mask is a staircase: each band of outputs sees a prefix of the
 * inputs. Only the weights under the staircase exist. A plain layer has one band. */
#pragma once

#include "core/nn/tape.h"
#include "core/simd/random.h"

enum { MAX_BANDS = 32 };

extern const char *const activation_names[]; /* indexed by Activation, ended by NULL */

typedef struct {
    size_t first, outputs, inputs;
    size_t weights; /* offset of the outputs x inputs block */
} Band;

typedef struct {
    size_t outputs, bands;
    Band band[MAX_BANDS];
    Activation activation;
    size_t bias; /* offset, in a layer that has its own */
} DenseLayer;

/* Building a layer takes its weights from the block, by advancing `*weight_count`. */
DenseLayer dense_layer(size_t outputs, size_t inputs, Activation activation, size_t *weight_count);
void dense_add_band(DenseLayer *layer, size_t outputs, size_t inputs, size_t *weight_count);

/* Draws the weights, not the bias, uniformly within +-limit. */
void dense_randomise(const DenseLayer *layer, double limit, Random *random, float *weights);

/* A bias computed by another layer: column g serves the g-th run of LANES columns, or with
 * `uniform`, column 0 serves them all. */
typedef struct {
    Tensor *tensor;
    bool uniform;
} GroupBias;

/* `bias` is NULL for a layer made by `dense_layer`, which has its own. */
Tensor *op_dense(Tape *tape, const DenseLayer *layer, Tensor *input, const GroupBias *bias);

/* Evaluates one band into `output`, for callers that learn the inputs one at a time. */
void dense_band(const Tape *tape, const DenseLayer *layer, size_t band, const Tensor *input,
                const GroupBias *bias, Tensor *output);
