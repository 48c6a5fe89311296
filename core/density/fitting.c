#include "core/density/fitting.h"

#include <string.h>

#include "core/density/calibrate.h"
#include "core/density/folds.h"

typedef struct {
    Batch batch;
    uint64_t seed;
    size_t count;
    FitOrder *orders;
} Input;

typedef struct {
    Input input;
    const FitOrder *order;
    FitProblem problem;
    Arena *arena;
    void *fit;
    FitSummary summary;
    Error failure;
    enum { FITTING, CALIBRATING, SCORING, FINISHED } stage;
    size_t sites_scored;
    Buffer *output; /* the draws, each with its length; the summary and the evidence follow */
    Calibration calibration;
} Fitting;

static void input_codec(Codec *codec, Input *input) {
    codec_block(codec, &input->seed, sizeof input->seed);
    CODEC_LIST(codec, input->orders, input->count);
    for (FitOrder *order = input->orders; order < input->orders + input->count; order++) {
        const char *method = codec->output ? order->method->choice.name : NULL;
        Bytes settings = {order->settings, codec->output ? order->method->choice.settings_size : 0};
        codec_text(codec, &method);
        codec_bytes(codec, &settings);
        if (!codec->output)
            *order = (FitOrder){density_method(method), settings.data};
        codec_block(codec, &order->plan, sizeof order->plan);
        codec_size(codec, &order->folds, MAX_ENSEMBLES);
        codec_size(codec, &order->draws, MAX_REPLICAS);
        codec_flag(codec, &order->may_fail);
        codec_require(codec, order->method != NULL);
    }
    batch_codec(codec, &input->batch);
}

static bool is_calibrated(const FitOrder *order) {
    return order->plan.role == FIT_CENTRAL && order->draws;
}

/* Ends a fit that is allowed to fail. */
static bool tolerate(Fitting *task, const Error *err) {
    task->failure = *err;
    task->stage = FINISHED;
    return task->order->may_fail && err->kind == ERROR_INVALID;
}

static bool fitting_start(Bytes input, size_t index, Bytes checkpoint, Arena *arena, void **state,
                          Error *err) {
    Fitting *task = *state = NEW(arena, Fitting, 1);
    Codec codec = codec_reader(input, arena);
    input_codec(&codec, &task->input);
    TRY(codec_finish(&codec, err));
    const FitOrder *order = task->order = &task->input.orders[index];
    const Batch *batch = &task->input.batch;
    bool *left_out = NEW(arena, bool, batch->grid.sites);
    if (order->plan.role == FIT_LEFT_OUT)
        TRY(folds_mark(&batch->grid, order->plan.parameter, order->folds, order->plan.fold,
                       left_out, err));
    task->problem =
        (FitProblem){batch, order->settings, task->input.seed, index, order->plan, left_out};
    task->arena = arena;
    task->output = CHECKED(buffer_new(arena, err));
    task->summary = (FitSummary){.loss = {NAN, NAN, NAN}};
    TRY(order->method->start(&task->problem, arena, &task->fit, err) || tolerate(task, err));
    if (!checkpoint.size)
        return true;
    codec = codec_reader(checkpoint, arena);
    order->method->checkpoint(task->fit, &codec);
    return codec_finish(&codec, err);
}

static bool write_draws(Fitting *task, Error *err) {
    Buffer *output = task->output;
    Codec codec = codec_writer(output);
    for (size_t draw = 0; draw < task->order->draws + (task->order->plan.role == FIT_SCORED);
         draw++) {
        const size_t start = output->size + sizeof(size_t);
        codec_size(&codec, &(size_t){0}, 0);
        task->order->method->write(task->fit, draw, &codec);
        TRY(codec_finish(&codec, err));
        memcpy(output->data + start - sizeof(size_t), &(size_t){output->size - start},
               sizeof(size_t));
    }
    return true;
}

/* Loads what was written, to calibrate or score the fit exactly as queries will see it. */
static bool conclude_fit(Fitting *task, Error *err) {
    TRY(write_draws(task, err));
    task->stage = task->order->plan.role == FIT_SCORED ? SCORING
                  : is_calibrated(task->order)         ? CALIBRATING
                                                       : FINISHED;
    if (task->stage == FINISHED)
        return true;
    Bytes central;
    Codec written = codec_reader(buffer_bytes(task->output), task->arena);
    codec_bytes(&written, &central);
    /* A lone fit has no errors to add to, and rows cannot miss themselves. */
    const bool with_misfit = (task->input.count > 1 || task->order->draws > 1) &&
                             task->stage == CALIBRATING && !task->order->method->keeps_rows;
    return calibration_open(&task->calibration, task->order->method, &task->input.batch, central,
                            with_misfit, task->arena, err);
}

