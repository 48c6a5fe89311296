#include <gsl/gsl_statistics_double.h>

#include "core/sampler/free_scalar.h"
#include "core/sampler/summary.h"
#include "core/sampler/weights.h"
#include "tests/unit/lattice/examples.h"
#include "tests/unit/sampler/restarts.h"

static const Update HEAT_BATH = {METHOD_HEAT_BATH, 1}, HMC = {METHOD_HMC, 0, 1, 0.25};

CASE(samplers, molecular_dynamics_is_reversible_and_of_second_order) {
    FOR_EXAMPLES(theory) {
        Markov *markov;
        TRY(equilibrated(theory, HEAT_BATH, arena, &markov, err));
        Updater *updater = &markov->updater;
        const Coefficients action = theory_action(theory);
        float *field = markov->fields[0];
        const size_t size = markov->lattice.field_size;
        memcpy(updater->backup, field, size * sizeof *field);
        field_move(&markov->lattice, &(Motion){field, updater->velocity,
                                               .random = &updater->state.lanes, .noise = 1});
        double violation[2] = {0}, worst = 0;
        for (size_t fine = 0; fine < 2; fine++)
            for (size_t leg = 0; leg < 2; leg++) {
                const size_t steps = 4 << fine;
                PerLane before = action_of(markov, field), kinetic[2] = {0};
                space_kernels()->add_squares(updater->velocity,
                                             markov->lattice.tangent_size / LANES, &kinetic[0]);
                for (size_t pass = 0; pass <= 2 * steps; pass++)
                    integrator_pass(updater, &action, pass, steps, 0.4 / (double)steps, field);
                space_kernels()->add_squares(updater->velocity,
                                             markov->lattice.tangent_size / LANES, &kinetic[1]);
                const PerLane after = action_of(markov, field);
                for (size_t lane = 0; lane < LANES; lane++)
                    violation[fine] += fabs(after.lane[lane] - before.lane[lane] +
                                            (kinetic[1].lane[lane] - kinetic[0].lane[lane]) / 2);
                for (size_t i = 0; i < markov->lattice.tangent_size; i++)
                    updater->velocity[i] *= -1;
            }
        for (size_t i = 0; i < size; i++)
            worst = fmax(worst, fabsf(field[i] - updater->backup[i]));
        expect_for(theory, "the distance", worst, 0, 5e-5);
        expect_for(theory, "the gain from half the step", violation[0] / violation[1], 4, 1);
    }
    return true;
}

static bool summarised(const MarkovSettings *settings, size_t samples, Arena *arena, SampleRun *run,
                       ChainSummary *summary, Error *err) {
    const SamplePlan plan = {*settings, LANES, samples, 1};
    Mapper mapper = serial_mapper();
    return sample_run(&plan, NULL, &mapper, arena, run, err) &&
           summarise_chains(&plan, run, summary, NULL, err);
}

static void expect_agreement(const Theory *theory, const char *what, const Estimate *a,
                             const Estimate *b) {
    for (Measurement m = 0; m < MEASUREMENTS; m++)
        if (must_equilibrate(theory, m))
            expect_for(theory, what, a[m].value, b[m].value, 4.5 * hypot(a[m].error, b[m].error));
}

static Theory weakened(const Theory *theory, double factor) {
    Theory weaker = *theory;
    weaker.coupling[theory_anatomy(theory).main_coupling] *= factor;
    return weaker;
}

