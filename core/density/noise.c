#include "core/density/noise.h"

static void apply_law(NoiseLaw law, MomentSums *sums) {
    /* The laws as polynomials in the distance from the model's own mean. */
    const double z = (sums->mean - law.centre) / law.width, s2 = square(law.noise),
                 s3 = s2 * law.noise;
    const double a0 = s2 * (law.second[0] + z * (law.second[1] + z * law.second[2]));
    const double a1 = s2 * (law.second[1] + 2 * z * law.second[2]) / law.width;
    const double a2 = s2 * law.second[2] / square(law.width);
    const double b0 = s3 * (law.third[0] + z * law.third[1]), b1 = s3 * law.third[1] / law.width;
    const double m2 = sums->central[0], m3 = sums->central[1], m4 = sums->central[2];
    sums->central[0] += a0 * sums->weight + a2 * m2;
    sums->central[1] += 3 * (a1 * m2 + a2 * m3) + b0 * sums->weight;
    sums->central[2] +=
        6 * (a0 * m2 + a1 * m3 + a2 * m4) + 4 * b1 * m2 + law.fourth * square(s2) * sums->weight;
}

/* Least squares makes the laws reproduce exactly the sums that the first four moments need. */
static NoiseLaw regress_law(const Ensemble *ensembles, size_t count, size_t observable) {
    const MomentSums sums = ensembles_sums(ensembles, count, observable);
    double shape[STATISTICS], second[3] = {0}, third[2] = {0}, fourth = 0;
    moments_finish(&sums, shape);
    const double width = sqrt(shape[VARIANCE]), skewness = shape[SKEWNESS];
    for (const Ensemble *e = ensembles; e < ensembles + count; e++)
        for (size_t i = 0; i < e->streams.rows; i++) {
            const Series *series = &e->column[observable];
            const double z = (series->values[i] - shape[MEAN]) / width;
            second[0] += series->spread[0][i];
            second[1] += series->spread[0][i] * z;
            second[2] += series->spread[0][i] * (z * z - skewness * z - 1);
            third[0] += series->spread[1][i];
            third[1] += series->spread[1][i] * z;
            fourth += series->spread[2][i];
        }
    const double noise = fmax(sqrt(fabs(second[0]) / sums.weight), 1e-9 * width);
    const double per_second = 1 / (sums.weight * pow(noise, 2)), per_third = per_second / noise;
    const double curvature =
        second[2] * per_second / fmax(shape[KURTOSIS] - square(skewness) - 1, 1e-3);
    return (NoiseLaw){shape[MEAN],
                      width,
                      noise,
                      {second[0] * per_second - curvature,
                       second[1] * per_second - skewness * curvature, curvature},
                      {third[0] * per_third, third[1] * per_third},
                      fourth * per_third / noise};
}

/* One law for a family is approximate where the noise differs between phases, so it is set beside
 * each ensemble's own products. */
NoiseLaw noise_measure(const Ensemble *ensembles, size_t count, size_t observable) {
    NoiseLaw law = regress_law(ensembles, count, observable);
    for (const Ensemble *e = ensembles; e < ensembles + count; e++) {
        const Series *series = &e->column[observable];
        MomentSums by_law = {0}, by_row = {0};
        moments_add(&by_law, series->values, NULL, NULL, e->streams.rows);
        moments_add(&by_row, series->values, NULL, series->spread, e->streams.rows);
        apply_law(law, &by_law);
        double found[STATISTICS], exact[STATISTICS];
        moments_finish(&by_law, found);
        moments_finish(&by_row, exact);
        for (Statistic s = VARIANCE; s < STATISTICS; s++)
            law.misfit[s] =
                fmax(law.misfit[s], fabs(found[s] - exact[s]) / misfit_unit(s, exact[VARIANCE]));
    }
    return law;
}

static NoiseLaw interpolate_law(const Location *location, size_t observable) {
    const Schema *schema = &location->model->schema;
    const Surroundings *around = &location->around;
    NoiseLaw law = {.width = 1, .noise = 1};
    for (size_t n = 0; n < around->count; n++) {
        const NoiseLaw *known =
            &location->part->evidence.family[around->family[n]].noise[observable];
        const double *at = grid_family_site(&location->part->grid, around->family[n]),
                     weight = around->weight[n];
        const double shrink =
            schema->has_volume
                ? sqrt(schema_volume(schema, at) / schema_volume(schema, location->at))
                : 1;
        law.centre += weight * known->centre;
        law.width *= pow(known->width, weight);
        law.noise *= pow(known->noise * shrink, weight);
        for (size_t k = 0; k < 3; k++)
            law.second[k] += weight * known->second[k];
        for (size_t k = 0; k < 2; k++)
            law.third[k] += weight * known->third[k];
        law.fourth += weight * known->fourth;
        for (Statistic s = MEAN; s < STATISTICS; s++)
            law.misfit[s] += weight * known->misfit[s];
    }
    return law;
}

void noise_remove(const Location *location, size_t observable, MomentSums *sums) {
    apply_law(interpolate_law(location, observable), sums);
}

double noise_misfit(const Location *location, size_t observable, Statistic statistic) {
    return interpolate_law(location, observable).misfit[statistic];
}
