/* `sample`: Markov chains of a lattice theory, summarised and written to a dataset. */
#include "api/jobs/memory.h"
#include "api/jobs/sample_dataset.h"
#include "core/sampler/summary.h"
#include "db/owners.h"

enum { DEFAULT_OVERRELAXATION = 4, DEFAULT_RUNGS = 8, SHORTEST_WARMUP_LIMIT = 512 };
#define POOR_ACCEPTANCE 0.05

typedef struct {
    const char *coupling;
    double to;
    size_t rungs;
    Reals values;
} Tempering;

typedef struct {
    Variant theory, method;
    const char *dataset;
    Tempering tempering;
    size_t chains, samples, every, start, keep_every, extend;
    double thermalisation;
    bool extendable;
} Parameters;

static const Param tempering_fields[] = {
    {PARAM(Tempering, coupling, PARAM_NAME), "The coupling that differs, or `defect`.",
     .required = true},
    {PARAM(Tempering, to, PARAM_REAL), "Its last value; the rungs between are tuned."},
    {PARAM(Tempering, rungs, PARAM_SIZE), "With `to`: how many, the theory's own included; 8.", 2,
     MAX_RUNGS},
    {PARAM(Tempering, values, PARAM_REALS), "Instead of `to`: every rung, the theory's own first."},
    {0},
};

static const Param parameters[] = {
    THEORY_PARAM(Parameters, "What to sample."),
    {PARAM(Parameters, method, PARAM_VARIANT), "The update.", .fallback = "\"heat-bath\"",
     .alternatives = exact_methods},
    {PARAM(Parameters, tempering, PARAM_OBJECT), "Parallel tempering.", .fields = tempering_fields},
    {PARAM(Parameters, dataset, PARAM_NAME), "Gets the chains, and is created if it is new."},
    {PARAM(Parameters, chains, PARAM_SIZE), "Independent chains; 16 cost as much as one.", 1, 4096,
     "16"},
    {PARAM(Parameters, samples, PARAM_SIZE), "Measurements per chain.", 1, 1e7, "1000"},
    {PARAM(Parameters, every, PARAM_SIZE), "Updates per measurement.", 1, 1e6, "1"},
    THERMALISATION_PARAM(Parameters),
    START_PARAM(Parameters),
    {PARAM(Parameters, keep_every, PARAM_SIZE),
     "Samples per configuration that is kept for download; 0 keeps none.", 0, 1e7, "0"},
    {PARAM(Parameters, extendable, PARAM_FLAG), "Keep the chains' last state.", .fallback = "true"},
    {PARAM(Parameters, extend, PARAM_SIZE),
     "A job whose chains go on for `samples` more. It gives the theory and the other settings.", 1,
     1e15},
    {0},
};

static bool find_state(Transaction *tx, int64_t job, Arena *arena, JobFileRow **state, Error *err) {
    if (job_file_find(tx, job, STATE_FILE, arena, state, err))
        return true;
    return err->kind == ERROR_NOT_FOUND &&
           FAIL(ERROR_CONFLICT,
                "extend: job %lld has no state to go on from; it must be a `sample` that succeeded "
                "and is extendable, and has been neither extended nor had its files deleted",
                (long long)job);
}

/* An extension takes the earlier job's settings. */
static bool prepare(Service *service, json_t *spec, Error *err) {
    static const char *const free_fields[] = {"samples",  "keep_every", "extendable",
                                              "executor", "slurm",      "extend"};
    SCRATCH(scratch);
    const int64_t id = (int64_t)clamp(json_number_value(json_object_get(spec, "extend")), 0, 1e15);
    if (!id)
        return true;
    Transaction *tx = BEGIN(service->db, DB_READ, scratch);
    JobRow *row;
    TRY(((job_find(tx, id, scratch, &row, err) && may_change_job(tx, id, err)) ||
         FAIL_IN("extend")) &&
        find_state(tx, id, scratch, &(JobFileRow *){0}, err));
    json_t *earlier = PARSE(scratch, row->spec), *value;
    const char *key;
    json_object_foreach(spec, key, value) {
        if (find_name(free_fields, COUNT_OF(free_fields), key) == COUNT_OF(free_fields) &&
            !json_equal(value, json_object_get(earlier, key)))
            return FAIL(ERROR_INVALID, "%.80s: an extension can set only %s", key,
                        join_names(free_fields, COUNT_OF(free_fields) - 1).text);
    }
    if (json_object_get(spec, "executor"))
        json_object_del(earlier, "slurm");
    return json_object_update_missing(spec, earlier) == 0 || OUT_OF_MEMORY();
}