static bool score_site(Fitting *task, Error *err) {
    SCRATCH(scratch);
    const Batch *batch = &task->input.batch;
    const Ensemble *ensemble = &batch->ensembles[task->sites_scored];
    Location location = {&task->calibration.model, &task->calibration.part};
    memcpy(location.at, ensemble->at, sizeof location.at);
    RowList split[SPLITS];
    TRY(fit_rows(&task->problem, task->sites_scored, SCORED_SHARE, SCORED_SHARE, scratch, split,
                 err));
    const double share = (double)ensemble->streams.rows /
                         (double)ensembles_rows(batch->ensembles, batch->grid.sites);
    for (Split s = 0; s < SPLITS; s++) {
        double mean;
        TRY(probe_score(&task->calibration.probe, &location, ensemble, &split[s], &mean, err));
        task->summary.loss[s] = (task->sites_scored ? task->summary.loss[s] : 0) - share * mean;
    }
    if (++task->sites_scored == batch->grid.sites) {
        task->output->size = 0;
        task->stage = FINISHED;
    }
    return true;
}

static bool fitting_step(void *state, TaskReport *report, Error *err) {
    Fitting *task = state;
    if (task->stage == FITTING) {
        TRY((task->order->method->step(task->fit, report, &task->summary, err) &&
             (!report->finished || conclude_fit(task, err))) ||
            tolerate(task, err));
    } else if (task->stage == SCORING) {
        TRY(score_site(task, err));
    } else if (task->stage == CALIBRATING) {
        TRY(calibration_step(&task->calibration, &report->finished, err));
        task->stage = report->finished ? FINISHED : CALIBRATING;
    }
    report->finished = task->stage == FINISHED;
    return true;
}

static bool fitting_save(void *state, Buffer *output, Error *err) {
    Fitting *task = state;
    Codec codec = codec_writer(output);
    if (task->stage == FITTING && task->order->method->checkpoint)
        task->order->method->checkpoint(task->fit, &codec);
    if (task->stage == FINISHED) {
        /* The draws may hold every row of the data, so they are handed over, not copied. */
        buffer_free(output);
        *output = *task->output;
        *task->output = (Buffer){0};
        codec_block(&codec, &task->summary, sizeof task->summary);
        codec_block(&codec, &task->failure, sizeof task->failure);
        if (is_calibrated(task->order))
            evidence_codec(&codec, task->input.batch.schema, &task->input.batch.grid,
                           &task->calibration.part.evidence);
    }
    return codec_finish(&codec, err);
}

const TaskType fitting_task = {"fit", fitting_start, fitting_step, fitting_save};

bool run_fits(const Batch *batch, const FitOrder *orders, size_t count, uint64_t seed,
              Mapper *mapper, Arena *arena, FitOutcome *outcomes, Error *err) {
    SCRATCH(scratch);
    Codec input = codec_writer(CHECKED(buffer_new(scratch, err)));
    input_codec(&input, &(Input){*batch, seed, count, (FitOrder *)orders});
    TRY(codec_finish(&input, err));
    Bytes *outputs = NEW(scratch, Bytes, count);
    TRY(mapper->map(mapper, &fitting_task, buffer_bytes(input.output), count, arena, outputs, err));
    for (size_t i = 0; i < count; i++) {
        FitOutcome *outcome = &outcomes[i];
        Codec codec = codec_reader(outputs[i], arena);
        outcome->stored = NEW(arena, Bytes, orders[i].draws);
        for (size_t draw = 0; draw < orders[i].draws; draw++)
            codec_bytes(&codec, &outcome->stored[draw]);
        codec_block(&codec, &outcome->summary, sizeof outcome->summary);
        codec_block(&codec, &outcome->failure, sizeof outcome->failure);
        if (is_calibrated(&orders[i]))
            evidence_codec(&codec, batch->schema, &batch->grid, &outcome->evidence);
        TRY(codec_finish(&codec, err));
    }
    return true;
}
