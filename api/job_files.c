#include "api/job_files.h"

#include "api/table_reply.h"

bool job_files_open(Job *job, JobFiles **files, Error *err) {
    job->publication = *files = NEW(job->arena, JobFiles, 1);
    job->publish = job_files_publish;
    **files = (JobFiles){job->arena, CHECKED(staging_new(job->service->db, job->arena, err))};
    return true;
}

bool job_files_publish(Job *job, Transaction *tx, void *files, Error *err) {
    const JobFiles *staged = files;
    SET(job->result, "files", json_array());
    for (const JobFileRow *file = staged->file; file < staged->file + staged->count; file++) {
        TRY(job_file_put(tx, job->id, file, err));
        APPEND(json_object_get(job->result, "files"), json_string(file->name));
    }
    return true;
}

bool job_files_add_rows(JobFiles *files, const Table *table, Error *err) {
    StreamRow stream;
    TRY(stream_stage(files->staging, table, files->arena, &stream, err));
    files->file[files->count++] =
        (JobFileRow){ROWS_FILE, stream.columns, stream.length, stream.blob};
    return true;
}

bool job_files_add_parts(JobFiles *files, const char *name, const Bytes *parts, size_t count,
                         Error *err) {
    JobFileRow *file = &files->file[files->count++];
    *file = (JobFileRow){name};
    for (size_t i = 0; i < count; i++)
        file->length += (int64_t)parts[i].size;
    return blob_stage(files->staging, parts, count, &file->blob, err);
}

bool job_files_add_array(JobFiles *files, const char *name, const Sizes *shape, const Bytes *parts,
                         size_t count, Error *err) {
    enum { PREFIX = 10, DICTIONARY = 256 - PREFIX };
    SCRATCH(scratch);
    Buffer *header = CHECKED(buffer_new(scratch, err));
    buffer_append(header, (uint8_t[PREFIX]){0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, DICTIONARY},
                  PREFIX);
    buffer_print(header, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
    for (size_t axis = 0; axis < shape->count; axis++)
        buffer_print(header, "%zu, ", shape->values[axis]);
    buffer_print(header, "%-*s\n", (int)(PREFIX + DICTIONARY - 1 - header->size), ")}");
    Bytes *all = NEW(scratch, Bytes, count + 1);
    all[0] = buffer_bytes(header);
    memcpy(all + 1, parts, count * sizeof *parts);
    return buffer_check(header, err) && job_files_add_parts(files, name, all, count + 1, err);
}

bool job_rows_find(Transaction *tx, int64_t job, Arena *arena, StreamRow *rows, Error *err) {
    JobFileRow *file;
    TRY(job_file_find(tx, job, ROWS_FILE, arena, &file, err));
    *rows = (StreamRow){.length = file->length, .columns = file->columns, .blob = file->blob};
    return true;
}

static bool find_job(Call *call, Transaction *tx, int64_t *id, Error *err) {
    SCRATCH(scratch);
    return target_id(call, "job", id, err) && job_find(tx, *id, scratch, &(JobRow *){0}, err);
}

typedef struct {
    size_t format;
} RowsQuery;
static const Param rows_query[] = {FORMAT_PARAM(RowsQuery), {0}};

/* Reads many of the reply's blocks at a time. */
typedef struct {
    Db *db;
    StreamRow stream;
    Arena window_arena;
    Table window;
    size_t first;
} RowsReader;

static bool fill_rows(void *state, size_t first, size_t count, double *out, Error *err) {
    enum { WINDOW_ROWS = 256 * TABLE_BLOCK };
    RowsReader *reader = state;
    if (first == reader->first + reader->window.rows) {
        SCRATCH(scratch);
        arena_release(&reader->window_arena);
        reader->first = first;
        TRY(stream_slice(BEGIN(reader->db, DB_READ, scratch), &reader->stream, first,
                         min_size(WINDOW_ROWS, (size_t)reader->stream.length - first),
                         &reader->window_arena, &reader->window, err));
    }
    for (size_t c = 0; c < reader->window.columns; c++)
        memcpy(out + c * TABLE_BLOCK, reader->window.values[c] + first - reader->first,
               count * sizeof *out);
    return true;
}

static void close_reader(void *reader) {
    arena_release(&((RowsReader *)reader)->window_arena);
}

static bool open_rows(Call *call, RowsReader *reader, int64_t *id, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(call->service->db, DB_READ, scratch);
    reader->db = call->service->db;
    return find_job(call, tx, id, err) &&
           job_rows_find(tx, *id, call->arena, &reader->stream, err) &&
           arena_defer(call->arena, close_reader, reader, err);
}

static bool get_rows(Call *call, Error *err) {
    RowsReader *reader = NEW(call->arena, RowsReader, 1);
    int64_t id;
    Table shape;
    TRY(open_rows(call, reader, &id, err) &&
        stream_shape(&reader->stream, call->arena, &shape, err));
    return reply_table(call, ((const RowsQuery *)call->query)->format,
                       &(TableSource){{shape.columns, shape.names}, shape.rows, fill_rows, reader},
                       KEEP(call->arena, json_pack("{s:I}", "job", (json_int_t)id)), err);
}

typedef struct {
    Service *service;
    BlobCursor cursor;
    size_t left;
} Download;

static bool produce_chunk(void *state, Buffer *out, bool *done, Error *err) {
    SCRATCH(scratch);
    Download *download = state;
    const size_t before = out->size;
    TRY(blob_next_chunk(READ_IN_TURN(download->service, scratch), &download->cursor, out, err));
    download->left -= out->size - before;
    *done = !download->left;
    return true;
}

static bool get_configurations(Call *call, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(call->service->db, DB_READ, scratch);
    int64_t id;
    JobFileRow *file;
    TRY(find_job(call, tx, &id, err) &&
        job_file_find(tx, id, CONFIGURATIONS_FILE, scratch, &file, err));
    Download *download = NEW(call->arena, Download, 1);
    *download = (Download){call->service, {file->blob}, (size_t)file->length};
    call->response = (Response){200, "application/octet-stream", .produce = produce_chunk,
                                .state = download, .produced_size = download->left};
    return true;
}

static bool delete_files(Call *call, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    int64_t id;
    return find_job(call, tx, &id, err) && job_file_delete(tx, id, NULL, err) &&
           db_commit(tx, err) && db_shrink(call->service->db, err);
}

const Route job_file_routes[] = {
    {"GET", "/v1/jobs/{id}/rows", get_rows,
     "Every measurement of a `sample`, or every walker of an `anneal`.",
     SHAPE(rows_query, RowsQuery), .heavy = true},
    {"GET", "/v1/jobs/{id}/configurations", get_configurations,
     "The fields that a job kept, as a NumPy array."},
    {"DELETE", "/v1/jobs/{id}/files", delete_files,
     "Delete a job's rows, configurations and state. Its result and its dataset stay.",
     .status = 204},
    {0},
};
