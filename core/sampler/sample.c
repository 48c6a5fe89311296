#include "core/sampler/sample.h"

#include <string.h>

enum { RECORDED_POINTS = 200, FEWEST_TUNING_UPDATES = 32 };
#define MOST_ROWS 1e7
#define MOST_STATE_BYTES 0x1p32

typedef struct {
    SamplePlan plan;
    size_t index, lanes;
    Markov markov;
    size_t updates;
    Buffer *rows, *kept[LANES]; /* the former of Measured */
} SampleTask;

typedef struct {
    struct {
        Verdict warmup;
        MarkovTally tally;
        double step_size, energy_share;
        Ladder ladder;
    } summary;
    Bytes rows, configurations, state;
} SampleOutput;

size_t sample_kept(const SamplePlan *plan) {
    const size_t before = plan->earlier_samples, each = plan->keep_every;
    return each ? (before + plan->samples) / each - before / each : 0;
}

bool sample_check(const SamplePlan *plan, Error *err) {
    const MarkovSettings *markov = &plan->markov;
    const double lanes = (double)round_up(plan->chains, LANES);
    const bool tunes = markov->tunes_ladder ||
                       (markov->update.method == METHOD_HMC && isnan(markov->update.step_size));
    if (lanes * (double)(plan->earlier_samples + plan->samples) > MOST_ROWS)
        return FAIL(
            ERROR_TOO_LARGE,
            "a run holds at most %.0f rows, with its chains rounded up to a multiple of %d; "
            "raise `every` instead of `samples`",
            MOST_ROWS, LANES);
    if (tunes && markov->thermalisation < FEWEST_TUNING_UPDATES)
        return FAIL(ERROR_INVALID, "thermalisation: tuning the %s needs at least %d updates",
                    markov->tunes_ladder ? "ladder" : "step_size", FEWEST_TUNING_UPDATES);
    TRY(check_batch_size(&markov->theory, markov->ladder.rungs, err));
    if (plan->keeps_states &&
        (double)field_bytes(&markov->theory) * (double)(sample_tasks(plan) * markov->ladder.rungs) >
            MOST_STATE_BYTES)
        return FAIL(ERROR_TOO_LARGE, "the chains' last states would take over 4 GiB; use fewer "
                                     "chains, or set extendable to false");
    if (plan->keep_every && !sample_kept(plan))
        return FAIL(ERROR_INVALID, "keep_every: the run is too short to keep a configuration");
    return check_kept_size(&markov->theory, (double)plan->chains * (double)sample_kept(plan),
                           err) ||
           FAIL_IN("keep_every");
}

static void progress_codec(Codec *codec, SampleTask *task) {
    codec_size(codec, &task->updates, task->plan.samples * task->plan.every);
    markov_codec(codec, &task->markov);
    codec_buffer(codec, task->rows);
    for (size_t lane = 0; lane < task->lanes; lane++)
        codec_buffer(codec, task->kept[lane]);
}

static bool start(Bytes input, size_t index, Bytes checkpoint, Arena *arena, void **state,
                  Error *err) {
    SampleTask *task = *state = NEW(arena, SampleTask, 1);
    Codec given = codec_reader(input, arena);
    Bytes earlier = {0};
    codec_block(&given, &task->plan, sizeof task->plan);
    for (size_t i = 0; task->plan.earlier_samples && i <= index; i++)
        codec_bytes(&given, &earlier);
    TRY(codec_ok(&given) || codec_finish(&given, err));
    task->index = index;
    task->lanes = min_size(LANES, task->plan.chains - index * LANES);
    task->rows = CHECKED(buffer_new(arena, err));
    for (size_t lane = 0; lane < task->lanes; lane++)
        task->kept[lane] = CHECKED(buffer_new(arena, err));
    TRY(markov_open(&task->markov, &task->plan.markov, index, arena, err));
    Codec saved = codec_reader(checkpoint.size ? checkpoint : earlier, arena);
    if (checkpoint.size)
        progress_codec(&saved, task);
    else if (task->plan.earlier_samples)
        markov_codec(&saved, &task->markov);
    return codec_finish(&saved, err);
}

static void take_sample(SampleTask *task, TaskReport *report) {
    const SamplePlan *plan = &task->plan;
    Markov *markov = &task->markov;
    const size_t number = plan->earlier_samples + task->updates / plan->every;
    Measured measured;
    measure(&markov->meter, &plan->markov.theory, markov->fields[0], &measured);
    buffer_append(task->rows, &measured, sizeof measured);
    for (size_t lane = 0; plan->keep_every && number % plan->keep_every == 0 && lane < task->lanes;
         lane++)
        field_export(&markov->lattice, markov->fields[0], lane, task->kept[lane]);
    if (task->index == 0 && number % divide_up(plan->samples, RECORDED_POINTS) == 0)
        task_record(report, markov->lattice.anatomy.energy_name, number,
                    measured.value[ENERGY].lane[0]);
}

