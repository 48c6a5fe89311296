/* Data at a glance, in replies whose size does not grow with the rows: the outline of an ensemble's
 * history, and a survey of a dataset's ensembles. */
#include "api/dataset_view.h"
#include "api/statistics_reply.h"

enum { MOST_BUCKETS = 100000 }; /* of all streams together */

typedef struct {
    const char *observable;
    size_t buckets, from, to;
} Query;

static Names named(const Query *query) {
    return (Names){query->observable != NULL, (const char **)&query->observable};
}

/* Buckets of `width` rows, from row `first` to before `end`. */
static bool add_buckets(json_t *chain, const double *values, size_t first, size_t end, size_t width,
                        Error *err) {
    SCRATCH(scratch);
    const size_t count = first < end ? divide_up(end - first, width) : 0;
    double *mean = NEW(scratch, double, count), *low = NEW(scratch, double, count),
           *high = NEW(scratch, double, count);
    for (size_t b = 0; b < count; b++, first += width) {
        const size_t rows = min_size(width, end - first);
        Axis range = axis_empty(1);
        axis_cover(&range, values + first, rows);
        for (size_t i = first; i < first + rows; i++)
            mean[b] += values[i] / (double)rows;
        low[b] = range.low;
        high[b] = range.high;
    }
    SET(chain, "mean", json_numbers(mean, count));
    SET(chain, "min", json_numbers(low, count));
    SET(chain, "max", json_numbers(high, count));
    return true;
}

static bool get_outline(Call *call, Error *err) {
    SCRATCH(scratch);
    const Query *query = call->query;
    Transaction *tx = BEGIN(call->service->db, DB_READ, scratch);
    int64_t id;
    DatasetView view;
    Schema schema;
    TRY(target_id(call, "ensemble", &id, err) && view_ensemble(tx, id, scratch, &view, err) &&
        view_schema(&view, named(query), scratch, &schema, err));
    const EnsembleView whole = *view.ensembles;
    size_t longest = 0;
    for (size_t s = 0; s < whole.streams; s++)
        longest = max_size(longest, (size_t)whole.stream[s].length);
    const size_t end = query->to ? min_size(query->to, longest) : longest;
    if (query->from >= end)
        return FAIL(ERROR_INVALID, "from: it must be below %zu, where the rows asked for end", end);
    const size_t width =
        divide_up(end - query->from, min_size(query->buckets, MOST_BUCKETS / whole.streams));
    json_t *chains = KEEP(scratch, json_array());
    for (size_t s = 0; s < whole.streams; s++) {
        SCRATCH(rows);
        StreamRow uncut = whole.stream[s];
        uncut.discard = 0;
        *view.ensembles = (EnsembleView){id, whole.parameters, (size_t)uncut.length, 1, &uncut};
        Ensemble data;
        json_t *chain =
            json_pack("{s:s, s:I, s:I}", "stream", uncut.label, "length", (json_int_t)uncut.length,
                      "discard", (json_int_t)whole.stream[s].discard);
        APPEND(chains, chain);
        TRY(view_load(tx, &view, 0, &schema, rows, &data, err) &&
            add_buckets(chain, data.column->values, query->from, min_size(end, data.streams.rows),
                        width, err));
    }
    return reply_json(call,
                      json_pack("{s:I, s:s, s:I, s:I, s:I, s:O}", "ensemble", (json_int_t)id,
                                "observable", schema.observable->name, "from",
                                (json_int_t)query->from, "to", (json_int_t)end, "rows_per_bucket",
                                (json_int_t)width, "chains", chains),
                      err);
}

typedef struct {
    const Call *call;
    Transaction *tx;
    DatasetView view;
    Schema schema;
    json_t *entries;
} Survey;

/* Loads an ensemble, with the mean and width of its lead column, and appends its entry. */
static bool survey_ensemble(Survey *survey, size_t index, Arena *arena, Ensemble *data,
                            Error *err) {
    const Request *request = &survey->call->request;
    const EnsembleView *ensemble = &survey->view.ensembles[index];
    Autocorrelation gamma = {NAN, NAN, NAN, NAN, NAN};
    TRY(!request->client_has_left(request->connection) ||
        FAIL(ERROR_MALFORMED, "the client has left"));
    TRY(view_load(survey->tx, &survey->view, index, &survey->schema, arena, data, err));
    if (ensemble->rows) {
        TRY(autocorrelation(data->column->values, &data->streams, 0, &gamma, err));
        const MomentSums lead = ensembles_sums(data, 1, survey->schema.lead);
        data->mean = lead.mean;
        data->width = sqrt(lead.central[0] / lead.weight);
    }
    APPEND(survey->entries,
           json_pack("{s:I, s:O, s:o, s:o, s:b, s:n, s:n}", "id", (json_int_t)ensemble->id,
                     "parameters", ensemble->parameters, "mean",
                     json_estimate((Estimate){gamma.mean, gamma.error}), "tau_int",
                     json_estimate((Estimate){gamma.tau, gamma.tau_error}), "reliable",
                     gamma.reliable, "next", "overlap_with_next"));
    return true;
}

