#include "api/statistics_reply.h"

enum { MOST_CELLS = 250000 };

const Param histogram_fields[] = {
    {PARAM(HistogramQuery, observable, PARAM_NAMES), "One observable, or two for a 2D histogram.",
     .max = 2, .required = true},
    {PARAM(HistogramQuery, bins, PARAM_SIZES), "Bins per axis: one number, or one for each.", 1,
     10000, "[60]"},
    {PARAM(HistogramQuery, range, PARAM_REALS),
     "low,high for each axis. If left out, it holds nearly all of the distribution."},
    FORMAT_PARAM(HistogramQuery),
    {0},
};

bool binning_from_query(const HistogramQuery *query, Binning *binning, Error *err) {
    const size_t dimensions = binning->dimensions = query->observable.count;
    if (query->bins.count > dimensions)
        return FAIL(ERROR_INVALID, "bins: there are more numbers than observables");
    if (query->range.count && query->range.count != 2 * dimensions)
        return FAIL(ERROR_INVALID, "range: give low,high for each observable");
    for (size_t d = 0; d < dimensions; d++) {
        const double *ends =
            query->range.count ? query->range.values + 2 * d : (const double[]){NAN, NAN};
        binning->axis[d] = (Axis){ends[0], ends[1], query->bins.values[d % query->bins.count]};
    }
    return binning_cells(binning) <= MOST_CELLS ||
           FAIL(ERROR_INVALID, "bins: a histogram has at most %d cells", MOST_CELLS);
}

bool check_binning(const Binning *binning, Error *err) {
    for (const Axis *axis = binning->axis; axis < binning->axis + binning->dimensions; axis++)
        if (!(axis_width(axis) > 0) || !isnormal(axis_width(axis)))
            return FAIL(ERROR_INVALID,
                        "range: %g to %g has no width to divide into bins; give range=low,high",
                        axis->low, axis->high);
    return true;
}

static json_t *json_edges(const Axis *axis) {
    json_t *edges = json_array();
    for (size_t b = 0; b <= axis->bins; b++)
        json_array_append_new(edges, json_number(axis_position(axis, (double)b)));
    return edges;
}

static json_t *json_cells(const Binning *binning, const double *cells) {
    if (binning->dimensions == 1)
        return json_numbers(cells, binning->axis[0].bins);
    json_t *rows = json_array();
    for (size_t b = 0; b < binning->axis[0].bins; b++)
        json_array_append_new(
            rows, json_numbers(cells + b * binning->axis[1].bins, binning->axis[1].bins));
    return rows;
}

static bool reply_cell_table(Call *call, const HistogramQuery *query, const Binning *binning,
                             const double *density, const double *error, json_t *head, Error *err) {
    const size_t cells = binning_cells(binning), edges = 2 * binning->dimensions;
    const Names names = {edges + 2, NEW(call->arena, const char *, edges + 2)};
    const double *columns[6];
    for (size_t e = 0; e < edges; e++) {
        const Axis *axis = &binning->axis[e / 2];
        const size_t run = e + 2 < edges ? binning->axis[1].bins : 1;
        double *edge = NEW(call->arena, double, cells);
        for (size_t c = 0; c < cells; c++) {
            const size_t bin = c / run % axis->bins;
            edge[c] = axis_position(axis, (double)(bin + e % 2));
        }
        columns[e] = edge;
        names.values[e] =
            PRINT(call->arena, "%s_%s", query->observable.values[e / 2], e % 2 ? "high" : "low");
    }
    names.values[edges] = "density";
    names.values[edges + 1] = "error";
    columns[edges] = density;
    columns[edges + 1] = error;
    TableSource source;
    return table_from_columns(names, columns, cells, call->arena, &source, err) &&
           reply_table(call, query->format, &source, head, err);
}

bool reply_histogram(Call *call, const HistogramQuery *query, const Binning *binning,
                     const double *density, const double *error, json_t *head, Error *err) {
    if (query->format != FORMAT_JSON)
        return reply_cell_table(call, query, binning, density, error, head, err);
    SET(head, "observables", json_strings(query->observable.values, query->observable.count));
    SET(head, "edges",
        binning->dimensions == 1
            ? json_edges(binning->axis)
            : json_pack("[o, o]", json_edges(&binning->axis[0]), json_edges(&binning->axis[1])));
    SET(head, "density", json_cells(binning, density));
    SET(head, "error", json_cells(binning, error));
    return reply_json(call, json_incref(head), err);
}

bool add_moments(json_t *object, const Estimate statistic[STATISTICS], double volume, Notes *notes,
                 Error *err) {
    for (Statistic s = MEAN; s < STATISTICS; s++) {
        SET(object, statistic_names[s], json_estimate(statistic[s]));
        if (s == VARIANCE)
            SET(object, "susceptibility",
                json_estimate(
                    (Estimate){volume * statistic[s].value, volume * statistic[s].error}));
    }
    if (isnan(volume))
        notes_add(notes, "the parameters do not give a volume, so there is no susceptibility");
    return true;
}

bool add_model_moments(json_t *object, const PointMoments *moments, double volume, Notes *notes,
                       Error *err) {
    TRY(add_moments(object, moments->statistic, volume, notes, err));
    json_t *budget = json_object();
    SET(object, "error_budget", budget);
    for (Statistic s = MEAN; s < STATISTICS; s++)
        SET(budget, statistic_names[s],
            json_pack("{s:o, s:o}", "statistical", json_number(moments->statistical_error[s]),
                      "model", json_number(moments->model_error[s])));
    if (!isnan(moments->effective_rows))
        SET(object, "effective_rows", json_number(moments->effective_rows));
    return true;
}

json_t *json_parameters(const Schema *schema, const double *at, size_t skipped) {
    json_t *parameters = json_object();
    for (size_t p = 0; p < schema->parameters; p++)
        if (p != skipped && !isnan(at[p]))
            json_object_set_new(parameters, schema->parameter[p].name, json_number(at[p]));
    return parameters;
}
