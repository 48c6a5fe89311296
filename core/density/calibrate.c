#include "core/density/calibrate.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>

#include "core/density/estimate.h"
#include "core/density/noise.h"

enum { MISFIT_BINS = 10, MISSES = STATISTICS + MISFIT_BINS, PHASE_BINS = 48, MOST_BISECTIONS = 40 };
#define COVERED_SHARE 0.93
#define DEEP_VALLEY 0.135 /* two e-foldings: no real chain is trapped by less */
enum { FEWEST_VALLEY_ROWS = 5, FEWEST_PASSAGES = 20 };

/* The model error that would bring one comparison within two error bars. */
static double miss_of(double model, Estimate simulated, double unit) {
    return sqrt(fmax(square((model - simulated.value) / 2) - square(simulated.error), 0)) / unit;
}

static double *misses_of(const Calibration *calibration, size_t observable, size_t kind) {
    return calibration->misses + (observable * MISSES + kind) * calibration->batch->grid.sites;
}

static bool compare_site(Calibration *calibration, size_t site, size_t observable, Error *err) {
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

    const double reach = 2.5 * sqrt(simulated.gamma.variance);
    const Binning binning = {
        1, {{simulated.gamma.mean - reach, simulated.gamma.mean + reach, MISFIT_BINS}}};
    double density[MISFIT_BINS], error[MISFIT_BINS], learned[MISFIT_BINS];
    TRY(chain_histogram(&binning, &noisy.values, &ensemble->streams, ensemble->tau, density, error,
                        err));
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

/* The model's peaks where its mean lies halfway between two neighbouring ensembles' means. */
static bool peaks_between(Calibration *calibration, const Ensemble *pair, Peaks *peaks,
                          Error *err) {
    const Schema *schema = calibration->batch->schema;
    const size_t scan = calibration->batch->grid.scan;
    Ensemble middle = pair[0];
    double ends[2] = {pair[0].at[scan], pair[1].at[scan]};
    *peaks = (Peaks){.depth = 1};
    middle.at[scan] = (ends[0] + ends[1]) / 2;
    const DensityMethod *method = calibration->model.method;
    if (method->supports && !method->supports(calibration->fit.loaded, middle.at, &(Error){0}))
        return true;
    MomentSums sums;
    for (int step = 0; step < MOST_BISECTIONS; step++) {
        middle.at[scan] = (ends[0] + ends[1]) / 2;
        TRY(probe_sums(&calibration->probe, &calibration->part, &calibration->fit, middle.at,
                       schema->lead, &sums, err));
        const double way = (sums.mean - pair[0].mean) / (pair[1].mean - pair[0].mean);
        if (!(fabs(way - 0.5) > 0.1))
            break;
        ends[way > 0.5] = middle.at[scan];
    }
    const double reach = 3 * sqrt(fabs(sums.central[0]) / sums.weight);
    const Binning binning = {
        1, {{sums.mean - reach, sums.mean + reach, PHASE_BINS / (method->keeps_rows ? 2 : 1)}}};
    double density[PHASE_BINS];
    TRY(probe_histogram(&calibration->probe, &calibration->part, &calibration->fit, middle.at,
                        &schema->lead, &binning, density, err));
    const double rows = square(sums.weight) / sums.weight_square;
    for (size_t b = 0; b < binning.axis->bins; b++)
        density[b] *= rows * binning_cell_size(&binning);
    *peaks = histogram_peaks(binning.axis, density, 0.1, method->keeps_rows);
    peaks->two &= peaks->depth < 0.8;
    return true;
}

static void judge_phases(const Batch *batch, bool uses_action, const Family *family,
                         const Peaks *peaks, FamilyEvidence *evidence) {
    size_t up = 0, down = 0, valley_rows = 0;
    bool both_starts = false;
    for (const Ensemble *e = batch->ensembles + family->first;
         e < batch->ensembles + family->first + family->count; e++) {
        const Tunnelling found =
            chain_tunnelling(ensemble_lead(batch->schema, e), &e->streams, peaks);
        up += found.up;
        down += found.down;
        valley_rows += found.valley_rows;
        both_starts |= found.starts_low && found.starts_high;
    }
    const bool deep = peaks->depth < DEEP_VALLEY;
    evidence->two_phases = true;
    evidence->tunnellings += up + down;
    evidence->stuck |= deep && !both_starts && !(up && down);
    /* The peaks' weights come from the valley between them, or from counting many passages. */
    evidence->valley_unsampled |=
        uses_action && deep && valley_rows < FEWEST_VALLEY_ROWS && up + down < FEWEST_PASSAGES;
}

static double steepness(const Ensemble *pair, size_t scan) {
    return fabs(pair[1].mean - pair[0].mean) / (pair[1].at[scan] - pair[0].at[scan]);
}

/* A transition lies where the lead's mean moves fastest, or hides in a gap. Only a method that is
 * exact in the coupling can tell two phases from its own way of filling a gap. */
static bool examine_phases(Calibration *calibration, size_t index, Error *err) {
    const Batch *batch = calibration->batch;
    const Family *family = &batch->grid.family[index];
    const size_t end = family->first + family->count - 1, scan = batch->grid.scan;
    size_t steepest = family->first;
    for (size_t e = family->first; e < end; e++)
        if (steepness(&batch->ensembles[e], scan) > steepness(&batch->ensembles[steepest], scan))
            steepest = e;
    const bool models_lead =
        calibration->model.method->uses_action || batch->schema->lead < batch->schema->observables;
    for (size_t e = family->first; models_lead && e < end; e++) {
        const bool gap = calibration->part.evidence.site[e].overlap < LEAST_OVERLAP;
        if (gap ? !calibration->model.method->uses_action : e != steepest)
            continue;
        Peaks peaks;
        TRY(peaks_between(calibration, &batch->ensembles[e], &peaks, err));
        if (peaks.two)
            judge_phases(batch, calibration->model.method->uses_action, family, &peaks,
                         &calibration->part.evidence.family[index]);
    }
    return true;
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
    return examine_phases(calibration, index, err);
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
        for (size_t o = 0; o < calibration->model.schema.observables; o++)
            TRY(compare_site(calibration, calibration->sites_done, o, err));
        if (++calibration->sites_done == grid->sites)
            settle_misfits(calibration);
        return true;
    }
    TRY(examine_family(calibration, calibration->families_done, err));
    *finished = ++calibration->families_done == grid->families;
    return true;
}
