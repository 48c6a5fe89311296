#include "api/table_reply.h"

#include <stb_sprintf.h>

#include "core/table/npy.h"

const char *const format_names[] = {"json", "csv", "npy", NULL};

enum { PIECE_SIZE = 1 << 17, LONGEST_CELL = 32 };
enum { LONGEST_WARNINGS = 3000 }; /* a proxy may allow 4 kB for all headers */

typedef struct {
    Service *service;
    TableSource source;
    Format format;
    size_t done;
    double *block;
    Buffer *first_piece;
} Writer;

static bool fill_from_columns(void *state, size_t first, size_t count, double *out, Error *err) {
    for (const double *const *column = state; *column; column++, out += TABLE_BLOCK)
        memcpy(out, *column + first, count * sizeof *out);
    return true;
}

bool table_from_columns(Names names, const double *const *columns, size_t rows, Arena *arena,
                        TableSource *source, Error *err) {
    const double **listed = NEW(arena, const double *, names.count + 1);
    memcpy(listed, columns, names.count * sizeof *listed);
    *source = (TableSource){names, rows, fill_from_columns, listed};
    return true;
}

static char *write_binary(const Writer *writer, size_t count, char *to) {
    const size_t columns = writer->source.columns.count;
    const double *column = writer->block;
    for (size_t c = 0; c < columns; c++, column += TABLE_BLOCK)
        for (size_t row = 0; row < count; row++)
            memcpy(to + (row * columns + c) * sizeof *column, column + row, sizeof *column);
    return to + count * columns * sizeof *column;
}

static char *write_text(const Writer *writer, size_t count, char *to) {
    const bool json = writer->format == FORMAT_JSON, nested = json && !writer->source.flat;
    for (size_t row = 0; row < count; row++) {
        if (json && writer->done + row > 0)
            *to++ = ',';
        if (nested)
            *to++ = '[';
        for (size_t c = 0; c < writer->source.columns.count; c++) {
            const double value = writer->block[c * TABLE_BLOCK + row];
            if (c)
                *to++ = ',';
            to += isfinite(value) ? stbsp_sprintf(to, "%.15g", value)
                  : json          ? stbsp_sprintf(to, "null")
                                  : 0;
        }
        if (nested || !json)
            *to++ = json ? ']' : '\n';
    }
    return to;
}

static bool write_piece(Writer *writer, Buffer *out, Error *err) {
    const TableSource *source = &writer->source;
    while (writer->done < source->rows && out->size < PIECE_SIZE) {
        const size_t count = min_size(TABLE_BLOCK, source->rows - writer->done);
        char *room = buffer_room(out, count * source->columns.count * LONGEST_CELL);
        TRY(buffer_check(out, err) &&
            source->fill(source->state, writer->done, count, writer->block, err));
        out->size += (size_t)((writer->format == FORMAT_NPY ? write_binary
                                                            : write_text)(writer, count, room) -
                              room);
        writer->done += count;
    }
    if (writer->done == source->rows && writer->format == FORMAT_JSON)
        buffer_print(out, "]}\n");
    return buffer_check(out, err);
}

static bool produce(void *state, Buffer *out, bool *done, Error *err) {
    SCRATCH(scratch);
    Writer *writer = state;
    if (writer->first_piece->size) {
        buffer_append(out, writer->first_piece->data, writer->first_piece->size);
        writer->first_piece->size = 0;
        return buffer_check(out, err);
    }
    TRY(service_take_turn(writer->service, scratch, err) && write_piece(writer, out, err));
    *done = writer->done == writer->source.rows;
    return true;
}

static bool open_json(const TableSource *source, json_t *head, Buffer *out, Error *err) {
    SCRATCH(scratch);
    if (!source->flat)
        SET(head, "columns", json_strings(source->columns.values, source->columns.count));
    const char *text = CHECKED(json_text(head, false, scratch, err));
    buffer_print(out, "%.*s,\"%s\":[", (int)strlen(text) - 1, text,
                 source->flat ? source->columns.values[0] : "rows");
    return true;
}

/* A JSON list in ASCII, which has no line breaks. */
static bool warnings_to_header(Call *call, const json_t *warnings, Error *err) {
    Buffer *list = CHECKED(buffer_new(call->arena, err));
    buffer_print(list, "[");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        char text[LONGEST_WARNINGS];
        const size_t size = json_dumpb(json_array_get(warnings, i), text, sizeof text,
                                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        buffer_print(list, "%s", i ? "," : "");
        if (list->size + size > LONGEST_WARNINGS) {
            buffer_print(list, "\"%zu more warnings are in the JSON reply\"",
                         json_array_size(warnings) - i);
            break;
        }
        buffer_append(list, text, size);
    }
    buffer_print(list, "]");
    TRY(buffer_check(list, err));
    reply_header(call, "Latflow-Warnings", list->data);
    return true;
}

static bool head_to_headers(Call *call, json_t *head, Error *err) {
    static const Pair told[] = {{"version", "Latflow-Version"},
                                {"stale", "Latflow-Stale"},
                                {"extrapolated", "Latflow-Extrapolated"},
                                {"bridged", "Latflow-Bridged"},
                                {"includes_noise", "Latflow-Includes-Noise"},
                                {"seed", "Latflow-Seed"}};
    for (size_t i = 0; i < COUNT_OF(told); i++) {
        const json_t *value = json_object_get(head, told[i].key);
        if (value)
            reply_header(call, told[i].value,
                         json_is_string(value)
                             ? PRINT(call->arena, "%s", json_string_value(value))
                             : CHECKED(json_text(value, false, call->arena, err)));
    }
    const json_t *warnings = json_object_get(head, "warnings");
    return !warnings || warnings_to_header(call, warnings, err);
}

bool reply_table(Call *call, Format format, const TableSource *source, json_t *head, Error *err) {
    static const char *const types[] = {"application/json", "text/csv", "application/octet-stream"};
    Writer *writer = NEW(call->arena, Writer, 1);
    *writer = (Writer){call->service, *source, format,
                       .block = NEW(call->arena, double, source->columns.count *TABLE_BLOCK)};
    Buffer *out = writer->first_piece = CHECKED(buffer_new(call->arena, err));
    TRY(format == FORMAT_JSON ? open_json(source, head, out, err)
                              : head_to_headers(call, head, err));
    for (size_t c = 0; format == FORMAT_CSV && c < source->columns.count; c++)
        buffer_print(out, "%s%c", source->columns.values[c],
                     c + 1 < source->columns.count ? ',' : '\n');
    if (format == FORMAT_NPY)
        npy_write_header(out, source->rows, source->flat ? 0 : source->columns.count);
    call->response.produced_size =
        format == FORMAT_NPY ? out->size + source->rows * source->columns.count * sizeof(double)
                             : 0;
    /* A failure in the first piece can still be told properly. */
    TRY(write_piece(writer, out, err));
    call->response.content_type = types[format];
    call->response.body = buffer_bytes(out);
    call->response.produce = writer->done < source->rows ? produce : NULL;
    call->response.state = writer;
    return true;
}
