/* `reweight`: multi-histogram reweighting. It is exact, but moves only the coupling, within a
 * family, and only between ensembles whose histograms overlap. The central fit keeps the rows;
 * every fit keeps its block multiplicities and its solution. */
#include <string.h>

#include "core/density/method.h"
#include "core/density/multihistogram.h"

enum { MOST_ITERATIONS = 100, LONGEST_RUN = 2000 };
#define FEWEST_SHARED_ROWS 2.0
/* Newton's method doubles the digits, so the step after these leaves nothing that matters. */
#define CENTRAL_TOLERANCE 1e-7
#define REPLICA_TOLERANCE 1e-3

typedef struct {
    size_t rows;
    Series column[MAX_OBSERVABLES + 1];
    Blocks blocks;
    bool linked; /* to the next site */
} Site;

typedef struct {
    const Schema *schema;
    const Grid *grid;
    Site *site; /* shared by all fits */
    Member *member;
} Reweighting;

/* The run of linked sites around one; its members lie at the same positions. */
static Run run_around(const Reweighting *fit, size_t site) {
    size_t first = site, last = site;
    while (first > 0 && fit->site[first - 1].linked)
        first--;
    while (fit->site[last].linked)
        last++;
    return (Run){last - first + 1, fit->member + first,
                 fit->site[first].column[fit->schema->lead].values[0]};
}

static double slope_at(const Reweighting *fit, size_t family, double coupling) {
    const double *first = grid_family_site(fit->grid, family);
    return (coupling - first[fit->schema->coupling]) * schema_tilt(fit->schema, first);
}

static void attach_members(Reweighting *fit) {
    const Grid *grid = fit->grid;
    for (size_t f = 0; f < grid->families; f++)
        for (size_t s = grid->family[f].first; s < grid->family[f].first + grid->family[f].count;
             s++) {
            fit->member[s].x = fit->site[s].column[fit->schema->lead].values;
            fit->member[s].blocks = fit->site[s].blocks;
            fit->member[s].slope = slope_at(fit, f, grid_site(grid, s)[fit->schema->coupling]);
        }
}

typedef struct {
    Reweighting fit;
    bool central;
    size_t next_site, iterations;
    double residual;
} Solving;

static bool start(const FitProblem *problem, Arena *arena, void **state, Error *err) {
    const Batch *batch = problem->batch;
    const size_t sites = batch->grid.sites;
    Solving *solving = *state = NEW(arena, Solving, 1);
    Reweighting *fit = &solving->fit;
    *solving = (Solving){{batch->schema, &batch->grid, NEW(arena, Site, sites)},
                         problem->plan.role == FIT_CENTRAL};
    fit->member = NEW(arena, Member, sites);
    for (size_t s = 0; s < sites; s++) {
        const Ensemble *ensemble = &batch->ensembles[s];
        Site *site = &fit->site[s];
        double *multiplicity, rows = 0;
        TRY(fit_blocks(problem, s, arena, &site->blocks, &multiplicity, err));
        site->rows = ensemble->streams.rows;
        memcpy(site->column, ensemble->column, sizeof site->column);
        for (size_t b = 0; b < site->blocks.count; b++)
            rows += multiplicity[b] * (double)(site->blocks.edge[b + 1] - site->blocks.edge[b]);
        fit->member[s] = (Member){.multiplicity = multiplicity,
                                  .rows = rows,
                                  .mean = ensemble->mean,
                                  .width = ensemble->width};
    }
    attach_members(fit);
    return true;
}

/* Links sites from `first` on until a gap or the family's end, which also gives the first guess. */
static bool link_run(Reweighting *fit, size_t first, Error *err) {
    const Family *family =
        &fit->grid->family[grid_find_family(fit->grid, grid_site(fit->grid, first))];
    Run run = run_around(fit, first);
    run.member->offset = 0;
    size_t last = first;
    while (last + 1 < family->first + family->count &&
           run_link(&run, last - first) >= FEWEST_SHARED_ROWS)
        fit->site[last++].linked = true;
    for (size_t s = first; s <= last; s++)
        fit->member[s].offset += log(fit->member[s].rows / (double)fit->site[s].rows);
    return last - first < LONGEST_RUN ||
           FAIL(ERROR_TOO_LARGE, "reweighting joins at most %d couplings", LONGEST_RUN);
}