static bool compare_samplers(const Theory *theory, Error *err) {
    SCRATCH(arena);
    const Coupling coupling = theory_anatomy(theory).main_coupling;
    const double value = theory->coupling[coupling];
    MarkovSettings settings = {*theory, HEAT_BATH, {.rungs = 1}, .thermalisation = 128};
    SampleRun run;
    ChainSummary reference, other;
    TRY(summarised(&settings, 600, arena, &run, &reference, err));

    settings.ladder = (Ladder){coupling, 3, {value, 0.9 * value, 0.7 * value}};
    TRY(summarised(&settings, 250, arena, &run, &other, err));
    expect_agreement(theory, "tempering", other.observable, reference.observable);
    EXPECT(run.tally.swaps.round_trips > 0);

    settings.ladder.rungs = 1;
    settings.update = (Update){METHOD_HMC, 0, 1.5, NAN};
    TRY(summarised(&settings, 400, arena, &run, &other, err));
    expect_agreement(theory, "HMC", other.observable, reference.observable);
    const double count = run.tally.trajectories, mean = run.tally.boltzmann / count;
    expect_for(theory, "<exp(-dH)>", mean, 1,
               4.5 * sqrt((run.tally.boltzmann_squared / count - square(mean)) / count));
    expect_for(theory, "the acceptance", run.tally.accepted / count, 0.85, 0.1);

    Estimate delta_f[3];
    for (size_t method = 0; method < 3; method++) {
        AnnealPlan plan = {{weakened(theory, 0.93), *theory, HMC, 0, false, 6, 1024, 64, 40, 2}};
        plan.protocol.update.method = method;
        plan.protocol.epsilon = 0.3 / anneal_stiffness(&plan);
        plan.protocol.seed = method;
        Mapper mapper = serial_mapper();
        AnnealRun walkers;
        WorkSummary work;
        TRY(anneal_run(&plan, &mapper, arena, &walkers, err) &&
            summarise_work(theory, &walkers, false, arena, &work, NULL, err));
        expect_agreement(theory, "annealing", work.observable, reference.observable);
        delta_f[method] = work.statistic[DELTA_F];
        expect_for(theory, "Delta F", delta_f[method].value, delta_f[0].value,
                   4.5 * hypot(delta_f[method].error, delta_f[0].error));
    }
    return true;
}

CASE(samplers, heat_bath_hmc_tempering_and_annealing_agree) {
    FOR_EXAMPLES(theory) TRY(compare_samplers(theory, err));
    return true;
}

static void drift_uphill(const Lattice *lattice, const LangevinStep *step, const float *field,
                         float *drift) {
    lattice->kernels->gradient(lattice, &step->action, field, drift);
    for (size_t i = 0; i < lattice->tangent_size; i++)
        drift[i] *= (float)step->size / 4;
}

CASE(samplers, langevin_work_is_exact_with_a_drift) {
    enum { DRAWS = 150 };
    FOR_INSTRUCTION_SETS()
    FOR_EXAMPLES(theory) {
        Markov *markov;
        TRY(equilibrated(theory, HEAT_BATH, arena, &markov, err));
        const Lattice *lattice = &markov->lattice;
        const double size = 0.1 / theory_type(theory)->stiffness(theory);
        const LangevinStep step = {theory_action(theory), size};
        float *field = NEW(arena, float, lattice->field_size),
              *drift = NEW(arena, float, lattice->tangent_size);
        double weights[DRAWS] = {0};
        for (size_t draw = 0; draw < DRAWS; draw++) {
            TRY(advance(markov, 1, err));
            memcpy(field, markov->fields[0], lattice->field_size * sizeof *field);
            PerLane work = {0};
            drift_uphill(lattice, &step, field, drift);
            langevin_depart(&markov->updater, &step, drift, field, &work);
            drift_uphill(lattice, &step, field, drift);
            langevin_arrive(&markov->updater, &step, drift, field, &work);
            const PerLane before = action_of(markov, markov->fields[0]),
                          after = action_of(markov, field);
            for (size_t lane = 0; lane < LANES; lane++)
                weights[draw] +=
                    exp(before.lane[lane] - after.lane[lane] - work.lane[lane]) / LANES;
        }
        expect_for(theory, "<exp(-W)>", gsl_stats_mean(weights, 1, DRAWS), 1,
                   4.5 * gsl_stats_sd(weights, 1, DRAWS) / sqrt(DRAWS));
    }
    return true;
}