static bool bind_ladder(const Tempering *given, MarkovSettings *markov, Error *err) {
    Ladder *ladder = &markov->ladder;
    Coupling coupling;
    TRY(theory_find_coupling(&markov->theory, given->coupling, &coupling, err));
    const double own = markov->theory.coupling[coupling];
    const Reals *values = &given->values;
    if (isnan(given->to) == !values->count || (values->count && given->rungs))
        return FAIL(ERROR_INVALID, "give either to, with or without rungs, or values");
    if (values->count &&
        (values->count < 2 || values->count > MAX_RUNGS || !same_value(values->values[0], own)))
        return FAIL(ERROR_INVALID, "values: give 2 to %d, beginning with the theory's own %s, %g",
                    MAX_RUNGS, given->coupling, own);
    *ladder = (Ladder){coupling,
                       values->count  ? values->count
                       : given->rungs ? given->rungs
                                      : DEFAULT_RUNGS,
                       {own}};
    markov->tunes_ladder = !values->count && ladder->rungs > 2;
    for (size_t rung = 1; rung < ladder->rungs; rung++) {
        const double way = (double)rung / (double)(ladder->rungs - 1),
                     value =
                         values->count ? values->values[rung] : (1 - way) * own + way * given->to;
        if (same_value(value, ladder->values[rung - 1]))
            return FAIL(ERROR_INVALID, "neighbouring rungs both have %s = %g", given->coupling,
                        value);
        ladder->values[rung] = value;
    }
    for (size_t rung = ladder->rungs; rung-- > 1;) {
        Theory moved = markov->theory;
        TRY(theory_set_coupling(&moved, coupling, ladder->values[rung], err) &&
            theory_check(&moved, err));
    }
    return true;
}

typedef struct {
    SamplePlan plan;
    SampleTarget target; /* without a name if there is no dataset */
    int64_t earlier;
    StreamRow earlier_rows;
    JobFiles *files;
} Sampling;

static bool make_plan(Transaction *tx, const Parameters *given, uint64_t seed, Arena *arena,
                      Sampling *sampling, Error *err) {
    SamplePlan *plan = &sampling->plan;
    *plan = (SamplePlan){
        {.ladder.rungs = 1,
         .start = given->start,
         .thermalisation = given->thermalisation,
         .longest_warmup = max_size(SHORTEST_WARMUP_LIMIT, given->samples * given->every),
         .seed = seed},
        given->chains,
        given->samples,
        given->every,
        given->keep_every,
        given->extendable};
    TRY(theory_from_variant(&given->theory, &plan->markov.theory, err) || FAIL_IN("theory"));
    TRY(bind_update(&given->method, DEFAULT_OVERRELAXATION, &plan->markov.update, err));
    TRY(!given->tempering.coupling || bind_ladder(&given->tempering, &plan->markov, err) ||
        FAIL_IN("tempering"));
    sampling->earlier = (int64_t)given->extend;
    if (sampling->earlier) {
        TRY(find_state(tx, sampling->earlier, arena, &(JobFileRow *){0}, err) &&
            job_rows_find(tx, sampling->earlier, arena, &sampling->earlier_rows, err));
        plan->earlier_samples = (size_t)sampling->earlier_rows.length / plan->chains;
    }
    return sample_check(plan, err) &&
           (!given->dataset ||
            (sample_target_open(&sampling->target, given->dataset, plan, arena, err) &&
             sample_target_check(&sampling->target, tx, err)));
}

static bool check(Service *service, const void *bound, json_t *spec, Error *err) {
    SCRATCH(scratch);
    Sampling sampling = {0};
    uint64_t seed;
    return job_seed(spec, &seed, err) &&
           make_plan(BEGIN(service->db, DB_READ, scratch), bound, seed, scratch, &sampling, err) &&
           export_update(&sampling.plan.markov.update, spec, err);
}