static bool step(void *state, TaskReport *report, FitSummary *summary, Error *err) {
    Solving *solving = state;
    Reweighting *fit = &solving->fit;
    if (solving->iterations++ == 0)
        return link_run(fit, solving->next_site, err);
    Run run = run_around(fit, solving->next_site);
    double residual;
    TRY(run_improve(&run, &residual, err));
    if (residual > (solving->central ? CENTRAL_TOLERANCE : REPLICA_TOLERANCE))
        return solving->iterations < MOST_ITERATIONS ||
               FAIL(ERROR_INVALID,
                    "the reweighting equations at %s did not converge: the residual is %.2g after "
                    "%d steps",
                    schema_describe(fit->schema, grid_site(fit->grid, solving->next_site),
                                    fit->grid->scan)
                        .text,
                    residual, MOST_ITERATIONS);
    solving->residual = fmax(solving->residual, residual);
    solving->iterations = 0;
    for (size_t k = 0; k < run.count; k++)
        summary->rows_trained += fit->site[solving->next_site++].rows;
    report->progress = (double)solving->next_site / (double)fit->grid->sites;
    report->finished = solving->next_site == fit->grid->sites;
    if (report->finished) {
        summary_add(summary, "residual", NULL, (Estimate){solving->residual, NAN});
        notes_add(&summary->notes, "reweighting has no density, so it has no loss");
    }
    return true;
}

static void site_codec(Codec *codec, const Schema *schema, Site *site) {
    codec_flag(codec, &site->linked);
    codec_size(codec, &site->rows, UINT32_MAX);
    codec_size(codec, &site->blocks.count, site->rows);
    Bytes edges = {(const char *)site->blocks.edge, (site->blocks.count + 1) * sizeof(size_t)};
    codec_bytes(codec, &edges);
    if (!codec_require(codec, site->blocks.count &&
                                  edges.size == (site->blocks.count + 1) * sizeof(size_t)))
        return;
    site->blocks.edge = (size_t *)edges.data;
    for (size_t b = 0; b < site->blocks.count; b++)
        codec_require(codec, site->blocks.edge[b] < site->blocks.edge[b + 1]);
    codec_require(codec,
                  site->blocks.edge[0] == 0 && site->blocks.edge[site->blocks.count] == site->rows);
    for (size_t c = 0; c < schema_columns(schema); c++) {
        codec_reals(codec, &site->column[c].values, site->rows);
        for (size_t k = 0;
             k < SPREADS && c < schema->observables && schema->observable[c].estimates > 1; k++)
            codec_reals(codec, &site->column[c].spread[k], site->rows);
    }
}

static void reweighting_codec(Codec *codec, Reweighting *fit, bool central) {
    for (size_t s = 0; s < fit->grid->sites && codec_ok(codec); s++) {
        if (central)
            site_codec(codec, fit->schema, &fit->site[s]);
        codec_real(codec, &fit->member[s].offset);
        codec_reals(codec, &fit->member[s].multiplicity, fit->site[s].blocks.count);
    }
    for (const Family *f = fit->grid->family; f < fit->grid->family + fit->grid->families; f++)
        codec_require(codec, !fit->site[f->first + f->count - 1].linked);
}

static void write_fit(void *state, size_t draw, Codec *codec) {
    Solving *solving = state;
    reweighting_codec(codec, &solving->fit, solving->central);
}

static const void *read_fit(Codec *codec, const Schema *schema, const Grid *grid,
                            const void *central) {
    Reweighting *fit = codec_new(codec, 1, sizeof *fit);
    Site *site = central ? ((const Reweighting *)central)->site
                         : codec_new(codec, grid->sites, sizeof *site);
    Member *member = codec_new(codec, grid->sites, sizeof *member);
    if (!fit || !site || !member)
        return NULL;
    *fit = (Reweighting){schema, grid, site, member};
    reweighting_codec(codec, fit, !central);
    attach_members(fit);
    return fit;
}