static bool same_bytes(Bytes a, Bytes b) {
    return a.size && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

CASE(samplers, checkpoints_change_nothing) {
    const Theory *theory = &EXAMPLES[6];
    Mapper mappers[2] = {serial_mapper(), {map_with_restarts}};
    const SamplePlan plan = {{*theory,
                              {METHOD_HMC, 0, 1, NAN},
                              {DEFECT, 3, {1, 0.5, 0}},
                              true,
                              .thermalisation = NAN,
                              .longest_warmup = 256},
                             20,
                             9,
                             2,
                             4,
                             true};
    SampleRun runs[2];
    for (size_t i = 0; i < 2; i++)
        TRY(sample_run(&plan, NULL, &mappers[i], arena, &runs[i], err));
    EXPECT(same_bytes(runs[0].states[1], runs[1].states[1]));
    EXPECT(same_bytes(runs[0].configurations[1], runs[1].configurations[1]));
    for (size_t method = 0; method < 3; method++) {
        AnnealPlan walk = {{weakened(theory, 0.9), *theory, HMC, 0.1, false, 70, 40, 16, NAN, NAN,
                            .keeps_fields = true}};
        walk.protocol.update.method = method;
        AnnealRun walkers[2];
        for (size_t i = 0; i < 2; i++)
            TRY(anneal_run(&walk, &mappers[i], arena, &walkers[i], err));
        EXPECT(same_bytes(walkers[0].configurations[0], walkers[1].configurations[0]));
        for (size_t walker = 0; walker < 40; walker++)
            EXPECT_NEAR(walkers[0].work[walker], walkers[1].work[walker], 0);
    }
    return true;
}

CASE(samplers, the_free_scalars_recursion_gives_the_reference_values) {
    static const struct {
        double from, to, epsilon, mean, variance;
        size_t steps;
        bool biased, infinite;
    } rows[] = {{10, 1, 1, -8.474140, 0.859234, 100, false, true},
                {10, 1, 1, -9.183065, 0.862164, 100, true, true},
                {10, 1, 5, -8.850287, 0.289967, 1000},
                {10, 1, 5, -9.229616, 0.271062, 1000, true},
                {10, 1, 5, -8.862429, 0.265660},
                {2, 3, 1, 1.450517, 0.114881, 100}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const AnnealPlan plan = {{{SCALAR, {2, {4, 4}}, .coupling[MASS_SQUARED] = rows[i].from},
                                  {SCALAR, {2, {4, 4}}, .coupling[MASS_SQUARED] = rows[i].to},
                                  {METHOD_LANGEVIN},
                                  rows[i].epsilon,
                                  rows[i].biased,
                                  rows[i].steps}};
        ExactWork exact;
        TRY(free_scalar_work(&plan, &exact, err));
        EXPECT_NEAR(exact.delta_f, rows[i].to == 1 ? -9.012670 : 1.394693, 1e-6);
        EXPECT_NEAR(exact.mean_w, rows[i].mean, 5e-6);
        EXPECT_NEAR(exact.var_w, rows[i].variance, 5e-6);
        EXPECT(!rows[i].steps || has_infinite_variance(&plan) == rows[i].infinite);
    }
    return true;
}

CASE(samplers, pareto_k_recovers_a_known_tail) {
    enum { COUNT = 100000 };
    double *weight = NEW(arena, double, COUNT);
    Random random = test_random(1);
    for (int quarters = -1; quarters < 5; quarters += 2) {
        const double shape = quarters / 4.;
        Estimate k;
        for (size_t i = 0; i < COUNT; i++)
            weight[i] = (pow(random_uniform(&random), -shape) - 1) / shape;
        TRY(pareto_shape(weight, COUNT, &k, err));
        EXPECT_NEAR(k.value, shape, 4 * k.error);
    }
    return true;
}
