#include "core/transition/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { BINS = 80 };
#define CHANCE_FACTOR 4.0
#define FEWEST_SAMPLES 50.0 /* independent ones: a shorter run cannot measure its own tau_int */

static double row_cost(const Chart *chart, const Costs *costs, const double *at) {
    return pow(schema_volume(chart->schema, at), costs->volume_power) *
           pow(at[chart->mass_parameter], costs->mass_power);
}

static double cost_so_far(const Chart *chart, const Costs *costs) {
    double total = 0;
    for (size_t s = 0; s < chart->part->grid.sites; s++)
        total += chart->part->evidence.site[s].rows *
                 row_cost(chart, costs, grid_site(&chart->part->grid, s));
    return total;
}

/* Chains are slowest at the transition, so each neighbouring family gives its slowest. */
static double tau_near(const ModelPart *part, const double *at) {
    Surroundings around;
    grid_surround(&part->grid, at, &around);
    double tau = 1;
    for (size_t n = 0; n < around.count; n++) {
        const Family *family = &part->grid.family[around.family[n]];
        double slowest = 0.5;
        for (size_t s = family->first; s < family->first + family->count; s++)
            slowest = fmax(slowest, part->evidence.site[s].tau);
        tau *= pow(slowest, around.weight[n]);
    }
    return tau;
}

/* A run with this share of the budget, or the shortest useful one. */
static Suggestion plan_run(const Chart *chart, const Costs *costs, const double *at, double share) {
    const double per_row = row_cost(chart, costs, at) / cost_so_far(chart, costs),
                 tau = tau_near(chart->part, at),
                 rows = round(fmax(share * costs->budget / per_row, 2 * tau * FEWEST_SAMPLES));
    Suggestion run = {
        .rows = rows, .tau = tau, .cost = rows * per_row, .gain = NAN, .error_after = NAN};
    memcpy(run.at, at, sizeof run.at);
    return run;
}

/* The variance of the kurtosis from one independent sample. */
static bool sampling_variance(Probe *probe, const ModelPart *part, size_t column,
                              const Transition *transition, double *variance, Error *err) {
    const double mean = transition->quantity[AT_MEAN].value[0],
                 width = sqrt(transition->quantity[AT_VARIANCE].value[0]);
    const Binning binning = {1, {{mean - 5 * width, mean + 5 * width, BINS}}};
    double density[BINS], influence[BINS];
    TRY(probe_histogram(probe, part, part->fit, transition->at, &column, &binning, density, err));
    for (size_t b = 0; b < BINS; b++) {
        const double z2 = square((axis_position(binning.axis, (double)b + 0.5) - mean) / width);
        influence[b] = z2 * (z2 - 2 * transition->quantity[AT_KURTOSIS].value[0]);
    }
    MomentSums sums = {0};
    moments_add(&sums, influence, density, NULL, BINS);
    *variance = sums.central[0] / sums.weight;
    return true;
}

typedef struct {
    Suggestion run;
    double noise;  /* the variance of the run's own kurtosis */
    double *shift; /* per fit */
    size_t taken;
} Candidate;

static bool shifts_of(const Carried *carried, Arena *arena, double **shift, Error *err) {
    *shift = NEW(arena, double, carried->fits);
    for (size_t f = 1; f < carried->fits; f++)
        (*shift)[f] = isnan(carried_shift(carried, f)) ? 0 : carried_shift(carried, f);
    return true;
}

typedef struct {
    size_t fits, replicas, count;
    Candidate *candidate;
    double *mass_shift;
} Outlook;

static double covariance(const Outlook *outlook, const double *a, const double *b) {
    return kernels()->sums->dot(a, b, outlook->fits);
}

/* The best of many correlations measured on few replicas is too high, so chance is taken off. */
static double variance_removed(const Outlook *outlook, const Candidate *candidate) {
    const double own = covariance(outlook, candidate->shift, candidate->shift),
                 by_chance = own * covariance(outlook, outlook->mass_shift, outlook->mass_shift) /
                             (double)outlook->replicas,
                 shared = square(covariance(outlook, outlook->mass_shift, candidate->shift));
    return shared * shared / (shared + CHANCE_FACTOR * by_chance) / (own + candidate->noise);
}

/* The square-root form of the update, which keeps the shifts as the covariance's factor. */
static void observe(Outlook *outlook, const Candidate *observed, double *work) {
    const double *seen = memcpy(work, observed->shift, outlook->fits * sizeof *work),
                 total = covariance(outlook, seen, seen) + observed->noise,
                 damping = total + sqrt(total * observed->noise);
    for (size_t c = 0; c <= outlook->count; c++) {
        double *shift = c < outlook->count ? outlook->candidate[c].shift : outlook->mass_shift;
        const double part = covariance(outlook, shift, seen) / damping;
        for (size_t f = 0; f < outlook->fits; f++)
            shift[f] -= part * seen[f];
    }
}

static Candidate *best_affordable(const Outlook *outlook, double left) {
    Candidate *best = NULL;
    for (Candidate *c = outlook->candidate; c < outlook->candidate + outlook->count; c++)
        if (c->run.cost <= left && (!best || variance_removed(outlook, c) / c->run.cost >
                                                 variance_removed(outlook, best) / best->run.cost))
            best = c;
    return best;
}

