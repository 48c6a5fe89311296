#include "core/table/npy.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"
#include "core/table/reader.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, LONGEST_HEADER = 1024, WRITTEN_HEADER = 128 };

bool npy_recognises(Bytes content) {
    return content.size >= MAGIC_SIZE + 6 && memcmp(content.data, MAGIC, MAGIC_SIZE) == 0;
}

static const char *value_of(const char *header, const char *quoted_key) {
    const char *key = strstr(header, quoted_key);
    return key ? key + strlen(quoted_key) + strspn(key + strlen(quoted_key), ": ") : "";
}

static bool parse_shape(const char *text, NpyArray *array, Error *err) {
    size_t extent[2] = {0, 1}, dimensions = 0;
    for (text += *text == '('; dimensions < 2 && *text >= '0' && *text <= '9'; dimensions++) {
        char *end;
        extent[dimensions] = strtoull(text, &end, 10);
        text = end + strspn(end, ", ");
    }
    if (!dimensions || *text != ')' || !extent[1])
        return FAIL(ERROR_INVALID,
                    "the NumPy array must have the shape (rows, columns) or (rows,)");
    array->rows = extent[0];
    array->columns = extent[1];
    return true;
}

bool npy_parse(Bytes content, NpyArray *array, Error *err) {
    static const char *const types[] = {"'<f8'", "'<f4'", "'<i8'", "'<i4'"};
    const size_t length_size = content.data[MAGIC_SIZE] == 1 ? 2 : 4,
                 start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    memcpy(&length, content.data + MAGIC_SIZE + 2, length_size);
    if (length >= LONGEST_HEADER || length > content.size - start)
        return FAIL(ERROR_MALFORMED, "the NumPy header is damaged");
    char header[LONGEST_HEADER] = {0};
    memcpy(header, content.data + start, length);

    size_t type = 0;
    while (type < COUNT_OF(types) && strncmp(value_of(header, "'descr'"), types[type], 5) != 0)
        type++;
    if (type == COUNT_OF(types))
        return FAIL(ERROR_INVALID,
                    "the NumPy array must hold little-endian float64, float32, int64 or int32");
    *array = (NpyArray){.data = content.data + start + length, .type = type};
    TRY(parse_shape(value_of(header, "'shape'"), array, err));
    const size_t size = type == NPY_F8 || type == NPY_I8 ? 8 : 4,
                 held = content.size - start - length;
    size_t values;
    if (__builtin_mul_overflow(array->rows, array->columns, &values) || held % size ||
        values != held / size)
        return FAIL(ERROR_MALFORMED, "the NumPy array's size does not match its shape");
    const bool by_column = *value_of(header, "'fortran_order'") == 'T';
    array->row_step = size * (by_column ? 1 : array->columns);
    array->column_step = size * (by_column ? array->rows : 1);
    return true;
}

static double value_at(const NpyArray *array, const char *at) {
    union {
        double f8;
        float f4;
        int64_t i8;
        int32_t i4;
    } value;
    if (array->type == NPY_F8 || array->type == NPY_I8) {
        memcpy(&value, at, 8);
        return array->type == NPY_F8 ? value.f8 : (double)value.i8;
    }
    memcpy(&value, at, 4);
    return array->type == NPY_F4 ? (double)value.f4 : (double)value.i4;
}

bool npy_column(const NpyArray *array, size_t column, size_t first, size_t count, double *out,
                Error *err) {
    for (size_t i = 0; i < count; i++) {
        out[i] = value_at(array, array->data + (first + i) * array->row_step +
                                     column * array->column_step);
        if (!isfinite(out[i]))
            return FAIL(ERROR_INVALID, "row %zu, column %zu: %g is not a finite number",
                        first + i + 1, column + 1, out[i]);
    }
    return true;
}

void npy_write_header(Buffer *out, size_t rows, size_t columns) {
    enum { PREFIX = MAGIC_SIZE + 4, LENGTH = WRITTEN_HEADER - PREFIX };
    char second[24] = "", dictionary[LENGTH];
    if (columns)
        snprintf(second, sizeof second, " %zu", columns);
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '<f8', 'fortran_order': False, 'shape': (%zu,%s), }", rows, second);
    buffer_append(out, MAGIC, MAGIC_SIZE);
    buffer_append(out, (char[]){1, 0, LENGTH, 0}, 4);
    buffer_print(out, "%-*s\n", LENGTH - 1, dictionary);
}

static bool read_npy(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err) {
    NpyArray array;
    TRY(npy_parse(content, &array, err));
    if (!array.rows || array.rows > MAX_TABLE_ROWS)
        return FAIL(ERROR_INVALID, "the NumPy array must have 1 to %d rows", MAX_TABLE_ROWS);
    if (array.columns != columns.count)
        return FAIL(ERROR_INVALID, "the NumPy array has %zu columns; name each with columns=a,b,c",
                    array.columns);
    Table *table = &reading->table;
    *table = (Table){.rows = array.rows};
    table->names = NEW(arena, const char *, columns.count);
    table->values = NEW(arena, double *, columns.count);
    for (size_t c = 0; c < columns.count; c++) {
        if (is_skipped_column(columns.values[c]))
            continue;
        table->names[table->columns] = columns.values[c];
        table->values[table->columns] = NEW(arena, double, array.rows);
        TRY(npy_column(&array, c, 0, array.rows, table->values[table->columns++], err));
    }
    return true;
}

const Reader npy_reader = {npy_recognises, read_npy};
