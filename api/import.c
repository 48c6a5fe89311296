#include "api/import.h"

#include <stdlib.h>

#include "api/route.h"
#include "core/density/collection.h"
#include "core/table/history.h"
#include "core/table/reader.h"
#include "db/blobs.h"

enum { MOST_STREAMS = 4096 }; /* of one ensemble */

typedef struct {
    StreamRow row;
    bool changed;
    Table head; /* its first rows, once they have been read */
} PendingStream;

static PendingStream *stream_at(const Import *import, const json_t *positions, size_t index) {
    return (PendingStream *)import->streams->data +
           json_integer_value(json_array_get(positions, index));
}

static bool add_stream(Import *import, const StreamRow *row, bool changed, Error *err) {
    if (!json_object_get(import->streams_by_ensemble, row->parameters))
        SET(import->streams_by_ensemble, row->parameters, json_array());
    json_t *positions = json_object_get(import->streams_by_ensemble, row->parameters);
    if (json_object_size(import->streams_by_ensemble) > MAX_ENSEMBLES ||
        json_array_size(positions) == MOST_STREAMS)
        return FAIL(ERROR_TOO_LARGE, "a dataset holds at most %d ensembles, of %d streams each",
                    MAX_ENSEMBLES, MOST_STREAMS);
    APPEND(positions, json_integer((json_int_t)(import->streams->size / sizeof(PendingStream))));
    buffer_append(import->streams, &(PendingStream){*row, changed}, sizeof(PendingStream));
    return buffer_check(import->streams, err);
}

static bool abandon_staged(const Import *import, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(import->db, DB_SCRATCH, scratch);
    for (size_t i = 0; i < import->staged->size / sizeof(int64_t); i++)
        TRY(blob_abandon(tx, ((const int64_t *)import->staged->data)[i], err));
    return db_commit(tx, err);
}

/* If this fails too, the next start deletes them. */
static void clean_up(void *import) {
    abandon_staged(import, &(Error){0});
}

