/* A sampler of every method and network, with random weights. */
#pragma once

#include "core/transport/training.h"
#include "core/transport/transport.h"
#include "tests/unit/lattice/examples.h"

typedef struct {
    size_t method, network, split;
    Theory from;
    Coupling coupling;
    double change;
} Specimen;

#define FREE_FIELD(h)                      \
    {                                      \
        SCALAR, {2, {4, 4}}, .coupling = { \
            [MASS_SQUARED] = 2,            \
            [EXTERNAL_FIELD] = (h),        \
            [DEFECT] = 1                   \
        }                                  \
    }
#define SPINS(h)                                                                       \
    {                                                                                  \
        O_N, {2, {4, 4}}, 3, .coupling = { 0.6, [EXTERNAL_FIELD] = (h), [DEFECT] = 1 } \
    }
#define CP2(defect)                   \
    {                                 \
        CP_N, {2, {4, 4}}, 3, 0, 2, { \
            0.3, [DEFECT] = (defect)  \
        }                             \
    }
#define LINKS(group, beta)             \
    {                                  \
        group, {2, {4, 4}}, 0, 0, 2, { \
            beta, [DEFECT] = 1         \
        }                              \
    }

static const Specimen SPECIMENS[] = {
    {SAMPLER_NETS, NETWORK_STENCIL, false, FREE_FIELD(0), LAMBDA, 1},
    {SAMPLER_NETS, NETWORK_STENCIL, true, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_NETS, NETWORK_STENCIL, true, FREE_FIELD(0.3), MASS_SQUARED, 1},
    {SAMPLER_NETS, NETWORK_CNN, false, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_NETS, NETWORK_UNET, false, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_NETS, NETWORK_ENERGY, false, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_SNF, NETWORK_STENCIL, false, FREE_FIELD(0.3), LAMBDA, 1},
    {SAMPLER_SNF, NETWORK_CNN, false, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_FLOW, NETWORK_CNN, false, FREE_FIELD(0), MASS_SQUARED, 1},
    {SAMPLER_FLOW, NETWORK_UNET, false, FREE_FIELD(0), LAMBDA, 1},
    {SAMPLER_CNF, NETWORK_STENCIL, false, FREE_FIELD(0), LAMBDA, 1},
    {SAMPLER_NETS, NETWORK_STENCIL, false, SPINS(0), BETA, 0.1},
    {SAMPLER_NETS, NETWORK_CNN, false, SPINS(0), BETA, 0.1},
    {SAMPLER_NETS, NETWORK_UNET, false, SPINS(0), BETA, 0.1},
    {SAMPLER_NETS, NETWORK_ENERGY, false, SPINS(0), BETA, 0.1},
    {SAMPLER_NETS, NETWORK_STENCIL, false, SPINS(0.2), BETA, 0.1},
    {SAMPLER_SNF, NETWORK_FORCE, false, SPINS(0.2), BETA, 0.1},
    {SAMPLER_NETS, NETWORK_FORCE, false, CP2(1), BETA, 0.03},
    {SAMPLER_SNF, NETWORK_FORCE, false, CP2(0.5), DEFECT, 0.5},
    {SAMPLER_NETS, NETWORK_FORCE, false, LINKS(GAUGE_U1, 1), BETA, 0.2},
    {SAMPLER_SNF, NETWORK_FORCE, false, LINKS(GAUGE_U1, 1), BETA, 0.2},
    {SAMPLER_NETS, NETWORK_FORCE, false, LINKS(GAUGE_SU2, 2), BETA, 0.3},
    {SAMPLER_SNF, NETWORK_FORCE, false, LINKS(GAUGE_SU2, 2), BETA, 0.3},
    {SAMPLER_NETS, NETWORK_FORCE, false, LINKS(GAUGE_SU3, 4), BETA, 0.4},
    {SAMPLER_SNF, NETWORK_FORCE, false, LINKS(GAUGE_SU3, 4), BETA, 0.4},
};

#define FOR_SPECIMENS(specimen)                                                            \
    for (const Specimen *specimen = SPECIMENS; specimen < SPECIMENS + COUNT_OF(SPECIMENS); \
         specimen++)

static inline Design design_of(const Specimen *specimen) {
    Design design = {specimen->from,    specimen->from,  specimen->method,   specimen->network,
                     specimen->split,   .steps = 4,      .radius = SIZE_MAX, .channels = 3,
                     .waves = SIZE_MAX, .time_terms = 2, .epsilon = 0.02};
    design.to.coupling[specimen->coupling] += specimen->change;
    design_complete(&design);
    return design;
}

/* Hidden layers as training starts them, and every weight then moved by about `spread`. */
static inline bool random_sampler(const Specimen *specimen, double spread, Arena *arena,
                                  Sampler *sampler, Error *err) {
    Random random = test_random((size_t)(specimen - SPECIMENS));
    *sampler = (Sampler){design_of(specimen)};
    TRY(design_check(&sampler->design, err) &&
        network_weights(&sampler->design, NULL, NULL, &sampler->weight_count, err));
    float *weights = NEW(arena, float, sampler->weight_count);
    TRY(network_weights(&sampler->design, &random, weights, &sampler->weight_count, err));
    for (size_t i = 0; i < sampler->weight_count; i++)
        weights[i] += (float)(spread * random_gaussian(&random));
    sampler->weights = weights;
    return true;
}

static inline void expect_of(const Specimen *specimen, const char *what, double actual,
                             double expected, double tolerance) {
    char label[120];
    snprintf(label, sizeof label, "%s of specimen %td (%s)", what, specimen - SPECIMENS,
             kernels()->name);
    expect_close(label, actual, expected, tolerance);
}
