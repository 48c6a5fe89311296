#include "core/density/collection.h"

#include <string.h>

size_t ensembles_rows(const Ensemble *ensembles, size_t count) {
    size_t rows = 0;
    for (size_t e = 0; e < count; e++)
        rows += ensembles[e].streams.rows;
    return rows;
}

MomentSums ensembles_sums(const Ensemble *ensembles, size_t count, size_t column) {
    MomentSums sums = {0};
    for (const Ensemble *e = ensembles; e < ensembles + count; e++)
        moments_add(&sums, e->column[column].values, NULL, NULL, e->streams.rows);
    return sums;
}

static void codec_column(Codec *codec, const double **values, size_t rows) {
    Bytes bytes = {(const char *)*values, *values ? rows * sizeof(double) : 0};
    codec_bytes(codec, &bytes);
    if (!codec->output)
        *values = bytes.size ? (const double *)bytes.data : NULL;
}

static void ensemble_codec(Codec *codec, const Schema *schema, Ensemble *ensemble) {
    Streams *streams = &ensemble->streams;
    codec_block(codec, ensemble->at, sizeof ensemble->at);
    codec_size(codec, &streams->rows, SIZE_MAX);
    CODEC_LIST(codec, ensemble->labels, streams->count);
    for (size_t s = 0; s < streams->count; s++)
        codec_text(codec, &ensemble->labels[s]);
    Bytes lengths = {(const char *)streams->lengths, streams->count * sizeof(size_t)};
    codec_bytes(codec, &lengths);
    if (!codec->output)
        streams->lengths = (const size_t *)lengths.data;
    for (Series *series = ensemble->column; series < ensemble->column + schema_columns(schema);
         series++) {
        codec_column(codec, &series->values, streams->rows);
        for (size_t k = 0; k < SPREADS; k++)
            codec_column(codec, &series->spread[k], streams->rows);
    }
    codec_real(codec, &ensemble->tau);
    codec_real(codec, &ensemble->mean);
    codec_real(codec, &ensemble->width);
}

void collection_codec(Codec *codec, Collection *collection) {
    Schema *schema = (Schema *)collection->schema;
    size_t one = 1;
    CODEC_LIST(codec, schema, one);
    if (!codec_require(codec, one == 1))
        return;
    schema_codec(codec, schema);
    collection->schema = schema;
    CODEC_LIST(codec, collection->ensembles, collection->count);
    for (size_t e = 0; e < collection->count; e++)
        ensemble_codec(codec, schema, &collection->ensembles[e]);
}

void batch_codec(Codec *codec, Batch *batch) {
    Collection collection = {batch->schema, batch->grid.sites, batch->ensembles};
    collection_codec(codec, &collection);
    batch->schema = collection.schema;
    batch->ensembles = collection.ensembles;
    if (codec_ok(codec))
        grid_codec(codec, batch->schema, &batch->grid);
}

static bool fitted_together(const Schema *schema, const Ensemble *a, const Ensemble *b) {
    for (size_t p = 0; p < schema->parameters; p++)
        if (schema->parameter[p].apart && a->at[p] != b->at[p])
            return false;
    return true;
}

static bool make_batch(const Collection *all, const size_t *members, size_t count, Arena *arena,
                       Batch *batch, Error *err) {
    SCRATCH(scratch);
    double *at = NEW(scratch, double, count *MAX_PARAMETERS);
    size_t *order = NEW(scratch, size_t, count);
    for (size_t i = 0; i < count; i++)
        memcpy(at + i * MAX_PARAMETERS, all->ensembles[members[i]].at, MAX_PARAMETERS * sizeof *at);
    *batch = (Batch){.schema = all->schema, .ensembles = NEW(arena, Ensemble, count)};
    TRY(grid_build(all->schema, at, count, arena, &batch->grid, order, err));
    for (size_t i = 0; i < count; i++)
        batch->ensembles[i] = all->ensembles[members[order[i]]];
    return true;
}

bool collection_split(const Collection *collection, Arena *arena, Batch **batches, size_t *count,
                      Error *err) {
    SCRATCH(scratch);
    bool *taken = NEW(scratch, bool, collection->count);
    size_t *members = NEW(scratch, size_t, collection->count);
    *batches = NEW(arena, Batch, collection->count);
    *count = 0;
    for (size_t first = 0; first < collection->count; first++) {
        if (taken[first])
            continue;
        size_t size = 0;
        for (size_t e = first; e < collection->count; e++)
            if (fitted_together(collection->schema, &collection->ensembles[first],
                                &collection->ensembles[e])) {
                taken[e] = true;
                members[size++] = e;
            }
        TRY(make_batch(collection, members, size, arena, &(*batches)[(*count)++], err));
    }
    return true;
}

static bool cut_column(const double **column, const Streams *streams, const size_t *cut,
                       Arena *arena, Error *err) {
    const double *from = *column;
    if (!from)
        return true;
    double *to = NEW(arena, double, streams->rows);
    *column = to;
    for (size_t s = 0; s < streams->count; from += streams->lengths[s++]) {
        memcpy(to, from + cut[s], (streams->lengths[s] - cut[s]) * sizeof *to);
        to += streams->lengths[s] - cut[s];
    }
    return true;
}

bool ensemble_cut(const Schema *schema, Ensemble *ensemble, const size_t *cut, Arena *arena,
                  Error *err) {
    const Streams before = ensemble->streams;
    size_t *lengths = NEW(arena, size_t, before.count), rows = 0;
    for (size_t s = 0; s < before.count; s++)
        rows += lengths[s] = before.lengths[s] - cut[s];
    if (rows == before.rows)
        return true;
    for (Series *series = ensemble->column; series < ensemble->column + schema_columns(schema);
         series++) {
        TRY(cut_column(&series->values, &before, cut, arena, err));
        for (size_t k = 0; k < SPREADS; k++)
            TRY(cut_column(&series->spread[k], &before, cut, arena, err));
    }
    ensemble->streams = (Streams){rows, before.count, lengths};
    return true;
}

double ensemble_overlap(const Schema *schema, const Ensemble *a, const Ensemble *b) {
    enum { MOST_BINS = 256, MOST_ROWS = 20000 };
    const double reach = 5 * fmax(a->width, b->width);
    Axis axis = {fmin(a->mean, b->mean) - reach, fmax(a->mean, b->mean) + reach};
    axis.bins = (size_t)clamp(2 * (axis.high - axis.low) / fmin(a->width, b->width), 1, MOST_BINS);
    double cells[2][MOST_BINS] = {0}, total[2] = {0}, shared = 0;
    const Ensemble *pair[2] = {a, b};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < pair[side]->streams.rows;
             i += 1 + pair[side]->streams.rows / MOST_ROWS) {
            const double *row = ensemble_lead(schema, pair[side]) + i;
            total[side] += histogram_add(&(Binning){1, {axis}}, &row, NULL, 1, cells[side]);
        }
    for (size_t i = 0; i < axis.bins; i++)
        shared += fmin(cells[0][i] / total[0], cells[1][i] / total[1]);
    return shared;
}