static bool begin(Job *job, const Parameters *given, Sampling *sampling, Arena *arena,
                  Bytes **states, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(job->service->db, DB_READ, scratch);
    TRY(make_plan(tx, given, job->seed, job->arena, sampling, err));
    if (!sampling->earlier)
        return true;
    JobFileRow *file;
    TRY(find_state(tx, sampling->earlier, scratch, &file, err));
    *states = NEW(arena, Bytes, sample_tasks(&sampling->plan));
    for (size_t task = 0; task < sample_tasks(&sampling->plan); task++)
        TRY(blob_load_part(tx, file->blob, task, arena, &(*states)[task], err));
    return true;
}

static bool run_chains(Job *job, const Parameters *given, Sampling *sampling, Arena *arena,
                       SampleRun *run, Error *err) {
    SCRATCH(scratch);
    Bytes *states = NULL;
    return begin(job, given, sampling, scratch, &states, err) &&
           sample_run(&sampling->plan, states, job->mapper, arena, run, err);
}

static bool add_earlier_rows(Job *job, const Sampling *sampling, SampleRun *run, Error *err) {
    SCRATCH(scratch);
    const SamplePlan *plan = &sampling->plan;
    Transaction *tx = BEGIN(job->service->db, DB_READ, scratch);
    Table shape;
    TRY(find_state(tx, sampling->earlier, scratch, &(JobFileRow *){0}, err) &&
        stream_shape(&sampling->earlier_rows, scratch, &shape, err));
    const size_t bytes = plan->earlier_samples * sizeof(double);
    for (Measurement m = 0; m < MEASUREMENTS; m++)
        for (size_t chain = 0; run->values[m] && chain < plan->chains; chain++)
            TRY(blob_read(tx, sampling->earlier_rows.blob,
                          table_find(&shape, observable_name(&plan->markov.theory, m)),
                          chain * bytes, bytes, run->values[m] + chain * run->length, err));
    return true;
}

static bool report_acceptance(Job *job, const MarkovTally *tally, Error *err) {
    const double count = tally->trajectories, mean = tally->boltzmann / count;
    SET(job->result, "acceptance", json_number(count ? tally->accepted / count : 1));
    if (!count)
        return true;
    SET(job->result, "exp_minus_dh",
        json_estimate((Estimate){
            mean, sqrt((tally->boltzmann_squared / count - square(mean)) / (count - 1))}));
    if (tally->accepted < POOR_ACCEPTANCE * count)
        notes_add(&job->notes, "HMC refused nearly every trajectory; lower step_size, or leave it "
                               "to be tuned");
    return true;
}

static bool report_tempering(Job *job, const SampleRun *run, Error *err) {
    const SwapTally *swaps = &run->tally.swaps;
    const size_t pairs = run->ladder.rungs - 1;
    double acceptance[MAX_RUNGS];
    for (size_t pair = 0; pair < pairs; pair++)
        acceptance[pair] = swaps->acceptance[pair] / swaps->offers[pair];
    SET(job->result, "tempering",
        json_pack("{s:o, s:o, s:o}", "values", json_numbers(run->ladder.values, pairs + 1),
                  "acceptance", json_numbers(acceptance, pairs), "round_trips",
                  json_number(swaps->round_trips)));
    if (swaps->round_trips < LANES)
        notes_add(&job->notes,
                  "only %.0f fields went up the ladder and back, so tempering did little; use more "
                  "rungs or samples",
                  swaps->round_trips);
    return true;
}

