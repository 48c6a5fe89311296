#include "core/nn/flow_fit.h"

#include <string.h>

#include "core/base/numeric.h"

enum { SCORED_TRAIN = SPLITS, RUN_LISTS, FEWEST_SCORED_RUNS = 256 };

typedef struct {
    uint32_t group, count;
    const uint32_t *rows;
} Run;

typedef struct RunList {
    Run *runs;
    uint32_t *order; /* of the runs */
    uint32_t *rows;  /* what the runs point into */
    size_t count;
} RunList;

static bool list_runs(const FlowProblem *problem, Split split, RunList *list, Arena *arena,
                      Error *err) {
    size_t total = 0;
    for (size_t g = 0; g < problem->group_count; g++)
        total += problem->groups[g].split[split].count;
    list->runs = NEW(arena, Run, total / LANES + problem->group_count);
    list->order = NEW(arena, uint32_t, total / LANES + problem->group_count);
    const uint32_t *rows = list->rows = NEW(arena, uint32_t, total);
    for (size_t g = 0; g < problem->group_count; g++) {
        const size_t count = problem->groups[g].split[split].count;
        for (size_t i = 0; i < count; i += LANES)
            list->runs[list->count++] =
                (Run){(uint32_t)g, (uint32_t)min_size(LANES, count - i), rows + i};
        rows += count;
    }
    return true;
}

/* Deals each group's rows into its runs, and orders the runs, afresh from (seed, round). */
static void deal(const FlowProblem *problem, Split split, size_t round, RunList *list) {
    Random random = random_stream(problem->seed, RANDOM_SHUFFLE, round);
    uint32_t *rows = list->rows;
    for (size_t g = 0; g < problem->group_count; g++) {
        const RowList *source = &problem->groups[g].split[split];
        for (size_t i = 0; i < source->count; i++)
            rows[i] = source->rows[i];
        random_shuffle(&random, rows, source->count);
        rows += source->count;
    }
    for (size_t r = 0; r < list->count; r++)
        list->order[r] = (uint32_t)r;
    random_shuffle(&random, list->order, list->count);
}

/* The summed loss of up to `most` runs from `first` on, each row weighted by `weight`. */
static bool batch_loss(FlowFit *fit, Tape *tape, const RunList *list, size_t first, size_t most,
                       float weight, double *loss, size_t *rows, Error *err) {
    const FlowShape *shape = &fit->problem.shape;
    const size_t runs = min_size(most, list->count - first),
                 width = shape->given + shape->variables;
    tape_clear(tape);
    Tensor *context = tape_input(tape, shape->context, round_up(runs, LANES));
    Tensor *state = flow_state(&fit->flow, tape, runs * LANES);
    if (!context || !state)
        return OUT_OF_MEMORY();
    for (size_t r = 0; r < runs; r++) {
        const Run *run = &list->runs[list->order[first + r]];
        const FlowGroup *group = &fit->problem.groups[run->group];
        for (size_t i = 0; i < shape->context; i++)
            matrix_from(context->value, i).data[r] = group->context[i];
        for (size_t lane = 0; lane < LANES; lane++) {
            const bool filled = lane < run->count;
            const float *row = group->values + run->rows[filled ? lane : 0] * width;
            for (size_t f = 0; f < width; f++)
                matrix_from(state->value, f).data[r * LANES + lane] = row[f];
            fit->row_weights[r * LANES + lane] = filled ? weight : 0;
        }
        *rows += run->count;
    }
    return tape_finish(tape, flow_loss(&fit->flow, tape, context, state), fit->row_weights, loss,
                       err);
}

static bool mean_loss(FlowFit *fit, Tape *tape, const RunList *list, double *mean, Error *err) {
    double total = 0;
    size_t rows = 0;
    for (size_t first = 0; first < list->count; first += FLOW_COLUMNS / LANES) {
        double loss;
        TRY(batch_loss(fit, tape, list, first, FLOW_COLUMNS / LANES, 1, &loss, &rows, err));
        total += loss;
    }
    *mean = rows ? total / (double)rows + fit->problem.loss_offset : NAN;
    return true;
}

