#include "core/density/calibrate.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>

#include "core/density/noise.h"
#include "core/density/phases.h"

enum { MISFIT_BINS = 10, MISSES = STATISTICS + MISFIT_BINS };
#define COVERED_SHARE 0.93

/* The model error that would bring one comparison within two error bars. */
static double miss_of(double model, Estimate simulated, double unit) {
    return sqrt(fmax(square((model - simulated.value) / 2) - square(simulated.error), 0)) / unit;
}

static double *misses_of(const Calibration *calibration, size_t observable, size_t kind) {
    return calibration->misses + (observable * MISSES + kind) * calibration->batch->grid.sites;
}

static bool compare_moments(Calibration *calibration, size_t site, size_t observable, Error *err) {
    const Ensemble *ensemble = &calibration->batch->ensembles[site];
    const Series noisy = {ensemble->column[observable].values};
    ChainMoments simulated;
    MomentSums sums;
    double model[STATISTICS];
    TRY(chain_moments(&noisy, &ensemble->streams, 0, &simulated, NULL, err));
    TRY(probe_sums(&calibration->probe, &calibration->part, &calibration->fit, ensemble->at,
                   observable, &sums, err));
    moments_finish(&sums, model);
    for (Statistic s = MEAN; s < STATISTICS; s++)
        misses_of(calibration, observable, s)[site] =
            miss_of(model[s], simulated.statistic[s], misfit_unit(s, model[VARIANCE]));
    return true;
}

static bool compare_histograms(Calibration *calibration, size_t site, size_t observable,
                               Error *err) {
    const Ensemble *ensemble = &calibration->batch->ensembles[site];
    const MomentSums sums = ensembles_sums(ensemble, 1, observable);
    const double reach = 2.5 * sqrt(sums.central[0] / sums.weight);
    const Binning binning = {1, {{sums.mean - reach, sums.mean + reach, MISFIT_BINS}}};
    double density[MISFIT_BINS], error[MISFIT_BINS], learned[MISFIT_BINS];
    TRY(chain_histogram(&binning, &ensemble->column[observable].values, &ensemble->streams,
                        ensemble->tau, density, error, err));
    TRY(probe_histogram(&calibration->probe, &calibration->part, &calibration->fit, ensemble->at,
                        &observable, &binning, learned, err));
    const double highest =
        fmax(gsl_stats_max(learned, 1, MISFIT_BINS), gsl_stats_max(density, 1, MISFIT_BINS));
    for (size_t b = 0; b < MISFIT_BINS; b++)
        misses_of(calibration, observable, STATISTICS + b)[site] = miss_of(
            learned[b], (Estimate){density[b], error[b]}, misfit_density_unit(learned[b], highest));
    return true;
}

static double covering_error(double *misses, size_t count) {
    gsl_sort(misses, 1, count);
    return gsl_stats_quantile_from_sorted_data(misses, 1, count, COVERED_SHARE);
}

static void settle_misfits(Calibration *calibration) {
    const size_t sites = calibration->batch->grid.sites;
    for (size_t o = 0; o < calibration->model.schema.observables; o++) {
        Misfit *misfit = &calibration->part.evidence.misfit[o];
        for (Statistic s = MEAN; s < STATISTICS; s++)
            misfit->statistic[s] = covering_error(misses_of(calibration, o, s), sites);
        misfit->density =
            covering_error(misses_of(calibration, o, STATISTICS), MISFIT_BINS * sites);
    }
}

static bool examine_family(Calibration *calibration, size_t index, Error *err) {
    const Batch *batch = calibration->batch;
    const Family *family = &batch->grid.family[index];
    const Evidence *evidence = &calibration->part.evidence;
    for (size_t i = 0; i < family->count; i++) {
        const Ensemble *e = &batch->ensembles[family->first + i];
        evidence->site[family->first + i] =
            (SiteEvidence){(double)e->streams.rows, e->tau,
                           i + 1 < family->count ? ensemble_overlap(batch->schema, e, e + 1) : 0};
    }
    for (size_t o = 0; o < batch->schema->observables; o++)
        if (batch->schema->observable[o].estimates > 1)
            evidence->family[index].noise[o] =
                noise_measure(batch->ensembles + family->first, family->count, o);
    return phases_examine(&calibration->probe, batch, index, &evidence->family[index], err);
}

bool calibration_open(Calibration *calibration, const DensityMethod *method, const Batch *batch,
                      Bytes central, bool with_misfit, Arena *arena, Error *err) {
    *calibration = (Calibration){batch,
                                 {method, *batch->schema, 1, &calibration->part},
                                 {.grid = batch->grid, .fits = 1, .fit = &calibration->fit},
                                 {.stored = central}};
    if (!with_misfit)
        calibration->sites_done = batch->grid.sites;
    else
        calibration->misses =
            NEW(arena, double, batch->schema->observables *MISSES * batch->grid.sites);
    TRY(probe_open(&calibration->probe, &calibration->model, arena, err));
    calibration->probe.rough = true;
    return evidence_new(batch->schema, &batch->grid, arena, &calibration->part.evidence, err) &&
           fit_load(method, &calibration->model.schema, &calibration->part.grid, NULL, arena,
                    &calibration->fit, err);
}

bool calibration_step(Calibration *calibration, bool *finished, Error *err) {
    const Grid *grid = &calibration->batch->grid;
    if (calibration->sites_done < grid->sites) {
        for (size_t o = 0; o < calibration->model.schema.observables; o++) {
            /* A method with the exact laws has tested its moments more sharply in its fit. */
            TRY(calibration->model.method->uses_action ||
                compare_moments(calibration, calibration->sites_done, o, err));
            TRY(compare_histograms(calibration, calibration->sites_done, o, err));
        }
        if (++calibration->sites_done == grid->sites)
            settle_misfits(calibration);
        return true;
    }
    TRY(examine_family(calibration, calibration->families_done, err));
    *finished = ++calibration->families_done == grid->families;
    return true;
}
