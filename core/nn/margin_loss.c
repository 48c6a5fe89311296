#include "core/nn/margin_loss.h"

#include "core/base/numeric.h"

typedef struct {
    Tensor *outputs;
    const float *margin;
} Saved;

/* In units of the scale: the logit of the true class, and the miss of the margin. */
typedef struct {
    double log_scale, sign, logit, miss;
} Terms;

static Terms terms_of(const Saved *op, size_t column) {
    const double centre = matrix_from(op->outputs->value, MARGIN_CENTRE).data[column],
                 log_scale = matrix_from(op->outputs->value, MARGIN_LOG_SCALE).data[column],
                 per_scale = exp(-log_scale), sign = op->margin[column] > 0 ? 1 : -1;
    return (Terms){log_scale, sign, sign * centre * per_scale,
                   (centre - op->margin[column]) * per_scale};
}

static void backward(Tape *tape, const Tensor *losses, const void *saved) {
    const Saved *op = saved;
    const Matrix to = tape_gradient(tape, op->outputs);
    for (size_t c = 0; to.data && c < losses->columns; c++) {
        const Terms t = terms_of(op, c);
        const double by_logit = -1 / (1 + exp(fmin(t.logit, 40))), by_miss = tanh(t.miss / 2),
                     incoming = losses->gradient[c];
        matrix_from(to, MARGIN_CENTRE).data[c] +=
            (float)(incoming * exp(-t.log_scale) * (t.sign * by_logit + by_miss));
        matrix_from(to, MARGIN_LOG_SCALE).data[c] +=
            (float)(incoming * (1 - t.logit * by_logit - t.miss * by_miss));
    }
}

Tensor *op_margin_loss(Tape *tape, Tensor *outputs, const float *margin) {
    Tensor *losses = outputs ? tape_tensor(tape, 1, outputs->columns) : NULL;
    if (!losses)
        return NULL;
    const Saved op = {outputs, margin};
    for (size_t c = 0; c < outputs->columns; c++) {
        const Terms t = terms_of(&op, c);
        losses->value.data[c] =
            (float)(log_add(0, -t.logit) + 2 * log_add(t.miss / 2, -t.miss / 2) + t.log_scale);
    }
    return tape_record(tape, losses, backward, &op, sizeof op);
}