/* A site of the run that answers at this point. */
static bool find_site(const Reweighting *fit, const double *at, size_t *family, size_t *site,
                      Error *err) {
    const Grid *grid = fit->grid;
    *family = grid_find_family(grid, at);
    if (*family == grid->families)
        return FAIL(ERROR_UNSUPPORTED,
                    "reweighting moves only %s, and nothing was simulated at %s; train a "
                    "microcanonical model to interpolate",
                    fit->schema->parameter[grid->scan].name,
                    schema_describe(fit->schema, at, grid->scan).text);
    const size_t last = grid->family[*family].first + grid->family[*family].count - 1;
    const double coupling = at[grid->scan];
    *site = grid->family[*family].first;
    while (*site < last && (grid_site(grid, *site + 1)[grid->scan] < coupling ||
                            same_value(grid_site(grid, *site + 1)[grid->scan], coupling)))
        ++*site;
    const double below = grid_site(grid, *site)[grid->scan];
    if (*site == last || fit->site[*site].linked || coupling < below || same_value(coupling, below))
        return true;
    return FAIL(ERROR_UNSUPPORTED,
                "%s=%.10g lies in the gap between %.10g and %.10g, whose histograms do not "
                "overlap; simulate in the gap, or train a microcanonical model",
                fit->schema->parameter[grid->scan].name, coupling, below,
                grid_site(grid, *site + 1)[grid->scan]);
}

static bool supports(const void *central, const double *at, Error *err) {
    return find_site(central, at, &(size_t){0}, &(size_t){0}, err);
}

enum { PROBES_PER_SITE = 16 };

typedef struct {
    const Reweighting *central;
    /* For one run of one fit: every row's log weight at slope 0, and a few rows that span them. */
    const Member *prepared;
    Buffer *log_weights, *probes;
    /* For sampling at one point: the rows' cumulative weights. */
    Buffer *cumulative;
    double sampled_at[MAX_PARAMETERS];
} Cursor;

typedef struct {
    double x, log_weight;
} ProbeRow;

static bool open_cursor(const void *central, Arena *arena, void **opened, Error *err) {
    Cursor *cursor = *opened = NEW(arena, Cursor, 1);
    cursor->central = central;
    cursor->log_weights = CHECKED(buffer_new(arena, err));
    cursor->probes = CHECKED(buffer_new(arena, err));
    cursor->cumulative = CHECKED(buffer_new(arena, err));
    return true;
}

static size_t rows_of(const Member *member) {
    return member->blocks.edge[member->blocks.count];
}

static bool prepare(Cursor *cursor, const Run *run, Error *err) {
    if (cursor->prepared == run->member)
        return true;
    cursor->prepared = NULL;
    cursor->log_weights->size = cursor->probes->size = 0;
    for (const Member *m = run->member; m < run->member + run->count; m++) {
        double *out = (double *)buffer_room(cursor->log_weights, rows_of(m) * sizeof *out);
        TRY(buffer_check(cursor->log_weights, err));
        cursor->log_weights->size += rows_of(m) * sizeof *out;
        for (size_t b = 0; b < m->blocks.count; b++)
            for (size_t i = m->blocks.edge[b]; m->multiplicity[b] > 0 && i < m->blocks.edge[b + 1];
                 i += REWEIGHT_BLOCK)
                run_log_weights(run, m->x + i, min_size(REWEIGHT_BLOCK, m->blocks.edge[b + 1] - i),
                                out + i);
        Axis range = axis_empty(PROBES_PER_SITE - 1);
        axis_cover(&range, m->x, rows_of(m));
        for (size_t p = 0; p < PROBES_PER_SITE; p++) {
            ProbeRow probe = {axis_position(&range, (double)p)};
            run_log_weights(run, &probe.x, 1, &probe.log_weight);
            buffer_append(cursor->probes, &probe, sizeof probe);
        }
    }
    TRY(buffer_check(cursor->probes, err));
    cursor->prepared = run->member;
    return true;
}

