#include "api/import.h"

#include <stdlib.h>

#include "api/dataset_view.h"
#include "api/ensemble_import.h"
#include "api/route.h"
#include "core/table/reader.h"

typedef struct {
    Piece *piece;
    const EnsembleImport *ensemble;
} ReadFile;

struct Import {
    ImportTarget target;
    Arena *arena;
    Staging *staging;
    json_t *parameter_names; /* an ensemble's parameters, as the model for all */
    json_t *positions;       /* canonical parameters -> position in `ensembles` */
    Buffer *ensembles;       /* of EnsembleImport * */
    Buffer *files;           /* of ReadFile */
    Notes notes;
};

static EnsembleImport *ensemble_at(const Import *import, size_t position) {
    return ((EnsembleImport **)import->ensembles->data)[position];
}

static bool find_or_add_ensemble(Import *import, const char *parameters, EnsembleImport **ensemble,
                                 Error *err) {
    const json_t *position = json_object_get(import->positions, parameters);
    const size_t count = json_object_size(import->positions);
    if (position) {
        *ensemble = ensemble_at(import, (size_t)json_integer_value(position));
        return true;
    }
    if (count == MAX_ENSEMBLES)
        return FAIL(ERROR_TOO_LARGE, "a dataset holds at most %d ensembles", MAX_ENSEMBLES);
    TRY(ensemble_import_open(import->staging, &import->notes, import->arena, ensemble, err));
    SET(import->positions, parameters, json_integer((json_int_t)count));
    buffer_append(import->ensembles, ensemble, sizeof *ensemble);
    return buffer_check(import->ensembles, err);
}

static bool read_stored(Import *import, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(import->staging->db, DB_READ, scratch);
    DatasetRow *row;
    StreamList stored;
    if (!dataset_find(tx, import->target.dataset, scratch, &row, err))
        return err->kind == ERROR_NOT_FOUND && import->target.create &&
               check_plain_name("the dataset's name", import->target.dataset, err);
    TRY(stream_list(tx, row->id, 0, import->arena, &stored, err));
    if (stored.count)
        import->parameter_names = PARSE(import->arena, stored.rows->parameters);
    for (size_t s = 0; s < stored.count; s++) {
        EnsembleImport *ensemble;
        TRY(find_or_add_ensemble(import, stored.rows[s].parameters, &ensemble, err) &&
            ensemble_import_stored(ensemble, &stored.rows[s], err));
    }
    return true;
}

bool import_open(Db *db, const ImportTarget *target, Arena *arena, Import **import, Error *err) {
    TRY(check_settings(KEEP(arena, json_deep_copy(target->settings)), err));
    *import = NEW(arena, Import, 1);
    (*import)->target = *target;
    (*import)->arena = arena;
    (*import)->staging = CHECKED(staging_new(db, arena, err));
    (*import)->positions = KEEP(arena, json_object());
    (*import)->ensembles = CHECKED(buffer_new(arena, err));
    (*import)->files = CHECKED(buffer_new(arena, err));
    return read_stored(*import, err);
}

/* Every ensemble has the same parameters, so that a misspelt key cannot make a new one. */
static bool check_parameters(Import *import, json_t *parameters, Error *err) {
    const char *name;
    json_t *value;
    if (json_object_size(parameters) > MAX_PARAMETERS)
        return FAIL(ERROR_INVALID, "there are more than %d parameters", MAX_PARAMETERS);
    if (!import->parameter_names)
        import->parameter_names = KEEP(import->arena, json_copy(parameters));
    json_object_foreach(parameters, name, value) {
        TRY(check_plain_name("the parameter", name, err));
        if (is_reserved_query_key(name))
            return FAIL(ERROR_INVALID,
                        "'%s' cannot be a parameter, because queries use that key; rename it (what "
                        "tells chains apart goes in `stream`)",
                        name);
        if (!json_object_get(import->parameter_names, name))
            return FAIL(ERROR_INVALID,
                        "'%s' is unknown: the dataset's other ensembles do not have that parameter",
                        name);
    }
    json_object_foreach(import->parameter_names, name, value) {
        if (!json_object_get(parameters, name))
            return FAIL(ERROR_INVALID,
                        "the parameter %s is missing: the dataset's other ensembles have it", name);
    }
    return true;
}