static bool training_loss(void *context, Tape *tape, size_t epoch, size_t step, double *loss,
                          Error *err) {
    FlowFit *fit = context;
    if (fit->shuffled_epoch != epoch)
        deal(&fit->problem, SPLIT_TRAIN, epoch + 1, &fit->runs[SPLIT_TRAIN]);
    fit->shuffled_epoch = epoch;
    const size_t runs = fit->problem.batch / LANES;
    size_t rows = 0;
    return batch_loss(fit, tape, &fit->runs[SPLIT_TRAIN], step * runs, runs,
                      1 / (float)fit->problem.batch, loss, &rows, err);
}

static bool score(void *context, Tape *tape, Score *score, Error *err) {
    FlowFit *fit = context;
    return mean_loss(fit, tape, &fit->runs[SCORED_TRAIN], &score->train, err) &&
           mean_loss(fit, tape, &fit->runs[SPLIT_VALIDATION], &score->validation, err);
}

/* The training curve is measured on a fixed part of the training rows, as large as the validation
 * set and with the same share from each group. */
static void thin_scored_runs(FlowFit *fit) {
    RunList *scored = &fit->runs[SCORED_TRAIN];
    const size_t wanted =
        min_size(scored->count, max_size(fit->runs[SPLIT_VALIDATION].count, FEWEST_SCORED_RUNS));
    for (size_t r = 0; r < wanted; r++)
        scored->order[r] = (uint32_t)(r * scored->count / wanted);
    scored->count = wanted;
}

bool flow_fit_open(FlowFit *fit, const FlowProblem *problem, Arena *arena, Error *err) {
    *fit = (FlowFit){.problem = *problem, .shuffled_epoch = SIZE_MAX};
    fit->problem.batch = round_up(problem->batch, LANES);
    TRY(flow_build(&fit->flow, &problem->shape, arena, err));
    fit->row_weights = NEW(arena, float, max_size(fit->problem.batch, FLOW_COLUMNS));
    fit->runs = NEW(arena, RunList, RUN_LISTS);
    for (size_t i = 0; i < RUN_LISTS; i++) {
        const Split split = i == SCORED_TRAIN ? SPLIT_TRAIN : (Split)i;
        TRY(list_runs(problem, split, &fit->runs[i], arena, err));
        deal(problem, split, 0, &fit->runs[i]);
    }
    if (!fit->runs[SPLIT_TRAIN].count || !fit->runs[SPLIT_VALIDATION].count)
        return FAIL(ERROR_INVALID, "too few rows to make a training and a validation set");
    thin_scored_runs(fit);
    const size_t steps = divide_up(fit->runs[SPLIT_TRAIN].count, fit->problem.batch / LANES);
    const Objective objective = {fit, fit->flow.weight_count, steps, training_loss, score};
    TRY(trainer_open(&fit->trainer, &objective, &problem->schedule, arena, err));
    Random random = random_stream(problem->seed, RANDOM_WEIGHTS, 0);
    flow_initialise(&fit->flow, &random, fit->trainer.weights);
    return true;
}

bool flow_fit_loss(FlowFit *fit, Split split, double *loss, Error *err) {
    Tape *tape = &fit->trainer.tape;
    tape->weights = fit->trainer.best;
    tape->gradient = NULL;
    return mean_loss(fit, tape, &fit->runs[split], loss, err);
}

size_t flow_fit_rows_trained(const FlowFit *fit) {
    size_t rows = 0;
    for (size_t g = 0; g < fit->problem.group_count; g++)
        rows += fit->problem.groups[g].split[SPLIT_TRAIN].count;
    return rows * trainer_epochs_done(&fit->trainer);
}
