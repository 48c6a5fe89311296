/* First-order reverse-mode differentiation over coarse operations.
 *
 * A network is a function that calls operations on a tape. Each operation computes its output at
 * once and, if the tape has a gradient block, records its hand-written backward pass. Weights live
 * in one block and their gradients in a matching one; layers hold offsets into both.
 *
 * When memory runs out, tensors come back NULL and operations pass NULL on, so a network checks
 * only its last result. Memory is kept across `tape_rewind`. One thread at a time. */
#pragma once

#include "core/base/arena.h"
#include "core/simd/kernels.h"

typedef struct {
    Matrix value;
    float *gradient; /* laid out as `value`; NULL until something flows back */
    size_t features, columns;
    bool constant; /* nothing needs its gradient */
} Tensor;

typedef struct Tape Tape;

/* Reads `output->gradient`, which it may overwrite, and adds to its inputs' gradients. */
typedef void Backward(Tape *tape, const Tensor *output, const void *saved);

typedef struct {
    struct Slab *slab;
    size_t used;
} TapeMark;

struct Tape {
    const float *weights;
    float *gradient; /* NULL to evaluate only */
    Arena *arena;
    struct Slab *first_slab;
    TapeMark top;
    struct Node *last_node;
    struct Spare *spares;
    bool failed;
};

static inline Tape tape_new(const float *weights, Arena *arena) {
    return (Tape){.weights = weights, .arena = arena};
}

/* Forgets the recorded operations, and the tensors made since `tape->top` was `mark`. */
void tape_rewind(Tape *tape, TapeMark mark);
static inline void tape_clear(Tape *tape) {
    tape_rewind(tape, (TapeMark){0});
}

/* Values are not initialised. `columns` is a multiple of LANES. */
Tensor *tape_tensor(Tape *tape, size_t features, size_t columns);
Tensor *tape_input(Tape *tape, size_t features, size_t columns);

/* Copies `saved`, for `backward` to read. Returns `output`. */
Tensor *tape_record(Tape *tape, Tensor *output, Backward *backward, const void *saved, size_t size);

/* The gradient to add to, zero at first; its data is NULL when memory is short. */
Matrix tape_gradient(Tape *tape, Tensor *tensor);

/* Takes the gradients that the caller has set back through the recorded operations. */
bool tape_backward(Tape *tape, Error *err) MUST_CHECK;

/* The loss: the sum of weight[c] * losses[0][c]. Adds its gradient to the tape's block, if any. */
bool tape_finish(Tape *tape, Tensor *losses, const float *weight, double *loss, Error *err)
    MUST_CHECK;
