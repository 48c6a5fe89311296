#include "core/nn/trainer.h"

#include <string.h>

#include "core/base/numeric.h"

#define GRADIENT_LIMIT 5.0
#define WARM_UP_STEPS 100.0
#define AVERAGED_SHARE 0.1     /* of the steps so far */
#define LONGEST_AVERAGE 1000.0 /* steps */
#define DIVERGED_EXCESS 0.5    /* over the untrained loss */

bool trainer_open(Trainer *trainer, const Objective *objective, const Schedule *schedule,
                  Arena *arena, Error *err) {
    *trainer =
        (Trainer){.objective = *objective, .schedule = *schedule, .tape = tape_new(NULL, arena)};
    float **blocks[] = {&trainer->weights,  &trainer->gradient, &trainer->momentum,
                        &trainer->variance, &trainer->average,  &trainer->best};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        *blocks[i] = NEW(arena, float, objective->weight_count);
    return true;
}

void trainer_codec(Codec *codec, Trainer *trainer) {
    float *blocks[] = {trainer->weights, trainer->momentum, trainer->variance, trainer->average,
                       trainer->best};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        codec_block(codec, blocks[i], trainer->objective.weight_count * sizeof(float));
    codec_size(codec, &trainer->steps_done, SIZE_MAX);
    codec_size(codec, &trainer->best_epoch, SIZE_MAX);
    codec_block(codec, &trainer->untrained, sizeof(Score));
    codec_block(codec, &trainer->best_score, sizeof(Score));
}

static Tape *prepare_tape(Trainer *trainer, const float *weights, float *gradient) {
    tape_clear(&trainer->tape);
    trainer->tape.weights = weights;
    trainer->tape.gradient = gradient;
    return &trainer->tape;
}

static bool score_weights(Trainer *trainer, const float *weights, Score *score, Error *err) {
    return trainer->objective.score(trainer->objective.context,
                                    prepare_tape(trainer, weights, NULL), score, err);
}

static bool diverged(const Trainer *trainer, const char *symptom, Error *err) {
    return FAIL(ERROR_INVALID, "training diverged: %s after %zu steps; lower learning_rate (%g)",
                symptom, trainer->steps_done, trainer->schedule.learning_rate);
}

static double total_steps(const Trainer *trainer) {
    return (double)trainer->schedule.epochs * (double)trainer->objective.steps_per_epoch;
}

static bool descend(Trainer *trainer, Error *err) {
    const Objective *objective = &trainer->objective;
    double loss;
    TRY(objective->loss(objective->context,
                        prepare_tape(trainer, trainer->weights, trainer->gradient),
                        trainer_epochs_done(trainer),
                        trainer->steps_done % objective->steps_per_epoch, &loss, err));
    const double norm =
        sqrt((double)kernels()->adam->squared_norm(trainer->gradient, objective->weight_count));
    if (!isfinite(loss) || !isfinite(norm))
        return diverged(trainer, "the loss is no longer finite", err);

    const double step = (double)++trainer->steps_done, total = total_steps(trainer);
    const double warm_up = fmin(1, step / fmin(WARM_UP_STEPS, total / 10));
    const double rate =
        trainer->schedule.learning_rate * warm_up * (1 + cos(M_PI * (step - 1) / total)) / 2;
    kernels()->adam->step(
        &(AdamStep){trainer->weights, trainer->gradient, trainer->momentum, trainer->variance,
                    trainer->average, objective->weight_count,
                    .gradient_scale = (float)(GRADIENT_LIMIT / fmax(norm, GRADIENT_LIMIT)),
                    .step_size = (float)(rate / (1 - pow(ADAM_MOMENTUM_DECAY, step))),
                    .variance_correction = (float)(1 / (1 - pow(ADAM_VARIANCE_DECAY, step))),
                    .averaging = (float)(1 / clamp(AVERAGED_SHARE * step, 1, LONGEST_AVERAGE))});
    return true;
}

static bool end_epoch(Trainer *trainer, TaskReport *report, Error *err) {
    const size_t epoch = trainer_epochs_done(trainer), patience = trainer->schedule.patience;
    Score score;
    TRY(score_weights(trainer, trainer->average, &score, err));
    if (!isfinite(score.train) || !isfinite(score.validation))
        return diverged(trainer, "the loss is no longer finite", err);
    task_record(report, "train_loss", epoch, score.train);
    task_record(report, "validation_loss", epoch, score.validation);
    if (epoch == 1 || score.validation < trainer->best_score.validation) {
        memcpy(trainer->best, trainer->average, trainer->objective.weight_count * sizeof(float));
        trainer->best_epoch = epoch;
        trainer->best_score = score;
    }
    report->finished =
        epoch == trainer->schedule.epochs || (patience && epoch - trainer->best_epoch >= patience);
    if (report->finished &&
        fmax(score.train, trainer->best_score.train) > trainer->untrained.train + DIVERGED_EXCESS)
        return diverged(trainer, "the loss is above the untrained network's", err);
    return true;
}

bool trainer_step(Trainer *trainer, TaskReport *report, Error *err) {
    if (trainer->steps_done == 0)
        TRY(score_weights(trainer, trainer->weights, &trainer->untrained, err));
    TRY(descend(trainer, err));
    report->progress = (double)trainer->steps_done / total_steps(trainer);
    return trainer->steps_done % trainer->objective.steps_per_epoch ||
           end_epoch(trainer, report, err);
}