static bool step(void *state, TaskReport *report, Error *err) {
    SampleTask *task = state;
    const Warmup *warmup = &task->markov.warmup;
    const size_t total = task->plan.samples * task->plan.every;
    for (size_t left = passes_per_step(&task->markov.lattice); left && task->updates < total;
         left--) {
        bool updated;
        TRY(markov_pass(&task->markov, &updated, err));
        if (updated && ++task->updates % task->plan.every == 0)
            take_sample(task, report);
    }
    const bool warms = !task->plan.earlier_samples;
    report->progress = (double)(warms * warmup->state.done + task->updates) /
                       (double)(warms * warmup->state.verdict.updates + total);
    report->finished = task->updates == total;
    return true;
}

/* The state comes last and has no length, so that a large one is written only once. */
static void output_codec(Codec *codec, SampleOutput *output) {
    codec_block(codec, &output->summary, sizeof output->summary);
    codec_bytes(codec, &output->rows);
    codec_bytes(codec, &output->configurations);
    output->state = codec->unread;
    codec->unread = (Bytes){0};
}

static bool save(void *state, Buffer *out, Error *err) {
    SampleTask *task = state;
    Markov *markov = &task->markov;
    Codec codec = codec_writer(out);
    for (size_t lane = 0; lane < task->lanes; lane++)
        TRY(buffer_check(task->kept[lane], err));
    TRY(buffer_check(task->rows, err));
    if (task->updates < task->plan.samples * task->plan.every) {
        progress_codec(&codec, task);
        return codec_finish(&codec, err);
    }
    for (size_t lane = 1; lane < task->lanes; lane++) {
        buffer_append(task->kept[0], task->kept[lane]->data, task->kept[lane]->size);
        buffer_free(task->kept[lane]);
    }
    output_codec(&codec, &(SampleOutput){{markov->warmup.state.verdict, markov->state.tally,
                                          markov->state.step_size[0],
                                          energy_share(&markov->meter, &task->plan.markov.theory),
                                          markov->state.ladder},
                                         buffer_bytes(task->rows),
                                         buffer_bytes(task->kept[0])});
    if (task->plan.keeps_states)
        markov_codec(&codec, markov);
    return buffer_check(task->kept[0], err) && codec_finish(&codec, err);
}

const TaskType sample_task = {"sample", start, step, save};

static void merge_summary(const SampleOutput *output, size_t tasks, SampleRun *run) {
    const MarkovTally *more = &output->summary.tally;
    MarkovTally *tally = &run->tally;
    run->warmup = verdict_merge(run->warmup, output->summary.warmup);
    run->step_size += output->summary.step_size / (double)tasks;
    run->energy_share = output->summary.energy_share;
    tally->trajectories += more->trajectories;
    tally->accepted += more->accepted;
    tally->boltzmann += more->boltzmann;
    tally->boltzmann_squared += more->boltzmann_squared;
    tally->swaps.round_trips += more->swaps.round_trips;
    for (size_t rung = 0; rung < run->ladder.rungs; rung++) {
        run->ladder.values[rung] += output->summary.ladder.values[rung] / (double)tasks;
        tally->swaps.offers[rung] += more->swaps.offers[rung];
        tally->swaps.acceptance[rung] += more->swaps.acceptance[rung];
    }
}

static void merge_rows(const SamplePlan *plan, const Measured *rows, size_t task, SampleRun *run) {
    const size_t lanes = min_size(LANES, plan->chains - task * LANES);
    for (Measurement m = 0; m < MEASUREMENTS; m++) {
        if (!run->values[m])
            continue;
        double *first = run->values[m] + task * LANES * run->length + plan->earlier_samples;
        for (size_t sample = 0; sample < plan->samples; sample++)
            for (size_t lane = 0; lane < lanes; lane++)
                first[lane * run->length + sample] = rows[sample].value[m].lane[lane];
    }
}

bool sample_run(const SamplePlan *plan, const Bytes *states, Mapper *mapper, Arena *arena,
                SampleRun *run, Error *err) {
    SCRATCH(scratch);
    const size_t tasks = sample_tasks(plan);
    const Ladder *ladder = &plan->markov.ladder;
    Codec input = codec_writer(CHECKED(buffer_new(scratch, err)));
    codec_block(&input, (void *)plan, sizeof *plan);
    for (size_t task = 0; states && task < tasks; task++)
        codec_bytes(&input, (Bytes *)&states[task]);
    Bytes *outputs = NEW(scratch, Bytes, tasks);
    TRY(codec_finish(&input, err) &&
        mapper->map(mapper, &sample_task, buffer_bytes(input.output), tasks, arena, outputs, err));

    *run = (SampleRun){plan->earlier_samples + plan->samples, .warmup = first_verdict,
                       .ladder = {ladder->coupling, ladder->rungs}};
    run->states = NEW(arena, Bytes, tasks);
    run->configurations = NEW(arena, Bytes, tasks);
    for (Measurement m = 0; m < MEASUREMENTS; m++)
        if (observable_name(&plan->markov.theory, m))
            run->values[m] = NEW(arena, double, plan->chains * run->length);
    for (size_t task = 0; task < tasks; task++) {
        Codec codec = codec_reader(outputs[task], scratch);
        SampleOutput output;
        output_codec(&codec, &output);
        codec_require(&codec, output.rows.size == plan->samples * sizeof(Measured));
        TRY(codec_finish(&codec, err));
        merge_summary(&output, tasks, run);
        merge_rows(plan, (const Measured *)output.rows.data, task, run);
        run->states[task] = output.state;
        run->configurations[task] = output.configurations;
    }
    return true;
}
