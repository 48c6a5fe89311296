#include "core/sampler/ladder.h"

#include "core/sampler/schedule.h"

enum { NOT_BEGUN, LEFT_BOTTOM, REACHED_TOP };

Theory rung_theory(const Ladder *ladder, const Theory *theory, size_t rung) {
    Theory moved = *theory;
    if (rung)
        moved.coupling[ladder->coupling] = ladder->values[rung];
    return moved;
}

static void follow_journeys(const Ladder *ladder, size_t rung, const bool swapped[LANES],
                            Journeys *journeys, SwapTally *tally) {
    for (size_t lane = 0; lane < LANES; lane++) {
        uint8_t *lower = &journeys->stage[rung][lane], *upper = &journeys->stage[rung + 1][lane];
        if (!swapped[lane])
            continue;
        const uint8_t rising = rung == 0 ? LEFT_BOTTOM : *lower;
        tally->round_trips += rung == 0 && *upper == REACHED_TOP;
        *lower = *upper;
        *upper = rising == LEFT_BOTTOM && rung + 2 == ladder->rungs ? REACHED_TOP : rising;
    }
}

void ladder_swap(const Ladder *ladder, const Theory *theory, size_t rung, Updater *updater,
                 float *const *fields, Journeys *journeys, SwapTally *tally) {
    PerLane rise = {0};
    for (size_t side = 0; side < 2; side++) {
        const Theory own = rung_theory(ladder, theory, rung + side),
                     other = rung_theory(ladder, theory, rung + 1 - side);
        const Terms terms = field_terms(updater->lattice, fields[rung + side]);
        add_action_change(&rise, &own, &other, &terms);
    }
    bool swapped[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        const double chance = exp(-fmax(rise.lane[lane], 0));
        swapped[lane] = random_uniform(&updater->state.shared) < chance;
        tally->acceptance[rung] += chance;
    }
    tally->offers[rung] += LANES;
    space_kernels()->transfer(fields[rung], fields[rung + 1], updater->lattice->field_size / LANES,
                              swapped, true);
    follow_journeys(ladder, rung, swapped, journeys, tally);
}

void ladder_respace(Ladder *ladder, const SwapTally *tally) {
    double refusals[MAX_RUNGS];
    for (size_t pair = 0; pair + 1 < ladder->rungs; pair++)
        refusals[pair] = 1.01 - tally->acceptance[pair] / tally->offers[pair];
    equalise_knots(ladder->values, refusals, ladder->rungs);
}
