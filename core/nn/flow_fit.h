/* Maximum-likelihood training of a flow on groups of rows, each group with one context. A batch is
 * made of runs of LANES rows, each run drawn from one group. */
#pragma once

#include "core/nn/flow.h"
#include "core/nn/trainer.h"

typedef enum { SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_TEST, SPLITS } Split;

/* Row numbers; a row may be listed several times. */
typedef struct {
    const uint32_t *rows;
    size_t count;
} RowList;

typedef struct {
    const float *context;
    const float *values; /* row by row: the given inputs, then the variables */
    RowList split[SPLITS];
} FlowGroup;

typedef struct {
    FlowShape shape;
    Schedule schedule;
    size_t batch; /* rounded up to a multiple of LANES */
    uint64_t seed;
    double loss_offset; /* turns the loss into the caller's units */
    const FlowGroup *groups;
    size_t group_count;
} FlowProblem;

typedef struct {
    FlowProblem problem;
    Flow flow;
    Trainer trainer;
    struct RunList *runs; /* one list per split, then the training rows that are scored */
    size_t shuffled_epoch;
    float *row_weights;
} FlowFit;

/* `fit` must not move afterwards. Drive it with `trainer_step(&fit->trainer, ...)`. */
bool flow_fit_open(FlowFit *fit, const FlowProblem *problem, Arena *arena, Error *err) MUST_CHECK;

/* The best weights' mean loss on a split; NaN if it is empty. */
bool flow_fit_loss(FlowFit *fit, Split split, double *loss, Error *err) MUST_CHECK;

/* Training rows seen so far, summed over epochs. */
size_t flow_fit_rows_trained(const FlowFit *fit);
