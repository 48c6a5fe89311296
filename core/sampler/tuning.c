#include "core/sampler/tuning.h"

#include <gsl/gsl_statistics_double.h>

#include "core/sampler/free_scalar.h"
#include "core/sampler/sample.h"
#include "core/sampler/schedule.h"

enum { FIRST_STEPS = 64, MOST_TUNED_STEPS = 65536, MOST_GROWTH = 16 };
enum { FEWEST_PILOTS = 64, MOST_PILOTS = 512, HMC_PILOT_UPDATES = 96 };
enum { EPSILONS = 12, SCHEDULE_ROUNDS = 3 };
#define WANTED_VARIANCE 0.4
#define TOLERATED_VARIANCE 0.6

typedef struct {
    Mapper *mapper;
    Mapper whole;
    double progress;
} Tuner;

/* Tuned values keep few digits, so that a request that quotes them repeats the run. */
static double shortened(double value, int digits) {
    const double scale = pow(10, fmax(digits - 1 - floor(log10(value)), 0));
    return value > 0 ? round(value * scale) / scale : value;
}

/* How many pilots there will be is unknown, so each takes a share of what is left. */
static Mapper *next_pilot(Tuner *tuner) {
    const double before = tuner->progress;
    tuner->progress += (1 - before) / 6;
    mapper_narrow(tuner->mapper, &tuner->whole, before, tuner->progress);
    return tuner->mapper;
}

/* All pilots share their random numbers, which sharpens comparisons. The biased work would fall
 * without end as epsilon rises, so pilots count the unbiased one. */
static bool run_pilot(Tuner *tuner, AnnealPlan plan, double *variance, double *segment_variance,
                      Error *err) {
    SCRATCH(scratch);
    struct Protocol *protocol = &plan.protocol;
    protocol->walkers =
        round_up((size_t)clamp((double)protocol->walkers / 32, FEWEST_PILOTS, MOST_PILOTS), LANES);
    protocol->chains = protocol->biased = protocol->keeps_fields = 0;
    protocol->profiles = segment_variance != NULL;
    protocol->seed = ~protocol->seed;
    AnnealRun run;
    TRY(anneal_run(&plan, next_pilot(tuner), scratch, &run, err));
    *variance = gsl_stats_variance(run.work, 1, run.walkers);
    *variance = isfinite(*variance) ? *variance : INFINITY;
    for (size_t segment = 0; segment_variance && segment < SEGMENTS; segment++)
        segment_variance[segment] = run.segment_variance[segment];
    return true;
}

static bool tune_step_size(Tuner *tuner, struct Protocol *protocol, Error *err) {
    const Update open = protocol->update;
    for (size_t end = 0; end < 2; end++) {
        SCRATCH(scratch);
        const SamplePlan pilot = {{end ? protocol->to : protocol->from,
                                   open,
                                   {.rungs = 1},
                                   .thermalisation = HMC_PILOT_UPDATES,
                                   .seed = ~protocol->seed},
                                  LANES,
                                  1,
                                  1};
        SampleRun run;
        TRY(sample_run(&pilot, NULL, next_pilot(tuner), scratch, &run, err));
        protocol->update.step_size = fmin(protocol->update.step_size, shortened(run.step_size, 3));
    }
    return true;
}

static double largest_epsilon(const AnnealPlan *plan) {
    return (double)plan->protocol.steps / anneal_stiffness(plan);
}

/* Halves epsilon until var(W) has passed its minimum, which a parabola then refines. */
static bool tune_epsilon(Tuner *tuner, AnnealPlan *plan, double *least, Error *err) {
    double variance[EPSILONS], *epsilon = &plan->protocol.epsilon;
    const double largest = largest_epsilon(plan);
    size_t best = 0, tried = 0;
    for (; tried < EPSILONS && tried < best + 3; tried++) {
        *epsilon = ldexp(largest, -(int)tried);
        TRY(run_pilot(tuner, *plan, &variance[tried], NULL, err));
        if (variance[tried] < variance[best] || isinf(variance[best]))
            best = tried;
    }
    double shift = 0;
    if (best > 0 && best + 1 < tried) {
        const double above = log(variance[best - 1] / variance[best]),
                     below = log(variance[best + 1] / variance[best]);
        shift = (above - below) / (2 * (above + below));
    }
    *least = variance[best];
    *epsilon = largest * exp2(-(double)best - (isfinite(shift) ? shift : 0));
    for (AnnealPlan faster = *plan; faster.protocol.epsilon < largest;
         faster.protocol.epsilon *= 1.25)
        if (!has_infinite_variance(&faster)) {
            *epsilon = faster.protocol.epsilon;
            break;
        }
    *epsilon = shortened(*epsilon, 3);
    return true;
}