/* Twelve digits, so that 0.1 + 0.2 and 0.3 name one ensemble. */
static bool canonical_parameters(const json_t *parameters, Arena *arena, const char **text,
                                 Error *err) {
    SCRATCH(scratch);
    json_t *rounded = KEEP(scratch, json_object()), *value;
    const char *name;
    json_object_foreach((json_t *)parameters, name, value) {
        SET(rounded, name,
            json_number(strtod(PRINT(scratch, "%.12g", json_number_value(value)), NULL)));
    }
    char *dumped = json_dumps(rounded, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
    *text = dumped;
    return arena_defer(arena, free, dumped, err);
}

static bool add_file(Import *import, const ImportFile *file, Piece *piece, Error *err) {
    SCRATCH(scratch);
    Notes notes;
    notes.count = 0;
    Reading reading = {.notes = &notes};
    EnsembleImport *ensemble;
    TRY(check_parameters(import, file->parameters, err) &&
        (!file->stream || check_plain_name("the stream", file->stream, err)));
    TRY(read_measurements(file->content, file->columns, scratch, &reading, err));
    for (size_t i = 0; i < notes.count; i++)
        piece_warn(piece, &import->notes, "%s", notes.text[i]);
    piece->dropped = reading.rows_dropped;
    TRY(canonical_parameters(file->parameters, import->arena, &piece->staged.parameters, err) &&
        find_or_add_ensemble(import, piece->staged.parameters, &ensemble, err) &&
        ensemble_import_piece(ensemble, piece, &reading.table, err));
    buffer_append(import->files, &(ReadFile){piece, ensemble}, sizeof(ReadFile));
    return buffer_check(import->files, err);
}

bool import_file(Import *import, const ImportFile *file, Error *err) {
    Piece *piece = NEW(import->arena, Piece, 1);
    piece->name = file->name ? PRINT(import->arena, "%s", file->name) : NULL;
    piece->stream = file->stream ? PRINT(import->arena, "%s", file->stream) : NULL;
    piece->discard = file->discard;
    return add_file(import, file, piece, err) || piece_fail(piece, err);
}

static bool describe_file(const ReadFile *file, json_t *files, Error *err) {
    SCRATCH(scratch);
    const Piece *piece = file->piece;
    Table shape;
    TRY(stream_shape(&piece->staged, scratch, &shape, err));
    APPEND(files,
           json_pack("{s:o, s:o, s:I, s:s, s:s, s:o, s:I, s:I, s:I, s:I}", "file",
                     piece->name ? json_message(piece->name) : json_null(), "parameters",
                     json_loads(piece->staged.parameters, 0, NULL), "ensemble",
                     (json_int_t)ensemble_import_id(file->ensemble), "stream", piece->home,
                     "outcome", piece->outcome, "columns", json_strings(shape.names, shape.columns),
                     "rows", (json_int_t)shape.rows, "rows_added", (json_int_t)piece->added,
                     "rows_replaced", (json_int_t)piece->replaced, "rows_dropped",
                     (json_int_t)piece->dropped));
    return true;
}

static bool make_report(const Import *import, json_t **report, Error *err) {
    const ReadFile *read = (const ReadFile *)import->files->data;
    json_t *files = KEEP(import->arena, json_array());
    size_t added = 0, replaced = 0, dropped = 0;
    for (size_t f = 0; f < import->files->size / sizeof *read; f++) {
        TRY(describe_file(&read[f], files, err));
        added += read[f].piece->added;
        replaced += read[f].piece->replaced;
        dropped += read[f].piece->dropped;
    }
    *report =
        KEEP(import->arena,
             json_pack("{s:I, s:I, s:I, s:O, s:o}", "rows_added", (json_int_t)added,
                       "rows_replaced", (json_int_t)replaced, "rows_dropped", (json_int_t)dropped,
                       "files", files, "warnings", json_warnings(&import->notes)));
    return true;
}

bool import_publish(Import *import, json_t **report, Error *err) {
    SCRATCH(scratch);
    const size_t count = json_object_size(import->positions);
    for (size_t e = 0; e < count; e++)
        TRY(ensemble_import_join(ensemble_at(import, e), err));
    Transaction *tx = BEGIN(import->staging->db, DB_WRITE, scratch);
    DatasetRow *dataset;
    TRY(change_dataset(tx, import->target.dataset, import->target.settings, &(bool){0}, err) &&
        dataset_find(tx, import->target.dataset, scratch, &dataset, err));
    for (size_t e = 0; e < count; e++)
        TRY(ensemble_import_put(ensemble_at(import, e), tx, dataset->id, err));
    return make_report(import, report, err) && db_commit(tx, err);
}
