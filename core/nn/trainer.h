/* The one training loop: Adam with a warm-up and a cosine decay, clipped gradients, and early
 * stopping. What is scored after each epoch, and kept, is a running average of the weights, which
 * is free of the last batches' noise. */
#pragma once

#include "core/base/task.h"
#include "core/nn/tape.h"

typedef struct {
    size_t epochs;
    size_t patience; /* epochs without improvement before stopping; 0 never stops */
    double learning_rate;
} Schedule;

typedef struct {
    double train, validation;
} Score;

typedef struct {
    void *context;
    size_t weight_count; /* a multiple of LANES */
    size_t steps_per_epoch;
    /* Records one batch on the cleared tape and takes its gradient back. It must depend only on the
     * epoch, the step and what the caller checkpoints, so that a resumed run repeats an
     * uninterrupted one. */
    bool (*loss)(void *context, Tape *tape, size_t epoch, size_t step, double *loss, Error *err);
    bool (*score)(void *context, Tape *tape, Score *score, Error *err);
} Objective;

typedef struct {
    Objective objective;
    Schedule schedule;
    Tape tape;
    float *weights, *gradient, *momentum, *variance, *average, *best;
    size_t steps_done, best_epoch;
    Score untrained, best_score;
} Trainer;

/* The caller then fills `weights`, or restores a checkpoint. */
bool trainer_open(Trainer *trainer, const Objective *objective, const Schedule *schedule,
                  Arena *arena, Error *err) MUST_CHECK;

/* Takes one step, and records `train_loss` and `validation_loss` at the end of an epoch. Once the
 * report says finished, `best` holds the result. Fails if the run diverges. */
bool trainer_step(Trainer *trainer, TaskReport *report, Error *err) MUST_CHECK;

/* The checkpoint of an open trainer. */
void trainer_codec(Codec *codec, Trainer *trainer);

static inline size_t trainer_epochs_done(const Trainer *trainer) {
    return trainer->steps_done / trainer->objective.steps_per_epoch;
}
