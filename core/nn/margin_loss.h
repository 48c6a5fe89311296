/* The loss of a classifier that also says how far an example lies from the boundary of its class.
 *
 * The network's two outputs are the centre and the log scale of a logistic distribution of that
 * signed margin. So the positive class has the probability sigmoid(centre / scale). The loss is the
 * cross-entropy of the class, plus minus the log density of the margin. */
#pragma once

#include "core/nn/tape.h"

enum { MARGIN_CENTRE, MARGIN_LOG_SCALE, MARGIN_OUTPUTS };

/* `margin` has one value per column, and lasts until the tape is finished. */
Tensor *op_margin_loss(Tape *tape, Tensor *outputs, const float *margin);
