#include "core/nn/tape.h"

#include <string.h>

#include "core/base/numeric.h"

enum { SLAB_SIZE = 1 << 18, ALIGNMENT = 64 };

typedef struct Slab {
    struct Slab *next;
    char *data;
    size_t size;
} Slab;

typedef struct Node {
    struct Node *previous;
    Backward *backward;
    Tensor *output;
    max_align_t saved[];
} Node;

/* A gradient whose operation is done. Using it again keeps the backward pass in cache. */
typedef struct Spare {
    struct Spare *next;
    size_t size;
} Spare;

static Slab *new_slab(Tape *tape, size_t size, Slab *next) {
    Error ignored;
    Slab *slab = arena_array(tape->arena, 1, sizeof *slab, &ignored);
    char *data = arena_array(tape->arena, size, 1, &ignored);
    if (!slab || !data)
        return NULL;
    *slab = (Slab){next, data, size};
    return slab;
}

static void *allocate(Tape *tape, size_t size) {
    size = round_up(size, ALIGNMENT);
    while (!tape->top.slab || size > tape->top.slab->size - tape->top.used) {
        Slab **next = tape->top.slab ? &tape->top.slab->next : &tape->first_slab;
        if (!*next)
            *next = new_slab(tape, max_size(2 * size, SLAB_SIZE), NULL);
        if (!*next) {
            tape->failed = true;
            return NULL;
        }
        tape->top = (TapeMark){*next, 0};
    }
    tape->top.used += size;
    return tape->top.slab->data + tape->top.used - size;
}

void tape_rewind(Tape *tape, TapeMark mark) {
    tape->top = mark;
    tape->last_node = NULL;
    tape->spares = NULL;
}

static size_t size_of(const Tensor *tensor) {
    return max_size(tensor->features * tensor->value.stride * sizeof(float), sizeof(Spare));
}

Tensor *tape_tensor(Tape *tape, size_t features, size_t columns) {
    Tensor *tensor = allocate(tape, sizeof *tensor);
    if (!tensor)
        return NULL;
    /* An odd number of cache lines per feature spreads a column over all cache sets. */
    *tensor = (Tensor){.value.stride = columns | LANES, .features = features, .columns = columns};
    tensor->value.data = allocate(tape, size_of(tensor));
    return tensor->value.data ? tensor : NULL;
}

Tensor *tape_input(Tape *tape, size_t features, size_t columns) {
    Tensor *tensor = tape_tensor(tape, features, columns);
    if (tensor) {
        tensor->constant = true;
        memset(tensor->value.data, 0, size_of(tensor));
    }
    return tensor;
}

Tensor *tape_record(Tape *tape, Tensor *output, Backward *backward, const void *saved,
                    size_t size) {
    if (!tape->gradient)
        return output;
    Node *node = allocate(tape, sizeof *node + size);
    if (!node)
        return NULL;
    *node = (Node){tape->last_node, backward, output};
    memcpy(node->saved, saved, size);
    tape->last_node = node;
    return output;
}

Matrix tape_gradient(Tape *tape, Tensor *tensor) {
    if (!tensor->gradient) {
        const size_t size = size_of(tensor);
        Spare **spare = &tape->spares;
        while (*spare && (*spare)->size != size)
            spare = &(*spare)->next;
        void *memory = *spare;
        if (memory)
            *spare = (*spare)->next;
        else
            memory = allocate(tape, size);
        tensor->gradient = memory ? memset(memory, 0, size) : NULL;
    }
    return (Matrix){tensor->gradient, tensor->value.stride};
}

bool tape_backward(Tape *tape, Error *err) {
    for (Node *node = tape->last_node; node && !tape->failed; node = node->previous) {
        Tensor *output = node->output;
        if (!output->gradient)
            continue;
        node->backward(tape, output, node->saved);
        const Spare spare = {tape->spares, size_of(output)};
        tape->spares = memcpy(output->gradient, &spare, sizeof spare);
        output->gradient = NULL;
    }
    return !tape->failed || OUT_OF_MEMORY();
}

bool tape_finish(Tape *tape, Tensor *losses, const float *weight, double *loss, Error *err) {
    if (!losses)
        return OUT_OF_MEMORY();
    double sum = 0;
    for (size_t c = 0; c < losses->columns; c++)
        sum += (double)weight[c] * losses->value.data[c];
    *loss = sum;
    if (tape->gradient && tape_gradient(tape, losses).data)
        memcpy(losses->gradient, weight, losses->columns * sizeof *weight);
    return tape_backward(tape, err);
}