bool import_open(Import *import, Db *db, const char *dataset, Arena *arena, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(db, DB_READ, scratch);
    DatasetRow *row;
    StreamList stored;
    TRY(dataset_find(tx, dataset, scratch, &row, err) &&
        stream_list(tx, row->id, 0, arena, &stored, err));
    *import =
        (Import){db, arena, row->id, stored.count ? PARSE(arena, stored.rows->parameters) : NULL};
    import->streams_by_ensemble = KEEP(arena, json_object());
    import->files = KEEP(arena, json_array());
    import->streams = CHECKED(buffer_new(arena, err));
    import->staged = CHECKED(buffer_new(arena, err));
    for (size_t s = 0; s < stored.count; s++)
        TRY(add_stream(import, &stored.rows[s], false, err));
    return arena_defer(arena, clean_up, import, err);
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

/* How a new table stands to one stored stream. */
typedef struct {
    PendingStream *stream;
    Table stored;
    bool same_columns;
    Overlap overlap;
} Relation;

static bool relate(const Import *import, PendingStream *stream, Table *table, Arena *arena,
                   Relation *relation, Error *err) {
    SCRATCH(scratch);
    *relation = (Relation){stream};
    TRY(stream_table(BEGIN(import->db, DB_READ, scratch), &stream->row, arena, &relation->stored,
                     err));
    relation->same_columns = table_align(&relation->stored, table);
    if (relation->same_columns)
        relation->overlap = history_overlap(&relation->stored, table);
    return true;
}

/* One is a copy of the other, or of a part of it. A few equal rows could be a shared start. */
static bool is_same_chain(const Relation *relation, const Table *table) {
    const Overlap *overlap = &relation->overlap;
    return overlap->shared >=
               min_size(FEWEST_ROWS_FOR_ERRORS, min_size(table->rows, relation->stored.rows)) &&
           !overlap->differing;
}

/* A cheap first test, so that adding many chains does not read each of them many times. */
static bool may_be_same_chain(const Import *import, PendingStream *stream, const Table *table,
                              bool *possible, Error *err) {
    SCRATCH(scratch);
    StreamRow start = stream->row;
    start.length = (int64_t)min_size((size_t)start.length, FEWEST_ROWS_FOR_ERRORS);
    if (!stream->head.rows)
        TRY(stream_table(BEGIN(import->db, DB_READ, scratch), &start, import->arena, &stream->head,
                         err));
    *possible =
        table_align(&stream->head, table) && !history_overlap(&stream->head, table).differing;
    return true;
}

/* The stream that the table belongs to; NULL for a new one. */
static bool find_home(const Import *import, const json_t *positions, const ImportFile *file,
                      Table *table, PendingStream **home, Error *err) {
    const PendingStream *clashing = NULL;
    const size_t count = json_array_size(positions);
    const bool numbered = table_trajectories(table);
    *home = NULL;
    for (size_t s = 0; s < count; s++) {
        SCRATCH(scratch);
        PendingStream *stream = stream_at(import, positions, s);
        bool relevant = !file->stream || strcmp(file->stream, stream->row.label) == 0;
        TRY(relevant || may_be_same_chain(import, stream, table, &relevant, err));
        if (!relevant)
            continue;
        Relation relation;
        TRY(relate(import, stream, table, scratch, &relation, err));
        if (is_same_chain(&relation, table)) {
            *home = stream;
            return true;
        }
        if (file->stream ? strcmp(file->stream, stream->row.label) == 0 : numbered && count == 1)
            *home = stream;
        if (!relation.same_columns || (numbered && relation.overlap.interleaved &&
                                       (relation.overlap.differing || !relation.overlap.shared)))
            clashing = stream;
    }
    if (clashing && !file->stream)
        return FAIL(
            ERROR_CONFLICT,
            "this ensemble already has stream %s, with overlapping trajectory numbers or other "
            "columns; give a new `stream` for another chain, or stream=%s to continue that one",
            clashing->row.label, clashing->row.label);
    return true;
}

static bool stage(Import *import, const Table *table, StreamRow *row, Error *err) {
    row->blob = 0;
    const bool staged = stream_describe(table, import->arena, row, err) &&
                        stream_stage(import->db, table, row, err);
    buffer_append(import->staged, &row->blob, sizeof row->blob);
    return staged;
}

typedef struct {
    const char *outcome;
    StreamRow row;
    size_t added, replaced;
} Placement;

static bool extend_stream(Import *import, PendingStream *stream, Table *table, Placement *placed,
                          Error *err) {
    SCRATCH(scratch);
    Relation relation;
    TRY(relate(import, stream, table, scratch, &relation, err));
    if (!relation.same_columns)
        return FAIL(ERROR_CONFLICT,
                    "stream %s has the columns %s; a file that continues it needs the same",
                    stream->row.label, stream->row.columns);
    /* A restart rewrites the end of a chain. Other values anywhere else are another chain. */
    const Overlap *overlap = &relation.overlap;
    if (overlap->differing && (!table_trajectories(table) ||
                               overlap->differing == relation.stored.rows || !overlap->reaches_end))
        return FAIL(ERROR_CONFLICT,
                    "stream %s holds other values for the same rows; give a new `stream` for "
                    "another chain, or delete that stream to replace it",
                    stream->row.label);
    placed->added = table->rows - overlap->shared;
    placed->replaced = overlap->differing;
    placed->outcome = placed->added || placed->replaced ? "extended" : "duplicate";
    if (!placed->added && !placed->replaced)
        return true;
    Table merged;
    stream->changed = true;
    return history_merge(&relation.stored, table, scratch, &merged, err) &&
           stage(import, &merged, &stream->row, err);
}

static bool start_stream(Import *import, const json_t *positions, const char *label,
                         const Table *table, Placement *placed, Error *err) {
    long next = 0;
    for (size_t s = 0; s < json_array_size(positions); s++) {
        const long number = strtol(stream_at(import, positions, s)->row.label, NULL, 10);
        next = number >= next && number < INT32_MAX ? number + 1 : next;
    }
    placed->row.label =
        label ? PRINT(import->arena, "%s", label) : PRINT(import->arena, "%ld", next);
    placed->outcome = "added";
    placed->added = table->rows;
    return stage(import, table, &placed->row, err) && add_stream(import, &placed->row, true, err);
}

static bool place(Import *import, const ImportFile *file, Table *table, Placement *placed,
                  Error *err) {
    *placed = (Placement){.row.discard = isnan(file->discard) ? 0 : (int64_t)file->discard};
    TRY(canonical_parameters(file->parameters, import->arena, &placed->row.parameters, err));
    const json_t *positions = json_object_get(import->streams_by_ensemble, placed->row.parameters);
    PendingStream *home;
    TRY(find_home(import, positions, file, table, &home, err));
    if (!home)
        return start_stream(import, positions, file->stream, table, placed, err);
    TRY(extend_stream(import, home, table, placed, err));
    if (!isnan(file->discard) && home->row.discard != placed->row.discard) {
        home->row.discard = placed->row.discard;
        home->changed = true;
    }
    placed->row = home->row;
    return true;
}

static bool add_file(Import *import, const ImportFile *file, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Reading reading = {.notes = notes};
    Placement placed;
    TRY(check_parameters(import, file->parameters, err) &&
        (!file->stream || check_plain_name("the stream", file->stream, err)));
    TRY(read_measurements(file->content, file->columns, scratch, &reading, err) &&
        place(import, file, &reading.table, &placed, err));
    if (placed.replaced)
        notes_add(notes,
                  "%zu rows of stream %s were replaced by other values for the same trajectories",
                  placed.replaced, placed.row.label);
    if (file->stream && strcmp(file->stream, placed.row.label) != 0)
        notes_add(notes,
                  "this is the same chain as stream %s, so it is not stored again as stream %s",
                  placed.row.label, file->stream);
    if (!stream_rows(&placed.row))
        notes_add(notes, "discard leaves no rows of stream %s", placed.row.label);
    APPEND(import->files,
           json_pack("{s:o, s:o, s:s, s:s, s:o, s:I, s:I, s:I, s:I}", "file",
                     file->name ? json_message(file->name) : json_null(), "parameters",
                     json_loads(placed.row.parameters, 0, NULL), "stream", placed.row.label,
                     "outcome", placed.outcome, "columns",
                     json_strings(reading.table.names, reading.table.columns), "rows",
                     (json_int_t)reading.table.rows, "rows_added", (json_int_t)placed.added,
                     "rows_replaced", (json_int_t)placed.replaced, "rows_dropped",
                     (json_int_t)reading.rows_dropped));
    return true;
}

bool import_file(Import *import, const ImportFile *file, Error *err) {
    Notes notes;
    notes.count = 0;
    if (!add_file(import, file, &notes, err))
        return file->name ? FAIL_IN("%s", file->name) : false;
    for (size_t i = 0; i < notes.count; i++)
        notes_add(&import->notes, "%s%s%s", file->name ? file->name : "", file->name ? ": " : "",
                  notes.text[i]);
    return true;
}

bool import_publish(Import *import, json_t **report, Error *err) {
    static const char *const totals[] = {"rows_added", "rows_replaced", "rows_dropped"};
    SCRATCH(scratch);
    Transaction *tx = BEGIN(import->db, DB_WRITE, scratch);
    PendingStream *streams = (PendingStream *)import->streams->data;
    for (size_t s = 0; s < import->streams->size / sizeof *streams; s++)
        TRY(!streams[s].changed || stream_put(tx, import->dataset, &streams[s].row, err));
    *report = KEEP(import->arena, json_object());
    size_t index;
    json_t *file;
    json_array_foreach(import->files, index, file) {
        const char *key;
        TRY(canonical_parameters(json_object_get(file, "parameters"), scratch, &key, err));
        SET(file, "ensemble",
            json_integer(stream_at(import, json_object_get(import->streams_by_ensemble, key), 0)
                             ->row.ensemble));
        for (size_t t = 0; t < COUNT_OF(totals); t++)
            SET(*report, totals[t],
                json_integer(json_integer_value(json_object_get(*report, totals[t])) +
                             json_integer_value(json_object_get(file, totals[t]))));
    }
    SET(*report, "files", json_incref(import->files));
    SET(*report, "warnings", json_warnings(&import->notes));
    return db_commit(tx, err);
}