/* A stretch's variance goes as its length squared over its steps, so the total is least when all
 * stretches with equal steps have equal variance. */
static bool tune_schedule(Tuner *tuner, AnnealPlan *plan, Arena *arena, Error *err) {
    double *knots = NEW(arena, double, SEGMENTS + 1);
    for (size_t i = 0; i <= SEGMENTS; i++)
        knots[i] = (double)i / SEGMENTS;
    plan->schedule = (Reals){SEGMENTS + 1, knots};
    AnnealPlan pilot = *plan;
    pilot.protocol.steps = round_up(pilot.protocol.steps, SEGMENTS);
    if (isnan(pilot.protocol.epsilon))
        pilot.protocol.epsilon = largest_epsilon(&pilot) / 4;
    for (size_t round = 0; round < SCHEDULE_ROUNDS; round++) {
        double variance[SEGMENTS], cost[SEGMENTS], total;
        TRY(run_pilot(tuner, pilot, &total, variance, err));
        const double floor = 1e-3 * gsl_stats_mean(variance, 1, SEGMENTS);
        if (!(floor > 0 && isfinite(floor)))
            break;
        for (size_t i = 0; i < SEGMENTS; i++) /* smoothed against the pilot's noise */
            cost[i] = sqrt(floor + variance[i - (i > 0)] + 2 * variance[i] +
                           variance[i + (i + 1 < SEGMENTS)]);
        equalise_knots(knots, cost, SEGMENTS + 1);
    }
    for (size_t i = 0; i <= SEGMENTS; i++)
        knots[i] = shortened(knots[i], 8);
    return true;
}

/* var(W) falls as 1 / steps for exact updates, and about as 1 / steps^(2/3) for Langevin's. With a
 * given epsilon it levels off, and more steps are then of no use. */
static bool tune_steps(Tuner *tuner, AnnealPlan *plan, bool tunes_epsilon, Notes *notes,
                       Error *err) {
    size_t *steps = &plan->protocol.steps;
    const double power = plan->protocol.update.method == METHOD_LANGEVIN ? 1.5 : 1;
    for (double variance, before = INFINITY;; before = variance) {
        TRY(tunes_epsilon ? tune_epsilon(tuner, plan, &variance, err)
                          : run_pilot(tuner, *plan, &variance, NULL, err));
        if (variance <= TOLERATED_VARIANCE && !(tunes_epsilon && has_infinite_variance(plan)))
            return true;
        if (*steps >= MOST_TUNED_STEPS || (variance > 0.9 * before && isfinite(variance))) {
            notes_add(notes, "tuning stopped at %zu steps, with var(W) near %.3g", *steps,
                      variance);
            return true;
        }
        const double growth = clamp(pow(variance / WANTED_VARIANCE, power), 2, MOST_GROWTH);
        *steps = min_size(round_up((size_t)(growth * (double)*steps), SEGMENTS), MOST_TUNED_STEPS);
    }
}

static bool lacks_epsilon(const struct Protocol *protocol) {
    return protocol->update.method == METHOD_LANGEVIN && isnan(protocol->epsilon);
}

static bool lacks_step_size(const struct Protocol *protocol) {
    return protocol->update.method == METHOD_HMC && isnan(protocol->update.step_size);
}

bool anneal_needs_tuning(const AnnealPlan *plan, bool optimise) {
    const struct Protocol *protocol = &plan->protocol;
    return optimise || !protocol->steps || lacks_epsilon(protocol) || lacks_step_size(protocol);
}

bool anneal_tune(AnnealPlan *plan, bool optimise, Mapper *mapper, Arena *arena, Notes *notes,
                 Error *err) {
    struct Protocol *protocol = &plan->protocol;
    Tuner tuner = {mapper, *mapper};
    const bool tunes_steps = !protocol->steps, tunes_epsilon = lacks_epsilon(protocol);
    if (tunes_steps)
        protocol->steps =
            (size_t)clamp(4 * protocol->epsilon * anneal_stiffness(plan), FIRST_STEPS, MOST_STEPS);
    TRY(!lacks_step_size(protocol) || tune_step_size(&tuner, protocol, err));
    TRY(!optimise || tune_schedule(&tuner, plan, arena, err));
    if (tunes_steps)
        return tune_steps(&tuner, plan, tunes_epsilon, notes, err);
    return !tunes_epsilon || tune_epsilon(&tuner, plan, &(double){0}, err);
}
