/* Questions to a model at one condition. */
#include <sodium.h>

#include "api/question.h"
#include "api/statistics_reply.h"
#include "core/table/npy.h"

_Static_assert((int)TABLE_BLOCK == (int)SAMPLE_BLOCK, "models fill a table's blocks directly");

enum { LARGEST_JSON_ROWS = 32 << 20 }; /* bytes */

typedef struct {
    bool extrapolate, errors;
    size_t n, format;
    const char *seed, *observable;
    HistogramQuery histogram;
} Query;

typedef struct {
    Question question;
    const Schema *schema;
    Location location;
    Random random;
    NpyArray rows;
} Asking;

static bool begin(Call *call, Asking **begun, Error *err) {
    Asking *asking = *begun = NEW(call->arena, Asking, 1);
    TRY(question_open(call, &asking->question, err));
    const Model *model = asking->question.probe.model;
    asking->schema = &model->schema;
    return model_locate(model, asking->question.given, ((const Query *)call->query)->extrapolate,
                        &asking->location, err);
}

static bool complete_head(Asking *asking, Error *err) {
    SET(asking->question.head, "parameters",
        json_parameters(asking->schema, asking->location.at, NO_PARAMETER));
    SET(asking->question.head, "extrapolated", json_boolean(asking->location.extrapolated));
    SET(asking->question.head, "bridged", json_boolean(asking->location.bridged));
    SET(asking->question.head, "warnings", json_warnings(&asking->question.notes));
    return true;
}

/* For everything but moments, which are free of noise. */
static bool begin_noisy(Call *call, Asking **asking, Error *err) {
    TRY(begin(call, asking, err) &&
        estimate_check_evidence(&(*asking)->question.probe, &(*asking)->location, err));
    const Schema *schema = (*asking)->schema;
    for (const Observable *o = schema->observable; o < schema->observable + schema->observables;
         o++)
        if (o->estimates > 1)
            notes_add(&(*asking)->question.notes,
                      "%s is the mean of %zu estimates here, with their noise; only the moments "
                      "are free of it",
                      o->name, o->estimates);
    SET((*asking)->question.head, "includes_noise",
        json_boolean((*asking)->question.notes.count > 0));
    return true;
}

static bool fill_samples(void *state, size_t first, size_t count, double *out, Error *err) {
    Asking *asking = state;
    return probe_sample(&asking->question.probe, &asking->location, &asking->random, out, err);
}

static bool get_samples(Call *call, Error *err) {
    const Query *query = call->query;
    Asking *asking;
    uint64_t seed = randombytes_random();
    TRY(!query->seed || parse_seed(query->seed, &seed, err) || FAIL_IN("seed"));
    TRY(begin_noisy(call, &asking, err) && complete_head(asking, err));
    SET(asking->question.head, "seed",
        seed < (uint64_t)1 << 53 ? json_integer((json_int_t)seed) : json_string(query->seed));
    asking->random = random_stream(seed, RANDOM_SAMPLES, 0);
    const Names names = {asking->schema->observables,
                         NEW(call->arena, const char *, MAX_OBSERVABLES)};
    for (size_t o = 0; o < names.count; o++)
        names.values[o] = asking->schema->observable[o].name;
    return reply_table(call, query->format, &(TableSource){names, query->n, fill_samples, asking},
                       asking->question.head, err);
}

static bool get_moments(Call *call, Error *err) {
    Asking *asking;
    size_t observable;
    PointMoments moments;
    TRY(begin(call, &asking, err) &&
        choose_observable(asking->schema, ((const Query *)call->query)->observable, &observable,
                          err));
    TRY(estimate_moments(&asking->question.probe, &asking->location, observable, &moments,
                         &asking->question.notes, err));
    SET(asking->question.head, "observable",
        json_string(asking->schema->observable[observable].name));
    return add_model_moments(asking->question.head, &moments,
                             schema_volume(asking->schema, asking->location.at),
                             &asking->question.notes, err) &&
           complete_head(asking, err) && reply_json(call, json_incref(asking->question.head), err);
}

static bool measure_histogram(Asking *asking, bool with_errors, const size_t *columns,
                              const Binning *binning, double *density, double *error, Error *err) {
    Question *question = &asking->question;
    const Location *location = &asking->location;
    if (with_errors)
        return estimate_histogram(&question->probe, location, columns, binning, density, error,
                                  &question->notes, err);
    for (size_t c = 0; c < binning_cells(binning); c++)
        error[c] = NAN;
    return probe_histogram(&question->probe, location->part, location->part->fit, location->at,
                           columns, binning, density, err);
}

static bool get_histogram(Call *call, Error *err) {
    const HistogramQuery *query = &((const Query *)call->query)->histogram;
    Asking *asking;
    Binning binning;
    size_t columns[2];
    TRY(binning_from_query(query, &binning, err) && begin_noisy(call, &asking, err));
    for (size_t d = 0; d < binning.dimensions; d++)
        TRY(choose_observable(asking->schema, query->observable.values[d], &columns[d], err) &&
            estimate_range(&asking->question.probe, &asking->location, columns[d], &binning.axis[d],
                           err));
    double *density = NEW(call->arena, double, binning_cells(&binning)),
           *error = NEW(call->arena, double, binning_cells(&binning));
    return check_binning(&binning, err) &&
           measure_histogram(asking, ((const Query *)call->query)->errors, columns, &binning,
                             density, error, err) &&
           complete_head(asking, err) &&
           reply_histogram(call, query, &binning, density, error, asking->question.head, err);
}

typedef struct {
    const void *rows;
} RowsBody;

