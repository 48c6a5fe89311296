#include "core/density/probe.h"

#include <string.h>

#include "core/density/noise.h"

bool probe_open(Probe *probe, const Model *model, Arena *arena, Error *err) {
    *probe = (Probe){model, arena, NEW(arena, void *, model->parts)};
    return true;
}

static void *cursor_of(Probe *probe, const ModelPart *part, Error *err) {
    void **cursor = &probe->cursors[part - probe->model->part], *opened;
    if (!*cursor && probe->model->method->open(part->fit->loaded, probe->arena, &opened, err))
        *cursor = opened;
    return *cursor;
}

static const Observable *bounds_of(const Model *model, size_t column) {
    const Observable *observable = &model->schema.observable[column % MAX_OBSERVABLES];
    const bool bounded = column < model->schema.observables && !model->method->keeps_rows &&
                         observable_is_bounded(observable);
    return bounded ? observable : NULL;
}

typedef struct {
    const PointRequest *request;
    const Observable *bounds[2];
} Folding;

static void take_folded(void *sink, const Points *points) {
    const Folding *folding = sink;
    for (size_t first = 0; first < points->count; first += SAMPLE_BLOCK) {
        double folded[2][SAMPLE_BLOCK];
        const Points block = {min_size(SAMPLE_BLOCK, points->count - first),
                              points->weight ? points->weight + first : NULL,
                              {folded[0], folded[1]}};
        for (size_t c = 0; c < folding->request->columns; c++)
            for (size_t i = 0; i < block.count; i++) {
                const double x = points->value[c][first + i];
                folded[c][i] = folding->bounds[c] ? observable_fold(folding->bounds[c], x) : x;
            }
        folding->request->take(folding->request->sink, &block);
    }
}

static bool visit_points(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                         const PointRequest *request, Error *err) {
    Folding folding = {request};
    PointRequest asked = *request;
    for (size_t c = 0; c < request->columns; c++) {
        folding.bounds[c] = bounds_of(probe->model, request->column[c]);
        if (folding.bounds[c]) {
            asked.for_moments = false;
            asked.take = take_folded;
            asked.sink = &folding;
        }
    }
    return probe->model->method->points(CHECKED(cursor_of(probe, part, err)), fit->loaded, at,
                                        &asked, err);
}

typedef struct {
    MomentSums sums;
    bool noise_free;
} Summing;

static void take_moments(void *sink, const Points *points) {
    Summing *summing = sink;
    summing->noise_free = points->noise_free;
    if (points->summed)
        moments_merge(&summing->sums, points->summed);
    else
        moments_add(&summing->sums, points->value[0], points->weight, points->spread,
                    points->count);
}

static bool sum_points(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                       size_t column, Summing *summing, Error *err) {
    *summing = (Summing){0};
    return visit_points(probe, part, fit, at,
                        &(PointRequest){1, {column}, true, take_moments, summing}, err);
}

bool probe_sums(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                size_t column, MomentSums *sums, Error *err) {
    Summing summing;
    TRY(sum_points(probe, part, fit, at, column, &summing, err));
    *sums = summing.sums;
    return true;
}

bool probe_moments(Probe *probe, const Location *location, const Fit *fit, size_t column,
                   FitMoments *moments, Error *err) {
    const Model *model = probe->model;
    Summing summing;
    TRY(sum_points(probe, location->part, fit, location->at, column, &summing, err));
    const bool is_observable = column < model->schema.observables,
               noisy = is_observable && model->schema.observable[column].estimates > 1 &&
                       !model->method->keeps_rows && !summing.noise_free;
    if (noisy)
        noise_remove(location, column, &summing.sums);
    *moments =
        (FitMoments){.effective_points = square(summing.sums.weight) / summing.sums.weight_square};
    moments_finish(&summing.sums, moments->statistic);
    for (Statistic s = MEAN; s < STATISTICS && is_observable && fit == location->part->fit; s++)
        moments->misfit[s] = hypot(location->part->evidence.misfit[column].statistic[s],
                                   noisy ? noise_misfit(location, column, s) : 0) *
                             misfit_unit(s, fabs(moments->statistic[VARIANCE]));
    return true;
}

typedef struct {
    const Binning *binning;
    double *cells, total;
} Filling;

static void take_histogram(void *sink, const Points *points) {
    Filling *filling = sink;
    filling->total += histogram_add(filling->binning, points->value, points->weight, points->count,
                                    filling->cells);
}

