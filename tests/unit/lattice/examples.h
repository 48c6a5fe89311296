/* Small lattices of every theory, with odd extents, external fields and defects. */
#pragma once

#include "core/sampler/markov.h"
#include "tests/unit/testing.h"

enum { SCALAR, O_N, CP_N, GAUGE_U1, GAUGE_SU2, GAUGE_SU3 };

static const Theory EXAMPLES[] = {
    {SCALAR, {2, {3, 4}}, .coupling = {[MASS_SQUARED] = 0.7, [EXTERNAL_FIELD] = 0.3, 1}},
    {SCALAR, {3, {2, 3, 2}}, .coupling = {[MASS_SQUARED] = -7, 5, [DEFECT] = 1}},
    {O_N, {1, {7}}, 2, .coupling = {1.2, [DEFECT] = 1}},
    {O_N, {2, {5, 4}}, 3, .coupling = {0.8, [EXTERNAL_FIELD] = -0.4, 1}},
    {O_N, {4, {2, 2, 3, 2}}, 4, .coupling = {0.4, [DEFECT] = 1}},
    {O_N, {2, {3, 3}}, 7, .coupling = {2, [EXTERNAL_FIELD] = 0.5, 1}},
    {CP_N, {2, {4, 3}}, 3, 0, 2, {0.6, [DEFECT] = 1}},
    {CP_N, {3, {2, 3, 2}}, 2, 0, 2, {0.4, [EXTERNAL_FIELD] = 0.8, 0.3}},
    {GAUGE_U1, {2, {3, 4}}, 0, 0, 3, {1.5, [DEFECT] = 1}},
    {GAUGE_U1, {3, {3, 2, 3}}, 0, 0, 1, {0.7, [DEFECT] = 0.5}},
    {GAUGE_SU2, {4, {2, 2, 2, 3}}, 0, 0, 2, {1.8, [DEFECT] = 0}},
    {GAUGE_SU3, {3, {3, 2, 2}}, 0, 0, 1, {4.5, [DEFECT] = 0.4}},
};

#define FOR_EXAMPLES(theory) \
    for (const Theory *theory = EXAMPLES; theory < EXAMPLES + COUNT_OF(EXAMPLES); theory++)

/* Every instruction set that runs here. The widest comes last, and so stays selected. */
#define FOR_INSTRUCTION_SETS()                                                                \
    for (const char *const *set = (const char *[]){"baseline", "avx2", "avx512", NULL}; *set; \
         set++)                                                                               \
        if (kernels_select(*set))

static inline bool advance(Markov *markov, size_t updates, Error *err) {
    for (bool updated; updates; updates -= updated)
        TRY(markov_pass(markov, &updated, err));
    return true;
}

static inline bool equilibrated(const Theory *theory, Update update, Arena *arena, Markov **markov,
                                Error *err) {
    *markov = NEW(arena, Markov, 1);
    const MarkovSettings settings = {*theory, update, {.rungs = 1}, .thermalisation = 15};
    return markov_open(*markov, &settings, 0, arena, err) && advance(*markov, 1, err);
}

static inline PerLane action_of(const Markov *markov, const float *field) {
    const Terms terms = field_terms(&markov->lattice, field);
    const Coefficients action = theory_action(&markov->settings.theory);
    PerLane sum = {0};
    add_action(&sum, 1, &action, &terms);
    return sum;
}

static inline void expect_for(const Theory *theory, const char *what, double actual,
                              double expected, double tolerance) {
    char label[120];
    snprintf(label, sizeof label, "%s of example %td (%s)", what, theory - EXAMPLES,
             kernels()->name);
    expect_close(label, actual, expected, tolerance);
}