static int by_gain_per_cost(const void *left, const void *right) {
    const Suggestion *a = left, *b = right;
    return (a->gain / a->cost < b->gain / b->cost) - (a->gain / a->cost > b->gain / b->cost);
}

static bool rank_runs(Outlook *outlook, double first_variance, const Costs *costs, Suggestion *runs,
                      size_t *count, Error *err) {
    SCRATCH(scratch);
    double *work = NEW(scratch, double, outlook->fits), left = 1.01 * costs->budget;
    for (size_t step = 0; step < costs->runs; step++) {
        Candidate *best = best_affordable(outlook, left);
        if (!best)
            break;
        if (!best->taken) {
            runs[*count] = best->run;
            runs[*count].rows = runs[*count].cost = runs[*count].gain = 0;
            best->taken = ++*count;
        }
        Suggestion *run = &runs[best->taken - 1];
        run->rows += best->run.rows;
        run->cost += best->run.cost;
        run->gain += variance_removed(outlook, best) / first_variance;
        left -= best->run.cost;
        observe(outlook, best, work);
    }
    qsort(runs, *count, sizeof *runs, by_gain_per_cost);
    double share_left = 1;
    for (Suggestion *run = runs; run < runs + *count; run++) {
        share_left -= run->gain;
        run->error_after = sqrt(first_variance * fmax(share_left, 0));
    }
    return *count || FAIL(ERROR_INVALID, "budget: %g pays for no run of %g independent samples",
                          costs->budget, FEWEST_SAMPLES);
}

/* Where the data ends on the side of the critical mass: its last two simulated masses at one size.
 */
static bool find_edge(const ScalingData *data, double size, bool lighter,
                      const ScalingPoint *edge[2]) {
    edge[0] = edge[1] = NULL;
    for (size_t i = 0; i < data->count && !edge[1]; i++) {
        const ScalingPoint *p = &data->point[lighter ? i : data->count - 1 - i];
        if (p->simulated && p->size == size)
            edge[edge[0] != NULL] = p;
    }
    return edge[1];
}

/* One step beyond the data, along the line of transitions, at each size that reaches its edge. */
static void suggest_beyond(const Chart *chart, const KurtosisAnalysis *analysis, const Costs *costs,
                           Suggestion *runs, size_t *count) {
    const ScalingData *data = &analysis->data;
    const bool lighter = !isnan(analysis->point.upper);
    const size_t scan = chart->part->grid.scan;
    double at[MAX_SUGGESTIONS][MAX_PARAMETERS], mass = NAN;
    for (size_t s = 0; s < chart->sizes && *count < MAX_SUGGESTIONS; s++) {
        const ScalingPoint *edge[2];
        if (!find_edge(data, chart->size[s], lighter, edge) ||
            edge[0]->mass != (lighter ? data->lightest : data->heaviest))
            continue;
        const double near = edge[0]->mass, far = edge[1]->mass;
        if (isnan(mass))
            mass = fmin(near, far) > 0 ? fmax(2 * near - far, near / 2) : 2 * near - far;
        double *next = memcpy(at[(*count)++], edge[0]->transition->at, sizeof at[0]);
        next[chart->mass_parameter] = mass;
        next[scan] += (next[scan] - edge[1]->transition->at[scan]) * (mass - near) / (near - far);
    }
    for (size_t r = 0; r < *count; r++)
        runs[r] = plan_run(chart, costs, at[r], 1 / (double)*count);
}

bool suggest_runs(Probe *probe, size_t column, const Chart *chart, const KurtosisAnalysis *analysis,
                  const Costs *costs, Suggestion runs[MAX_SUGGESTIONS], size_t *count, Error *err) {
    SCRATCH(scratch);
    const ScalingData *data = &analysis->data;
    const CriticalPoint *point = &analysis->point;
    const Estimate fitted = carried_estimate(&analysis->mass);
    *count = 0;
    if (!(fitted.value > data->lightest && fitted.value < data->heaviest && fitted.error > 0)) {
        if (isnan(point->lower) != isnan(point->upper))
            suggest_beyond(chart, analysis, costs, runs, count);
        return true;
    }
    Outlook outlook = {chart->part->fits, chart->part->resampled, data->count,
                       NEW(scratch, Candidate, data->count)};
    TRY(shifts_of(&analysis->mass, scratch, &outlook.mass_shift, err));
    for (size_t p = 0; p < data->count; p++) {
        const Transition *transition = data->point[p].transition;
        Candidate *candidate = &outlook.candidate[p];
        candidate->run = plan_run(chart, costs, transition->at, 1 / (double)costs->runs);
        TRY(shifts_of(&transition->quantity[AT_KURTOSIS], scratch, &candidate->shift, err) &&
            sampling_variance(probe, chart->part, column, transition, &candidate->noise, err));
        candidate->noise *= 2 * candidate->run.tau / candidate->run.rows;
    }
    return rank_runs(&outlook, square(fitted.error), costs, runs, count, err);
}
