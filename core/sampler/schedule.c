#include "core/sampler/schedule.h"

#include <string.h>

double schedule_at(const Reals *knots, size_t step, size_t steps) {
    if (!knots->count)
        return (double)step / (double)steps;
    const size_t scaled = step * (knots->count - 1), rest = scaled % steps;
    const double *knot = knots->values + scaled / steps;
    return rest ? knot[0] + (knot[1] - knot[0]) * (double)rest / (double)steps : knot[0];
}

void equalise_knots(double *knots, const double *cost, size_t count) {
    double before[MAX_EQUALISED_KNOTS], total = 0, passed = 0;
    memcpy(before, knots, count * sizeof *knots);
    for (size_t i = 0; i + 1 < count; i++)
        total += cost[i];
    for (size_t knot = 1, i = 0; knot + 1 < count; knot++) {
        const double wanted = total * (double)knot / (double)(count - 1);
        while (i + 2 < count && passed + cost[i] < wanted)
            passed += cost[i++];
        knots[knot] = before[i] + (before[i + 1] - before[i]) * (wanted - passed) / cost[i];
    }
}
