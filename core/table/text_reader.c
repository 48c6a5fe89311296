/* Plain tables of numbers. The header is the last line above the data, commented or not, that has
 * one name per column; other lines there are titles. */
#include <string.h>

#include "core/base/numeric.h"
#include "core/table/reader.h"
#include "core/table/records.h"

enum { MOST_TITLE_LINES = 50 };

typedef struct {
    Records records;
    Names columns;
    bool has_header;
    size_t skipped; /* leading fields: a data frame's unnamed index */
    Buffer **values;
    size_t rows;
    size_t fraction; /* characters after the last field's point, if all rows agree; else 0 */
} Parse;

static size_t count_numbers(Records *records) {
    Records trial = *records;
    size_t numbers = 0;
    double value;
    for (size_t i = 0; i < records->count; i++)
        numbers += records_number(&trial, records->fields[i], &value);
    return numbers;
}

/* A damaged first row must be reported, not passed over as a title. */
static bool starts_data(Records *records) {
    return !records->comment && 2 * count_numbers(records) >= records->count;
}

static bool skip_to_data(Records *records, Error *err) {
    for (size_t titles = 0; titles < MOST_TITLE_LINES; titles += !records->comment) {
        TRY(records_next(records, err));
        if (!records->count)
            return FAIL(ERROR_INVALID, "the file has no rows of numbers");
        if (starts_data(records))
            return true;
    }
    return FAIL(ERROR_INVALID, "line %zu: no table of numbers has begun", records->line);
}

static bool copy_names(const Records *records, Arena *arena, Names *names, Error *err) {
    *names = (Names){records->count, NEW(arena, const char *, records->count)};
    for (size_t i = 0; i < records->count; i++)
        names->values[i] = PRINT(arena, "%s", records->fields[i]);
    return true;
}

/* An uncommented line wins over comments, even if its length is wrong: that is then reported. Among
 * comments, one with a standard name wins over prose of the same length. */
static int header_rank(Records *above, size_t width) {
    if (count_numbers(above) || (above->comment && above->count != width))
        return 0;
    const Table line = {.columns = above->count, .names = (const char **)above->fields};
    const bool standard = table_find(&line, TRAJECTORY) < line.columns ||
                          table_find(&line, "plaq") < line.columns ||
                          table_find(&line, "pbp") < line.columns;
    return 1 + !above->comment + 2 * standard;
}

static bool find_header(Parse *parse, Bytes content, Arena *arena, Error *err) {
    SCRATCH(scratch);
    Records above;
    TRY(records_open(&above, content, scratch, err));
    int best = 1;
    for (;;) {
        TRY(records_next(&above, err));
        if (above.line >= parse->records.line)
            break;
        const int rank = header_rank(&above, parse->records.count);
        if (rank >= best) {
            best = rank;
            TRY(copy_names(&above, arena, &parse->columns, err));
        }
    }
    parse->has_header = true;
    if (!parse->columns.count)
        return FAIL(ERROR_INVALID,
                    "line %zu: no header names these %zu columns; add one, or give columns=a,b,c",
                    parse->records.line, parse->records.count);
    parse->skipped = !parse->columns.values[0][0];
    return true;
}

static size_t fraction_length(const char *field) {
    return strlen(field + strcspn(field, ".,"));
}

/* A killed job leaves a last line that stops early, perhaps inside a number that still parses. */
static bool is_cut_short(Parse *parse) {
    Records *records = &parse->records;
    if (records->terminated || !parse->rows)
        return false;
    const char *last = records->fields[records->count - 1];
    double value;
    return records->count < parse->columns.count || !records_number(records, last, &value) ||
           (parse->rows >= 100 && fraction_length(last) < parse->fraction);
}

static bool repeats_header(const Parse *parse) {
    for (size_t c = 0; c < parse->columns.count; c++)
        if (strcmp(parse->records.fields[c], parse->columns.values[c]) != 0)
            return false;
    return true;
}

static bool read_row(Parse *parse, Error *err) {
    Records *records = &parse->records;
    if (records->count != parse->columns.count)
        return FAIL(ERROR_INVALID, "line %zu has %zu values, but %s %zu columns", records->line,
                    records->count, parse->has_header ? "the header names" : "columns= names",
                    parse->columns.count);
    if (repeats_header(parse))
        return true;
    if (++parse->rows > MAX_TABLE_ROWS)
        return FAIL(ERROR_TOO_LARGE, "the file has more than %d rows", MAX_TABLE_ROWS);
    for (size_t c = parse->skipped; c < records->count; c++) {
        double value;
        if (!records_number(records, records->fields[c], &value) || !isfinite(value))
            return FAIL(ERROR_INVALID, "line %zu, column %.64s: '%.40s' is not a finite number",
                        records->line, parse->columns.values[c], records->fields[c]);
        buffer_append(parse->values[c], &value, sizeof value);
    }
    const size_t fraction = fraction_length(records->fields[records->count - 1]);
    parse->fraction = parse->rows == 1 || fraction == parse->fraction ? fraction : 0;
    return records_check_marks(records, err);
}

static bool read_rows(Parse *parse, Reading *reading, Error *err) {
    Records *records = &parse->records;
    while (records->count) {
        if (!records->comment && is_cut_short(parse)) {
            notes_add(reading->notes, "line %zu is cut short, and was dropped", records->line);
            reading->rows_dropped++;
        } else if (!records->comment) {
            TRY(read_row(parse, err));
        }
        TRY(records_next(records, err));
    }
    return true;
}

static bool read_text(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err) {
    SCRATCH(scratch);
    Parse parse = {.columns = columns};
    TRY(records_open(&parse.records, content, scratch, err));
    TRY(skip_to_data(&parse.records, err));
    if (!columns.count)
        TRY(find_header(&parse, content, arena, err));
    if (parse.columns.count > MAX_COLUMNS)
        return FAIL(ERROR_TOO_LARGE, "the file has more than %d columns", MAX_COLUMNS);
    parse.values = NEW(scratch, Buffer *, parse.columns.count);
    for (size_t c = 0; c < parse.columns.count; c++)
        parse.values[c] = CHECKED(buffer_new(arena, err));
    TRY(read_rows(&parse, reading, err));

    Table *table = &reading->table;
    *table = (Table){parse.columns.count - parse.skipped, parse.rows};
    table->names = NEW(arena, const char *, table->columns);
    table->values = NEW(arena, double *, table->columns);
    for (size_t c = 0; c < table->columns; c++) {
        TRY(buffer_check(parse.values[parse.skipped + c], err));
        table->names[c] = parse.columns.values[parse.skipped + c];
        table->values[c] = (double *)parse.values[parse.skipped + c]->data;
    }
    return true;
}

static bool recognises_anything(Bytes content) {
    return true;
}

const Reader text_reader = {recognises_anything, read_text};