bool probe_histogram(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                     const size_t *columns, const Binning *binning, double *density, Error *err) {
    const size_t cells = binning_cells(binning), dimensions = binning->dimensions;
    Filling filling = {binning, memset(density, 0, cells * sizeof *density)};
    TRY(visit_points(probe, part, fit, at,
                     &(PointRequest){dimensions,
                                     {columns[0], columns[dimensions - 1]},
                                     false,
                                     take_histogram,
                                     &filling,
                                     probe->rough},
                     err));
    for (size_t c = 0; c < cells; c++)
        density[c] /= filling.total * binning_cell_size(binning);
    return true;
}

bool probe_sample(Probe *probe, const Location *location, Random *random, double *columns,
                  Error *err) {
    const Model *model = probe->model;
    TRY(model->method->sample(CHECKED(cursor_of(probe, location->part, err)), location->at, random,
                              columns, err));
    for (size_t o = 0; o < model->schema.observables; o++, columns += SAMPLE_BLOCK) {
        const Observable *bounds = bounds_of(model, o);
        bool finite = true;
        for (size_t i = 0; i < SAMPLE_BLOCK; i++)
            finite &= isfinite(columns[i]) != 0;
        if (!finite)
            return FAIL(ERROR_UNSUPPORTED, "the model gives no finite samples here");
        for (size_t i = 0; bounds && i < SAMPLE_BLOCK; i++)
            columns[i] = observable_fold(bounds, columns[i]);
    }
    return true;
}

/* A folded density is the sum over a point's mirror images in the bounds, from observable `from`
 * on. */
static bool add_images(Probe *probe, const Location *location, double *columns, size_t from,
                       double *out, Error *err) {
    const Model *model = probe->model;
    while (from < model->schema.observables && !bounds_of(model, from))
        from++;
    double work[SAMPLE_BLOCK], *column = columns + from * SAMPLE_BLOCK;
    if (from == model->schema.observables) {
        TRY(model->method->log_density(CHECKED(cursor_of(probe, location->part, err)), location->at,
                                       columns, work, err));
        for (size_t i = 0; i < SAMPLE_BLOCK; i++)
            out[i] = log_add(out[i], work[i]);
        return true;
    }
    TRY(add_images(probe, location, columns, from + 1, out, err));
    const Observable *bounds = bounds_of(model, from);
    const double mirrors[2] = {bounds->lower, bounds->upper};
    memcpy(work, column, sizeof work);
    for (size_t side = 0; side < 2; side++) {
        if (!isfinite(mirrors[side]))
            continue;
        for (size_t i = 0; i < SAMPLE_BLOCK; i++)
            column[i] = 2 * mirrors[side] - work[i];
        TRY(add_images(probe, location, columns, from + 1, out, err));
    }
    memcpy(column, work, sizeof work);
    return true;
}

bool probe_log_density(Probe *probe, const Location *location, const double *columns, double *out,
                       Error *err) {
    const Model *model = probe->model;
    if (!model->method->log_density)
        return FAIL(ERROR_INVALID,
                    "a %s model has no log density: it is made of the data's own rows",
                    model->method->choice.name);
    double images[MAX_OBSERVABLES * SAMPLE_BLOCK];
    memcpy(images, columns, model->schema.observables * SAMPLE_BLOCK * sizeof *columns);
    for (size_t i = 0; i < SAMPLE_BLOCK; i++)
        out[i] = -INFINITY;
    TRY(add_images(probe, location, images, 0, out, err));
    for (size_t o = 0; o < model->schema.observables; o++, columns += SAMPLE_BLOCK) {
        const Observable *bounds = bounds_of(model, o);
        for (size_t i = 0; bounds && i < SAMPLE_BLOCK; i++)
            out[i] = columns[i] < bounds->lower || columns[i] > bounds->upper ? -INFINITY : out[i];
    }
    return true;
}

bool probe_score(Probe *probe, const Location *location, const Ensemble *ensemble,
                 const RowList *rows, double *mean, Error *err) {
    enum { MOST_ROWS = 4096 };
    const size_t listed = rows ? rows->count : ensemble->streams.rows,
                 count = min_size(listed, MOST_ROWS);
    double total = 0;
    for (size_t first = 0; first < count; first += SAMPLE_BLOCK) {
        double columns[MAX_OBSERVABLES * SAMPLE_BLOCK], log_density[SAMPLE_BLOCK];
        for (size_t i = 0; i < SAMPLE_BLOCK; i++) {
            const size_t place = min_size(first + i, count - 1) * listed / count;
            for (size_t o = 0; o < probe->model->schema.observables; o++)
                columns[o * SAMPLE_BLOCK + i] =
                    ensemble->column[o].values[rows ? rows->rows[place] : place];
        }
        TRY(probe_log_density(probe, location, columns, log_density, err));
        for (size_t i = 0; i < min_size(SAMPLE_BLOCK, count - first); i++)
            total += log_density[i];
    }
    *mean = total / (double)count;
    return true;
}
