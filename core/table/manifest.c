#include "core/table/manifest.h"

#include <string.h>
#include <strings.h>

#include "core/base/numeric.h"
#include "core/table/archive.h"
#include "core/table/records.h"
#include "core/table/table.h"

enum { MOST_COLUMNS = 64 };

typedef struct {
    size_t line;
    const char **cells;
} Row;

typedef struct {
    Records records;
    Table header;
    Row *rows;
    size_t count;
} Sheet;

static const char *const KNOWN_COLUMNS[] = {"beta", "am", "ns", "nt", "nf", "mu_i", "kappa"};

static bool copy_cells(const Records *records, size_t width, Arena *arena, const char ***cells,
                       Error *err) {
    *cells = NEW(arena, const char *, width);
    for (size_t c = 0; c < width; c++)
        (*cells)[c] = c < records->count ? PRINT(arena, "%s", records->fields[c]) : "";
    return true;
}

static bool read_sheet(Sheet *sheet, Bytes text, Arena *arena, Error *err) {
    Records *records = &sheet->records;
    TRY(records_open(records, text, arena, err));
    Table *header = &sheet->header;
    do {
        TRY(records_next(records, err));
        if (!records->count)
            return FAIL(ERROR_INVALID, "no header line has a column named 'file'");
        *header = (Table){.columns = records->count, .names = (const char **)records->fields};
    } while (table_find(header, "file") == header->columns ||
             (records->comment && records->delimiter != ' ' && header->columns < 2));
    if (header->columns > MOST_COLUMNS)
        return FAIL(ERROR_TOO_LARGE, "there are more than %d columns", MOST_COLUMNS);
    TRY(copy_cells(records, header->columns, arena, &header->names, err));

    Buffer *rows = CHECKED(buffer_new(arena, err));
    for (;;) {
        TRY(records_next(records, err));
        if (!records->count)
            break;
        if (records->comment)
            continue;
        if (records->count > header->columns)
            return FAIL(ERROR_INVALID, "line %zu has %zu values, but the header names %zu columns",
                        records->line, records->count, header->columns);
        if (++sheet->count > MAX_ARCHIVE_ENTRIES)
            return FAIL(ERROR_TOO_LARGE, "it lists more than %d files", MAX_ARCHIVE_ENTRIES);
        Row row = {records->line};
        TRY(copy_cells(records, header->columns, arena, &row.cells, err));
        buffer_append(rows, &row, sizeof row);
    }
    sheet->rows = (Row *)rows->data;
    return sheet->count ? buffer_check(rows, err) : FAIL(ERROR_INVALID, "it lists no files");
}

static bool read_number(Sheet *sheet, const Row *row, size_t column, double *value, Error *err) {
    if (!records_number(&sheet->records, row->cells[column], value) || !isfinite(*value))
        return FAIL(ERROR_INVALID, "line %zu, column %.64s: '%.40s' is not a finite number",
                    row->line, sheet->header.names[column], row->cells[column]);
    sheet->records.line = row->line;
    return records_check_marks(&sheet->records, err);
}

/* The parameter that a column holds, or NULL for notes. A column that is mostly numbers is a
 * parameter, so that a mistyped value is reported rather than merging ensembles. */
static const char *parameter_of(const Sheet *sheet, size_t column) {
    const char *name = sheet->header.names[column];
    for (size_t i = 0; i < COUNT_OF(KNOWN_COLUMNS); i++)
        if (strcasecmp(name, KNOWN_COLUMNS[i]) == 0)
            return KNOWN_COLUMNS[i];
    Records trial = sheet->records;
    size_t numbers = 0;
    double value;
    for (size_t r = 0; r < sheet->count; r++)
        numbers += records_number(&trial, sheet->rows[r].cells[column], &value);
    return *name && 2 * numbers >= sheet->count ? name : NULL;
}

static bool read_column(Sheet *sheet, size_t column, Manifest *manifest, Error *err) {
    const char *name = sheet->header.names[column];
    if (*name && table_find(&sheet->header, name) < column)
        return FAIL(ERROR_INVALID, "two columns are named '%s'", name);
    const char *parameter = parameter_of(sheet, column);
    const bool is_file = strcasecmp(name, "file") == 0, is_stream = strcasecmp(name, "stream") == 0,
               is_discard = strcasecmp(name, "discard") == 0;
    const bool is_parameter = parameter && !is_file && !is_stream && !is_discard;
    for (size_t r = 0; r < sheet->count; r++) {
        const Row *row = &sheet->rows[r];
        const char *cell = row->cells[column];
        ManifestEntry *entry = &manifest->entries[r];
        if (is_file && !*cell)
            return FAIL(ERROR_INVALID, "line %zu names no file", row->line);
        if (is_file)
            entry->file = cell + (strncmp(cell, "./", 2) == 0 ? 2 : 0);
        if (is_stream && *cell)
            entry->stream = cell;
        if (is_discard && *cell) {
            TRY(read_number(sheet, row, column, &entry->discard, err));
            if (entry->discard != floor(clamp(entry->discard, 0, MAX_TABLE_ROWS)))
                return FAIL(ERROR_INVALID,
                            "line %zu: discard must be a whole number of rows, not '%s'", row->line,
                            cell);
        }
        if (is_parameter)
            TRY(read_number(sheet, row, column, &entry->parameters[manifest->parameters.count],
                            err));
    }
    if (is_parameter)
        manifest->parameters.values[manifest->parameters.count++] = parameter;
    return true;
}

static bool read_entries(Bytes text, Arena *arena, Manifest *manifest, Error *err) {
    Sheet sheet = {0};
    TRY(read_sheet(&sheet, text, arena, err));
    const size_t width = sheet.header.columns;
    *manifest = (Manifest){{0, NEW(arena, const char *, width)}, sheet.count};
    manifest->entries = NEW(arena, ManifestEntry, sheet.count);
    for (size_t r = 0; r < sheet.count; r++)
        manifest->entries[r] = (ManifestEntry){
            .discard = NAN, .parameters = NEW(arena, double, width), .line = sheet.rows[r].line};
    for (size_t c = 0; c < width; c++)
        TRY(read_column(&sheet, c, manifest, err));
    return true;
}

bool manifest_read(Bytes text, Arena *arena, Manifest *manifest, Error *err) {
    return read_entries(text, arena, manifest, err) || FAIL_IN(MANIFEST_NAME);
}
