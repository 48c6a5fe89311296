#include "core/density/phases.h"

enum { PHASE_BINS = 48, MOST_BISECTIONS = 40 };
enum { FEWEST_VALLEY_ROWS = 5, FEWEST_ROUND_TRIPS = 3, AMPLE_PASSAGES = 20 };
#define DEEP_VALLEY 0.135  /* two e-foldings: no real chain is trapped by less */
#define JUMP_STEEPNESS 4.0 /* over that of the neighbouring steps */

typedef struct {
    Probe *probe;
    const ModelPart *part;
    const Schema *schema;
    const Ensemble *ensembles;
    const SiteEvidence *sites;
    size_t count, scan;
} Examined;

static bool lead_sums(const Examined *family, const double *at, MomentSums *sums, Error *err) {
    return probe_sums(family->probe, family->part, family->part->fit, at, family->schema->lead,
                      sums, err);
}

static bool model_peaks(const Examined *family, const double *at, Peaks *peaks, Error *err) {
    const bool counted = family->probe->model->method->keeps_rows;
    MomentSums sums;
    TRY(lead_sums(family, at, &sums, err));
    const double reach = 3 * sqrt(fabs(sums.central[0]) / sums.weight);
    const Binning binning = {
        1, {{sums.mean - reach, sums.mean + reach, PHASE_BINS / (counted ? 2 : 1)}}};
    double density[PHASE_BINS];
    TRY(probe_histogram(family->probe, family->part, family->part->fit, at, &family->schema->lead,
                        &binning, density, err));
    const double rows = square(sums.weight) / sums.weight_square;
    for (size_t b = 0; b < binning.axis->bins; b++)
        density[b] *= rows * binning_cell_size(&binning);
    *peaks = histogram_peaks(binning.axis, density, 0.1, counted);
    peaks->two &= peaks->depth < 0.8;
    return true;
}

/* The model's peaks where its mean lies halfway between two neighbouring ensembles' means. */
static bool peaks_between(const Examined *family, const Ensemble *pair, Peaks *peaks, Error *err) {
    const size_t scan = family->scan;
    Ensemble middle = pair[0];
    double ends[2] = {pair[0].at[scan], pair[1].at[scan]};
    *peaks = (Peaks){.depth = 1};
    middle.at[scan] = (ends[0] + ends[1]) / 2;
    const DensityMethod *method = family->probe->model->method;
    if (method->supports && !method->supports(family->part->fit->loaded, middle.at, &(Error){0}))
        return true;
    for (int step = 0; step < MOST_BISECTIONS; step++) {
        MomentSums sums;
        middle.at[scan] = (ends[0] + ends[1]) / 2;
        TRY(lead_sums(family, middle.at, &sums, err));
        const double way = (sums.mean - pair[0].mean) / (pair[1].mean - pair[0].mean);
        if (!(fabs(way - 0.5) > 0.1))
            break;
        ends[way > 0.5] = middle.at[scan];
    }
    return model_peaks(family, middle.at, peaks, err);
}

/* Chains that stayed in one phase where the model gives the other a fair share were trapped. */
static bool is_trapped(const Examined *family, const Ensemble *ensemble, const Peaks *peaks,
                       const Tunnelling *found, bool *trapped, Error *err) {
    MomentSums sums;
    TRY(lead_sums(family, ensemble->at, &sums, err));
    *trapped = found->up + found->down == 0 && !(found->starts_low && found->starts_high) &&
               fabs(sums.mean - ensemble->mean) > 0.2 * (peaks->high - peaks->low);
    return true;
}

/* The phases' weights come from counting round trips, or from the valley between them, as chains
 * from both sides see it. */
static bool judge(const Examined *family, const Peaks *peaks, FamilyEvidence *evidence,
                  Error *err) {
    size_t up = 0, down = 0, valley_rows = 0;
    bool both_starts = false, any_trapped = false;
    for (const Ensemble *e = family->ensembles; e < family->ensembles + family->count; e++) {
        const Tunnelling found =
            chain_tunnelling(ensemble_lead(family->schema, e), &e->streams, peaks);
        bool trapped;
        TRY(is_trapped(family, e, peaks, &found, &trapped, err));
        up += found.up;
        down += found.down;
        valley_rows += found.valley_rows;
        both_starts |= found.starts_low && found.starts_high;
        any_trapped |= trapped;
    }
    const bool deep = peaks->depth < DEEP_VALLEY,
               uncounted = deep && min_size(up, down) < FEWEST_ROUND_TRIPS,
               unsampled = valley_rows < FEWEST_VALLEY_ROWS;
    evidence->two_phases = true;
    evidence->tunnellings += up + down;
    evidence->stuck |= uncounted && (!both_starts || any_trapped);
    evidence->apart |= uncounted && unsampled;
    evidence->valley_unsampled |= deep && unsampled && up + down < AMPLE_PASSAGES &&
                                  family->probe->model->method->uses_action;
    return true;
}

static double steepness(const Examined *family, size_t step) {
    const Ensemble *pair = family->ensembles + step;
    return fabs(pair[1].mean - pair[0].mean) /
           (pair[1].at[family->scan] - pair[0].at[family->scan]);
}

static bool is_jump(const Examined *family, size_t step) {
    const double before = step > 0 ? steepness(family, step - 1) : 0,
                 after = step + 2 < family->count ? steepness(family, step + 1) : 0;
    return family->count > 2 && steepness(family, step) > JUMP_STEEPNESS * fmax(before, after);
}

/* A transition lies where the lead's mean moves fastest, or hides in a gap. Only a method that is
 * exact in the coupling can tell two phases from its own way of filling a gap; for the others, a
 * jump across the gap stands for them. */
static bool find_peaks(const Examined *family, size_t step, bool steepest, Peaks *peaks,
                       Error *err) {
    const Ensemble *pair = family->ensembles + step;
    const bool gap = family->sites[step].overlap < LEAST_OVERLAP;
    *peaks = (Peaks){.depth = 1};
    if (gap && !family->probe->model->method->uses_action) {
        *peaks = (Peaks){is_jump(family, step), fmin(pair[0].mean, pair[1].mean),
                         .high = fmax(pair[0].mean, pair[1].mean)};
        return true;
    }
    return !(gap || steepest) || peaks_between(family, pair, peaks, err);
}

bool phases_examine(Probe *probe, const Batch *batch, size_t index, FamilyEvidence *evidence,
                    Error *err) {
    const Family *own = &batch->grid.family[index];
    const ModelPart *part = probe->model->part;
    const Examined family = {probe,
                             part,
                             batch->schema,
                             batch->ensembles + own->first,
                             part->evidence.site + own->first,
                             own->count,
                             batch->grid.scan};
    Peaks peaks;
    if (!probe->model->method->uses_action && batch->schema->lead == batch->schema->observables)
        return true;
    if (family.count == 1)
        return model_peaks(&family, family.ensembles->at, &peaks, err) &&
               (!peaks.two || judge(&family, &peaks, evidence, err));
    size_t steepest = 0;
    for (size_t step = 0; step + 1 < family.count; step++)
        steepest = steepness(&family, step) > steepness(&family, steepest) ? step : steepest;
    for (size_t step = 0; step + 1 < family.count; step++) {
        TRY(find_peaks(&family, step, step == steepest, &peaks, err));
        TRY(!peaks.two || judge(&family, &peaks, evidence, err));
    }
    return true;
}
