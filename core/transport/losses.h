/* The losses of learned samplers, on LANES walkers. Each adds `share` times its value to `*loss`,
 * and `share` times its gradient to the tape's block, and needs one step's worth of tape. */
#pragma once

#include "core/transport/transport.h"

typedef struct {
    Transport *transport;
    Tape *tape;
    double share, *loss;
    float *scratch; /* LOSS_SCRATCH fields */
    float *path;    /* `path_fields` fields, for the work loss */
} Learner;

enum { LOSS_SCRATCH = 3 };

static inline size_t path_fields(const Design *design) {
    return (design->steps + 1) * (is_flow(design) ? 1 : 2);
}

/* The variance of r = dS/dt + b.grad S - div b at time t; its mean stands for dF/dt. A divergence
 * without a closed form is taken from two independent probes, whose noise cancels in the mean of
 * the product of their r. For the scalar's coupling layers, r is their work per unit of time. */
bool pinn_loss(const Learner *learner, double t, const float *field, Error *err) MUST_CHECK;

/* Carries the field along the path, and replays that. A flow's loss is the mean work, and its
 * gradient follows the path. That of nets is the work's variance with the path held fixed, whose
 * gradient is on average twice the mean work's, and needs no derivative of the action's force. */
bool work_loss(const Learner *learner, float *field, Error *err) MUST_CHECK;