/* Holds two ensembles at a time. */
static bool survey_family(Survey *survey, const size_t *members, size_t count, Error *err) {
    SCRATCH(even);
    SCRATCH(odd);
    Ensemble data[2];
    for (size_t i = 0; i < count; i++) {
        Arena *arena = i % 2 ? odd : even;
        arena_release(arena);
        TRY(survey_ensemble(survey, members[i], arena, &data[i % 2], err));
        if (i == 0)
            continue;
        json_t *before = json_array_get(survey->entries, json_array_size(survey->entries) - 2);
        SET(before, "next", json_integer(survey->view.ensembles[members[i]].id));
        if (data[0].width > 0 && data[1].width > 0)
            SET(before, "overlap_with_next",
                json_number(ensemble_overlap(&survey->schema, &data[0], &data[1])));
    }
    return true;
}

static bool get_survey(Call *call, Error *err) {
    SCRATCH(scratch);
    Survey survey = {call, BEGIN(call->service->db, DB_READ, scratch),
                     .entries = KEEP(scratch, json_array())};
    const DatasetView *view = &survey.view;
    Schema *schema = &survey.schema;
    Notes *notes = NEW(scratch, Notes, 1);
    TRY(view_dataset(survey.tx, call->target, scratch, &survey.view, err));
    TRY(view->count || FAIL(ERROR_CONFLICT, "the dataset '%s' has no ensembles", view->row->name));
    TRY(view_schema(view, named(call->query), scratch, schema, err));
    const bool has_action = view->settings.action.coupling;
    if (!has_action || !view_add_action(view, schema, err))
        notes_add(notes, "the overlaps are those of %s, not of the action: %s",
                  schema->observable->name, has_action ? err->message : "the dataset has none");
    double *at = NEW(scratch, double, view->count *MAX_PARAMETERS);
    for (size_t e = 0; e < view->count; e++)
        for (size_t p = 0; p < schema->parameters; p++)
            at[e * MAX_PARAMETERS + p] = json_number_value(
                json_object_get(view->ensembles[e].parameters, schema->parameter[p].name));
    size_t *order = NEW(scratch, size_t, view->count);
    Grid grid;
    TRY(grid_build(schema, at, view->count, scratch, &grid, order, err));
    for (const Family *family = grid.family; family < grid.family + grid.families; family++)
        TRY(survey_family(&survey, order + family->first, family->count, err));
    return reply_json(call,
                      json_pack("{s:s, s:s, s:O, s:o}", "dataset", view->row->name, "observable",
                                schema->observable->name, "ensembles", survey.entries, "warnings",
                                json_warnings(notes)),
                      err);
}

#define OBSERVABLE_PARAM \
    { PARAM(Query, observable, PARAM_NAME), "The observable.", .required = true }

static const Param outline_query[] = {
    OBSERVABLE_PARAM,
    {PARAM(Query, buckets, PARAM_SIZE), "At most so many for each stream.", 1, 10000, "1000"},
    {PARAM(Query, from, PARAM_SIZE), "The first row, counted from 0 and before the cut.", 0,
     MAX_TABLE_ROWS, "0"},
    {PARAM(Query, to, PARAM_SIZE), "The row after the last; the streams' end if left out.", 1,
     MAX_TABLE_ROWS},
    {0},
};
static const Param survey_query[] = {OBSERVABLE_PARAM, {0}};

const Route overview_routes[] = {
    {"GET", "/v1/ensembles/{id}/outline", get_outline,
     "The history for plotting: each stream's mean, minimum and maximum in buckets of rows.",
     SHAPE(outline_query, Query), .heavy = true},
    {"GET", "/v1/datasets/{name}/survey", get_survey,
     "Each ensemble's mean, tau_int, and overlap with the next coupling.",
     SHAPE(survey_query, Query), .heavy = true},
    {0},
};
