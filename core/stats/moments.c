#include "core/stats/moments.h"

#include "core/base/numeric.h"
#include "core/simd/kernels.h"

const char *const statistic_names[STATISTICS] = {"mean", "variance", "skewness", "kurtosis"};

enum { BLOCK = 1024 };

/* Moves central sums to an origin that lies `offset` below their mean. */
static void add_about(double *central, const MomentSums *part, double offset) {
    const double *c = part->central, d = offset, d2 = d * d;
    central[0] += c[0] + part->weight * d2;
    central[1] += c[1] + 3 * d * c[0] + part->weight * d2 * d;
    central[2] += c[2] + 4 * d * c[1] + 6 * d2 * c[0] + part->weight * d2 * d2;
}

void moments_merge(MomentSums *sums, const MomentSums *part) {
    if (part->weight == 0)
        return;
    MomentSums merged = {sums->weight + part->weight, sums->weight_square + part->weight_square};
    merged.mean = sums->mean + (part->mean - sums->mean) * (part->weight / merged.weight);
    add_about(merged.central, sums, sums->mean - merged.mean);
    add_about(merged.central, part, part->mean - merged.mean);
    *sums = merged;
}

void moments_add(MomentSums *sums, const double *x, const double *weight,
                 const double *const *spread, size_t count) {
    double ones[BLOCK];
    for (size_t i = 0; !weight && i < min_size(count, BLOCK); i++)
        ones[i] = 1;
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t size = min_size(BLOCK, count - first);
        const double *w = weight ? weight + first : ones;
        double raw[6];
        kernels()->sums->central_sums(x + first, w, size, raw);
        MomentSums block = {raw[0], raw[1], raw[2], {raw[3], raw[4], raw[5]}};
        for (size_t i = 0; spread && i < size; i++) {
            const size_t at = first + i;
            const double d = x[at] - block.mean, m2 = spread[0][at], m3 = spread[1][at];
            block.central[0] += w[i] * m2;
            block.central[1] += w[i] * (m3 + 3 * d * m2);
            block.central[2] += w[i] * (spread[2][at] + d * (4 * m3 + 6 * d * m2));
        }
        moments_merge(sums, &block);
    }
}

void moments_finish(const MomentSums *sums, double statistics[STATISTICS]) {
    const double variance = sums->central[0] / sums->weight;
    statistics[MEAN] = sums->weight > 0 ? sums->mean : NAN;
    statistics[VARIANCE] = variance;
    statistics[SKEWNESS] =
        variance > 0 ? sums->central[1] / sums->weight / pow(variance, 1.5) : NAN;
    statistics[KURTOSIS] = variance > 0 ? sums->central[2] / sums->weight / square(variance) : NAN;
}

double moments_of_estimates(const double *estimates, size_t count, double spread[SPREADS]) {
    double mean = 0, symmetric[SPREADS + 2] = {1};
    for (size_t i = 0; i < count; i++)
        mean += estimates[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        for (size_t order = SPREADS + 1; order > 0; order--)
            symmetric[order] += symmetric[order - 1] * (estimates[i] - mean);
    double products = (double)count;
    for (size_t order = 2; order < SPREADS + 2; order++) {
        products *= ((double)count + 1 - (double)order) / (double)order;
        spread[order - 2] = order <= count ? symmetric[order] / products : 0;
    }
    return mean;
}
