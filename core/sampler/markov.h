/* LANES independent Markov chains of one theory, with or without tempering. They warm up first, and
 * tune what was left open meanwhile. After that nothing adapts, so the chains are exact. */
#pragma once

#include "core/sampler/ladder.h"
#include "core/sampler/warmup.h"

enum { START_MIXED, START_HOT, START_COLD };
extern const char *const start_names[];

/* Plain data without padding. */
typedef struct {
    Theory theory;
    Update update; /* a NaN step size is tuned */
    Ladder ladder; /* one rung without tempering */
    size_t tunes_ladder, start;
    double thermalisation; /* updates; NaN for as many as it takes */
    size_t longest_warmup;
    uint64_t seed;
} MarkovSettings;

/* Sums since the warm-up. Those of HMC are over walkers and trajectories at rung 0. */
typedef struct {
    double trajectories, accepted, boltzmann, boltzmann_squared; /* the last two of exp(-dH) */
    SwapTally swaps;
} MarkovTally;

/* It points into itself, so it cannot be moved. */
typedef struct {
    MarkovSettings settings;
    Lattice lattice;
    Meter meter;
    Updater updater;
    Warmup warmup;
    float *fields[MAX_RUNGS];
    struct {
        size_t started, updates;
        size_t stage; /* within an update: a rung, or past those a pair of them */
        double step_size[MAX_RUNGS];
        Ladder ladder;
        Journeys journeys;
        MarkovTally tally;
    } state;
} Markov;

/* `index` picks the random streams. */
bool markov_open(Markov *markov, const MarkovSettings *settings, size_t index, Arena *arena,
                 Error *err) MUST_CHECK;

/* Reads into chains that were opened with the same settings. */
void markov_codec(Codec *codec, Markov *markov);

/* One pass. `updated` tells that it completed an update after the warm-up. */
bool markov_pass(Markov *markov, bool *updated, Error *err) MUST_CHECK;

/* Refuses a batch that needs too much memory, with `fields` of them beside the updater's own. */
bool check_batch_size(const Theory *theory, size_t fields, Error *err) MUST_CHECK;

/* Refuses more stored configurations than a job may hold. */
bool check_kept_size(const Theory *theory, double configurations, Error *err) MUST_CHECK;