static const Param rows_fields[] = {{PARAM(RowsBody, rows, PARAM_ANY),
                                     "Rows, each a list with one number per observable.",
                                     .required = true},
                                    {0}};

static bool rows_from_json(Bytes text, size_t columns, Arena *arena, NpyArray *array, Error *err) {
    SCRATCH(scratch);
    if (text.size > LARGEST_JSON_ROWS)
        return FAIL(ERROR_TOO_LARGE, "rows as JSON are limited to %d MiB; send a NumPy .npy body",
                    LARGEST_JSON_ROWS >> 20);
    RowsBody body = {0};
    TRY(bind_object(rows_fields, CHECKED(json_parse(text, scratch, err)), scratch, &body, err));
    const json_t *rows = body.rows;
    if (!json_is_array(rows))
        return FAIL(ERROR_INVALID, "rows: must be a list of lists of numbers");
    double *values = NEW(arena, double, json_array_size(rows) * columns);
    *array = (NpyArray){json_array_size(rows),         columns,
                        (const char *)values,          .row_step = columns * sizeof *values,
                        .column_step = sizeof *values, .type = NPY_F8};
    for (size_t r = 0; r < array->rows; r++)
        for (size_t c = 0; c < columns; c++) {
            const json_t *row = json_array_get(rows, r), *cell = json_array_get(row, c);
            if (json_array_size(row) != columns || !json_is_number(cell))
                return FAIL(ERROR_INVALID,
                            "rows: row %zu must be a list of %zu numbers, one per observable",
                            r + 1, columns);
            *values++ = json_number_value(cell);
        }
    return true;
}

static bool read_block(const NpyArray *rows, size_t first, size_t count, double *columns,
                       Error *err) {
    for (size_t c = 0; c < rows->columns; c++, columns += SAMPLE_BLOCK) {
        TRY(npy_column(rows, c, first, count, columns, err));
        for (size_t i = count; i < SAMPLE_BLOCK; i++)
            columns[i] = columns[0];
    }
    return true;
}

/* Reads every value first, because a fault cannot be told once the reply has begun. */
static bool rows_from_npy(Bytes body, size_t columns, NpyArray *array, Error *err) {
    double block[MAX_OBSERVABLES * SAMPLE_BLOCK];
    TRY(npy_parse(body, array, err));
    if (array->columns != columns)
        return FAIL(ERROR_INVALID, "the NumPy array has %zu columns, and the model %zu observables",
                    array->columns, columns);
    for (size_t first = 0; first < array->rows; first += SAMPLE_BLOCK)
        TRY(read_block(array, first, min_size(SAMPLE_BLOCK, array->rows - first), block, err));
    return true;
}

static bool fill_log_density(void *state, size_t first, size_t count, double *out, Error *err) {
    Asking *asking = state;
    double columns[MAX_OBSERVABLES * SAMPLE_BLOCK];
    return read_block(&asking->rows, first, count, columns, err) &&
           probe_log_density(&asking->question.probe, &asking->location, columns, out, err);
}

static bool post_log_density(Call *call, Error *err) {
    static const char *name[] = {"log_density"};
    Asking *asking;
    TRY(begin_noisy(call, &asking, err) && complete_head(asking, err));
    const size_t columns = asking->schema->observables;
    TRY(npy_recognises(call->body)
            ? rows_from_npy(call->body, columns, &asking->rows, err)
            : rows_from_json(call->body, columns, call->arena, &asking->rows, err));
    return reply_table(call, ((const Query *)call->query)->format,
                       &(TableSource){{1, name}, asking->rows.rows, fill_log_density, asking, true},
                       asking->question.head, err);
}

#define EXTRAPOLATE_PARAM                                                                 \
    {                                                                                     \
        PARAM(Query, extrapolate, PARAM_FLAG),                                            \
            "Answer outside the support too, marked `extrapolated`.", .fallback = "false" \
    }

static const Param samples_query[] = {
    {PARAM(Query, n, PARAM_SIZE), "Rows to draw.", 1, 1e9, "1000"},
    {PARAM(Query, seed, PARAM_NAME), "A whole number that fixes the rows. If left out, the reply "
                                     "gives the fresh one that was used."},
    FORMAT_PARAM(Query),
    EXTRAPOLATE_PARAM,
    {0},
};
static const Param moments_query[] = {
    {PARAM(Query, observable, PARAM_NAME), "If left out, pbp or the model's only observable."},
    EXTRAPOLATE_PARAM,
    {0}};
static const Param histogram_query[] = {
    {PARAM_GROUP(Query, histogram, histogram_fields)}, ERRORS_PARAM(Query), EXTRAPOLATE_PARAM, {0}};
static const Param log_density_query[] = {FORMAT_PARAM(Query), EXTRAPOLATE_PARAM, {0}};

#define AT_A_CONDITION .takes_parameters = true, .heavy = true

const Route query_routes[] = {
    {"GET", "/v1/models/{name}/samples", get_samples, "Independent rows at a condition.",
     SHAPE(samples_query, Query), AT_A_CONDITION},
    {"GET", "/v1/models/{name}/moments", get_moments,
     "Mean, variance, susceptibility, skewness and kurtosis, with errors.",
     SHAPE(moments_query, Query), AT_A_CONDITION},
    {"GET", "/v1/models/{name}/histogram", get_histogram,
     "A histogram of one or two observables, with errors.", SHAPE(histogram_query, Query),
     AT_A_CONDITION},
    {"POST",
     "/v1/models/{name}/log-density",
     post_log_density,
     "The log density of rows, sent as JSON or as a NumPy .npy file.",
     SHAPE(log_density_query, Query),
     {rows_fields},
     BODY_FILE,
     AT_A_CONDITION,
     .only_reads = true},
    {0},
};
