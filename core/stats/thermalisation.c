#include "core/stats/thermalisation.h"

#include <string.h>

#include "core/base/arena.h"
#include "core/base/numeric.h"
#include "core/stats/moments.h"

enum { SHORTEST_STREAM = 20, DRIFT_PARTS = 8 };
#define SUSPECT_PULL 3.5
#define PLAIN_PULL 6.0

typedef struct {
    double *values;
    Streams streams;
    Autocorrelation gamma;
} Equilibrium;

static bool later_halves(const double *values, const Streams *streams, Arena *arena,
                         Equilibrium *later, Error *err) {
    size_t *lengths = NEW(arena, size_t, streams->count);
    *later = (Equilibrium){NEW(arena, double, streams->rows / 2), {0, streams->count, lengths}};
    for (size_t s = 0; s < streams->count; s++) {
        lengths[s] = streams->lengths[s] / 2;
        values += streams->lengths[s];
        memcpy(later->values + later->streams.rows, values - lengths[s],
               lengths[s] * sizeof *values);
        later->streams.rows += lengths[s];
    }
    return autocorrelation(later->values, &later->streams, 0, &later->gamma, err);
}

static size_t least_error_cut(const double *stream, size_t length, double origin) {
    double sum = 0, sum_square = 0, least = INFINITY;
    size_t best = 0;
    for (size_t cut = length; cut-- > 0;) {
        sum += stream[cut] - origin;
        sum_square += square(stream[cut] - origin);
        const double kept = (double)(length - cut), scaled_error = kept * sum_square - sum * sum;
        if (cut <= length / 2 && scaled_error <= least * kept * kept * kept) {
            least = scaled_error / (kept * kept * kept);
            best = cut;
        }
    }
    return best;
}

static double mean_of(const double *values, size_t count) {
    MomentSums sums = {0};
    moments_add(&sums, values, NULL, NULL, count);
    return sums.mean;
}

/* The farthest that the mean of `window` consecutive rows strays in equilibrium. */
static double widest_excursion(const Equilibrium *later, size_t window) {
    double widest = 0;
    const double *stream = later->values;
    for (size_t s = 0; s < later->streams.count; stream += later->streams.lengths[s++]) {
        double sum = 0;
        for (size_t i = 0; i < later->streams.lengths[s]; i++) {
            sum += stream[i] - (i < window ? later->gamma.mean : stream[i - window]);
            widest = fabs(sum) > widest ? fabs(sum) : widest;
        }
    }
    return widest / (double)window;
}

/* Equilibrium moves one way through eight parts of a stream only by rare chance, and then slowly
 * compared with the scatter inside the parts. */
static bool drifts_throughout(const double *stream, size_t length) {
    const size_t part = length / DRIFT_PARTS;
    double means[DRIFT_PARTS], within = 0;
    for (size_t k = 0; k < DRIFT_PARTS; k++) {
        MomentSums sums = {0};
        moments_add(&sums, stream + k * part, NULL, NULL, part);
        means[k] = sums.mean;
        within += sums.central[0] / (double)(part * DRIFT_PARTS);
    }
    const double travel = means[DRIFT_PARTS - 1] - means[0];
    for (size_t k = 1; k < DRIFT_PARTS; k++)
        if (!((means[k] - means[k - 1]) / travel > 0.03))
            return false;
    return fabs(travel) > 3 * sqrt(within);
}

bool find_transients(const double *values, const Streams *streams, Transient *transients,
                     Error *err) {
    SCRATCH(scratch);
    Equilibrium later;
    TRY(later_halves(values, streams, scratch, &later, err));
    const Autocorrelation *gamma = &later.gamma;
    for (size_t s = 0; s < streams->count; values += streams->lengths[s++]) {
        const size_t length = streams->lengths[s];
        if (length < SHORTEST_STREAM || isnan(gamma->tau))
            continue;
        Transient *found = &transients[s];
        const size_t cut = least_error_cut(values, length, gamma->mean);
        found->drifting |= cut > length / 4 && drifts_throughout(values, length);
        /* A transient is strongest at its start, so shorter windows are tried too. */
        double pull = 0;
        for (size_t window = cut; window > 0; window /= 4) {
            const double offset = fabs(mean_of(values, window) - gamma->mean);
            const double expected = sqrt(
                gamma->variance * fmin(1, 2 * gamma->tau / (double)window) + square(gamma->error));
            if (offset > fmax(pull, SUSPECT_PULL) * expected &&
                offset > 1.5 * widest_excursion(&later, window))
                pull = offset / expected;
        }
        if (pull > SUSPECT_PULL)
            found->cut = max_size(found->cut, min_size(2 * cut, length / 2));
        found->plain |= pull > PLAIN_PULL;
    }
    return true;
}