static bool report(Job *job, const SamplePlan *plan, const SampleRun *run, Error *err) {
    const Theory *theory = &plan->markov.theory;
    ChainSummary summary;
    TRY(report_warmup(job, &run->warmup, err) &&
        summarise_chains(plan, run, &summary, &job->notes, err));
    const bool known = summary.slowest < MEASUREMENTS;
    SET(job->result, "rows", json_number((double)(plan->chains * run->length)));
    SET(job->result, "observables", json_observables(theory, summary.observable, OBSERVABLES));
    SET(job->result, "correlation_length", json_estimate(summary.observable[CORRELATION_LENGTH]));
    SET(job->result, "tau_int", known ? json_estimate(summary.tau[summary.slowest]) : json_null());
    SET(job->result, "slowest",
        known ? json_string(observable_name(theory, summary.slowest)) : json_null());
    SET(job->result, "tau", json_observables(theory, summary.tau, MEASUREMENTS));
    Update update = plan->markov.update;
    update.step_size = run->step_size;
    return report_acceptance(job, &run->tally, err) &&
           (run->ladder.rungs == 1 || report_tempering(job, run, err)) &&
           export_update(&update, job->spec, err) &&
           export_tuned(job->spec, "thermalisation", (double)run->warmup.updates, err);
}

static bool stage(Job *job, Sampling *sampling, const SampleRun *run, Error *err) {
    SCRATCH(scratch);
    const SamplePlan *plan = &sampling->plan;
    const size_t rows = plan->chains * run->length, tasks = sample_tasks(plan);
    double *columns[2 + MEASUREMENTS] = {NEW(scratch, double, rows), NEW(scratch, double, rows)};
    Table table = {2, rows, (const char * [2 + MEASUREMENTS]){"chain", TRAJECTORY}, columns};
    for (size_t chain = 0, row = 0; chain < plan->chains; chain++)
        for (size_t sample = 1; sample <= run->length; sample++, row++) {
            columns[0][row] = (double)chain;
            columns[1][row] = (double)(sample * plan->every);
        }
    add_measurement_columns(&plan->markov.theory, run->values, &table);
    TRY(job_files_open(job, &sampling->files, err) &&
        job_files_add_rows(sampling->files, &table, err));
    TRY(!plan->keep_every || keep_configurations(sampling->files, &plan->markov.theory,
                                                 (Sizes){2, {plan->chains, sample_kept(plan)}},
                                                 run->configurations, tasks, err));
    TRY(!plan->keeps_states ||
        job_files_add_parts(sampling->files, STATE_FILE, run->states, tasks, err));
    return !sampling->target.name ||
           sample_target_stage(&sampling->target, run, columns[1], sampling->files, err);
}

/* The state passes from the earlier job to this one, so a run cannot fork. */
static bool publish(Job *job, Transaction *tx, void *publication, Error *err) {
    SCRATCH(scratch);
    Sampling *sampling = publication;
    TRY(!sampling->earlier ||
        (find_state(tx, sampling->earlier, scratch, &(JobFileRow *){0}, err) &&
         job_file_delete(tx, sampling->earlier, STATE_FILE, err)));
    if (sampling->target.name) {
        int64_t ensemble;
        TRY(sample_target_publish(&sampling->target, tx, &ensemble, err));
        SET(job->result, "dataset", json_string(sampling->target.name));
        SET(job->result, "ensemble", json_integer(ensemble));
    }
    return job_files_publish(job, tx, sampling->files, err);
}

static bool run(Job *job, const void *bound, Error *err) {
    SCRATCH(scratch);
    Sampling *sampling = NEW(job->arena, Sampling, 1);
    SampleRun chains;
    TRY(run_chains(job, bound, sampling, scratch, &chains, err) &&
        (!sampling->earlier || add_earlier_rows(job, sampling, &chains, err)) &&
        report(job, &sampling->plan, &chains, err) && stage(job, sampling, &chains, err));
    job->publish = publish;
    job->publication = sampling;
    return !sampling->target.name || service_lock_data(job->service, job->arena, err);
}

static bool estimate_memory(Service *service, const void *bound, MemoryNeed *need, Error *err) {
    SCRATCH(scratch);
    Parameters given = *(const Parameters *)bound;
    Sampling sampling = {0};
    given.dataset = NULL;
    TRY(make_plan(BEGIN(service->db, DB_READ, scratch), &given, 0, scratch, &sampling, err));
    *need = sampling_memory(&sampling.plan);
    return true;
}

const JobKind sample_job = {{"sample", "Run Markov chains of a lattice theory, into a dataset.",
                             parameters, sizeof(Parameters)},
                            prepare,
                            check,
                            run,
                            estimate_memory};