static void emit(const Site *site, size_t first, size_t count, const double *weight,
                 const PointRequest *request) {
    const Series *series = &site->column[request->column[0]];
    const bool noisy = request->for_moments && series->spread[0];
    const double *spread[SPREADS];
    for (size_t k = 0; noisy && k < SPREADS; k++)
        spread[k] = series->spread[k] + first;
    const double *second = site->column[request->column[request->columns - 1]].values;
    request->take(
        request->sink,
        &(Points){count, weight, {series->values + first, second + first}, noisy ? spread : NULL});
}

static bool points(void *opened, const void *chosen, const double *at, const PointRequest *request,
                   Error *err) {
    Cursor *cursor = opened;
    const Reweighting *fit = chosen;
    size_t family, site;
    TRY(find_site(fit, at, &family, &site, err));
    const Run run = run_around(fit, site);
    TRY(prepare(cursor, &run, err));
    const double slope = slope_at(fit, family, at[fit->grid->scan]);
    double largest = -INFINITY;
    for (const ProbeRow *p = (const ProbeRow *)cursor->probes->data;
         (const char *)p < cursor->probes->data + cursor->probes->size; p++)
        largest = fmax(largest, p->log_weight + slope * p->x);

    const double *log_weight = (const double *)cursor->log_weights->data;
    for (const Member *m = run.member; m < run.member + run.count; log_weight += rows_of(m++))
        for (size_t b = 0, end; b < m->blocks.count; b = end) {
            for (end = b + 1; end < m->blocks.count && m->multiplicity[end] == m->multiplicity[b];)
                end++;
            const double shift = log(m->multiplicity[b]) - largest;
            for (size_t i = m->blocks.edge[b]; m->multiplicity[b] > 0 && i < m->blocks.edge[end];
                 i += REWEIGHT_BLOCK) {
                double weight[REWEIGHT_BLOCK];
                const size_t count = min_size(REWEIGHT_BLOCK, m->blocks.edge[end] - i);
                kernels()->sums->tilt(weight, log_weight + i, m->x + i, slope, shift, count);
                emit(&fit->site[m - fit->member], i, count, weight, request);
            }
        }
    return true;
}

static void take_cumulative(void *sink, const Points *block) {
    Buffer *cumulative = sink;
    double total =
        cumulative->size ? ((const double *)(cumulative->data + cumulative->size))[-1] : 0;
    for (size_t i = 0; i < block->count; i++) {
        total += block->weight[i];
        buffer_append(cumulative, &total, sizeof total);
    }
}

static bool sample(void *opened, const double *at, Random *random, double *columns, Error *err) {
    Cursor *cursor = opened;
    const Reweighting *fit = cursor->central;
    if (!cursor->cumulative->size || !same_parameters(cursor->sampled_at, at)) {
        cursor->cumulative->size = 0;
        memcpy(cursor->sampled_at, at, sizeof cursor->sampled_at);
        TRY(points(cursor, fit, at,
                   &(PointRequest){1, {0}, false, take_cumulative, cursor->cumulative}, err));
    }
    size_t family, found;
    TRY(buffer_check(cursor->cumulative, err) && find_site(fit, at, &family, &found, err));
    const size_t rows = cursor->cumulative->size / sizeof(double);
    if (!rows)
        return FAIL(ERROR_UNSUPPORTED, "no row carries weight here");
    const Site *first = &fit->site[run_around(fit, found).member - fit->member];
    for (size_t i = 0; i < SAMPLE_BLOCK; i++) {
        size_t row = random_weighted(random, (const double *)cursor->cumulative->data, rows);
        const Site *site = first;
        while (row >= site->rows)
            row -= site++->rows;
        for (size_t o = 0; o < fit->schema->observables; o++)
            columns[o * SAMPLE_BLOCK + i] = site->column[o].values[row];
    }
    return true;
}

static const Param no_settings[] = {{0}};

const DensityMethod reweight_method = {
    {"reweight",
     "Multi-histogram reweighting: exact, but only in the coupling, at simulated masses and sizes.",
     no_settings, 0},
    .uses_action = true,
    .keeps_rows = true,
    .default_replicas = 64,
    .start = start,
    .step = step,
    .write = write_fit,
    .read = read_fit,
    .open = open_cursor,
    .supports = supports,
    .points = points,
    .sample = sample};
