/* Plain tables of numbers. */
#include <string.h>

#include "core/base/numeric.h"
#include "core/table/header.h"
#include "core/table/last_number.h"
#include "core/table/reader.h"

typedef struct {
    Records records;
    Names columns;
    bool named_by_header;
    Names headed;              /* what a header among the rows must repeat */
    size_t contradicting_line; /* of one that does not; else 0 */
    Buffer **values;           /* NULL for a skipped column */
    size_t first, last;        /* of the columns that are read */
    size_t rows;
    NumberStyle style; /* of the last of them */
} Parse;

/* A data frame's index is a first column without a name. */
static bool prepare_columns(Parse *parse, Arena *arena, Error *err) {
    const Names columns = parse->columns;
    if (columns.count > MAX_COLUMNS)
        return FAIL(ERROR_TOO_LARGE, "the file has more than %d columns", MAX_COLUMNS);
    parse->values = NEW(arena, Buffer *, columns.count);
    parse->first = columns.count;
    for (size_t c = 0; c < columns.count; c++) {
        if (is_skipped_column(columns.values[c]) || (c == 0 && !*columns.values[c]))
            continue;
        parse->values[c] = CHECKED(buffer_new(arena, err));
        parse->first = min_size(parse->first, c);
        parse->last = c;
    }
    return true;
}

/* Skipped columns at the end may be empty, unless that could hide a missing value. */
static size_t fewest_fields(const Parse *parse) {
    return parse->records.delimiter == ' ' ? parse->columns.count : parse->last + 1;
}

static bool is_text_line(const Records *records) {
    if (field_resembles_value(records->fields[0]))
        return false;
    size_t numbers = 0;
    for (size_t i = 0; i < records->count; i++)
        numbers += field_is_number(records->fields[i]);
    return 2 * numbers <= records->count;
}

/* A killed job leaves a last line that stops early, perhaps inside a number that still parses. */
static Ending judge_ending(const Parse *parse) {
    const Records *records = &parse->records;
    if (records->terminated || is_text_line(records))
        return ENDING_WHOLE;
    if (records->count < fewest_fields(parse))
        return parse->rows ? ENDING_CUT : ENDING_WHOLE;
    if (records->count != parse->last + 1 || !records_ends_in_field(records))
        return ENDING_WHOLE;
    const Ending ending = style_judge(&parse->style, records->fields[parse->last]);
    return ending == ENDING_CUT && !parse->rows ? ENDING_DOUBTFUL : ending;
}

static bool refuse_text_line(const Records *records, Error *err) {
    return FAIL(ERROR_INVALID,
                "line %zu, '%.*s', is text and not a row of numbers; if it is a title or a footer, "
                "delete it or put # before it",
                records->line, (int)min_size(records->raw.size, 60), records->raw.data);
}

static bool refuse_width(const Parse *parse, Error *err) {
    const Records *records = &parse->records;
    if (is_text_line(records))
        return refuse_text_line(records, err);
    return FAIL(ERROR_INVALID, "line %zu has %zu values, but %s %zu columns", records->line,
                records->count, parse->named_by_header ? "the header names" : "columns= names",
                parse->columns.count);
}

static bool refuse_field(const Parse *parse, size_t column, Error *err) {
    const Records *records = &parse->records;
    const char *field = records->fields[column], *advice = "";
    if (!field_resembles_value(field) && !parse->rows)
        advice = column ? "; to skip a column, name it " SKIPPED_COLUMN " in columns="
                        : "; put # before a title, or to skip a column, name it " SKIPPED_COLUMN
                          " in columns=";
    else if (!field_resembles_value(field) && column == parse->first)
        return refuse_text_line(records, err);
    return FAIL(ERROR_INVALID, "line %zu, column %.64s: '%.40s' is not a finite number%s",
                records->line, parse->columns.values[column], field, advice);
}

static bool read_row(Parse *parse, Error *err) {
    Records *records = &parse->records;
    if (records->count < fewest_fields(parse) || records->count > parse->columns.count)
        return refuse_width(parse, err);
    if (parse->rows == MAX_TABLE_ROWS)
        return FAIL(ERROR_TOO_LARGE, "the file has more than %d rows", MAX_TABLE_ROWS);
    for (size_t c = parse->first; c <= parse->last; c++) {
        double value;
        if (!parse->values[c])
            continue;
        if (!records_number(records, records->fields[c], &value) || !isfinite(value))
            return refuse_field(parse, c, err);
        buffer_append(parse->values[c], &value, sizeof value);
    }
    parse->rows++;
    style_learn(&parse->style, records->fields[parse->last]);
    return records_check_marks(records, err);
}

static bool read_line(Parse *parse, Reading *reading, Error *err) {
    const Records *records = &parse->records;
    if (header_is_repeated(parse->headed, records)) {
        parse->contradicting_line = 0;
        return true;
    }
    if (header_is_contradicted(parse->headed, records)) {
        parse->contradicting_line = records->line;
        return true;
    }
    if (records->comment)
        return true;
    if (parse->contradicting_line)
        return FAIL(ERROR_INVALID,
                    "line %zu is a header of other columns, or another order, than %s; give each "
                    "part its own file",
                    parse->contradicting_line,
                    join_names(parse->headed.values, parse->headed.count).text);
    const Ending ending = judge_ending(parse);
    if (ending == ENDING_CUT) {
        notes_add(reading->notes,
                  "line %zu seems cut short, and was dropped; if it is whole, end it with a line "
                  "break",
                  records->line);
        reading->rows_dropped++;
        return true;
    }
    if (ending == ENDING_DOUBTFUL)
        notes_add(reading->notes,
                  "line %zu has no line break, so its last number, %.40s, may be cut short; it was "
                  "kept",
                  records->line, records->fields[parse->last]);
    return read_row(parse, err);
}

static bool make_table(const Parse *parse, Arena *arena, Table *table, Error *err) {
    if (!parse->rows)
        return FAIL(ERROR_INVALID, "the file has no rows of numbers");
    *table = (Table){.rows = parse->rows};
    table->names = NEW(arena, const char *, parse->columns.count);
    table->values = NEW(arena, double *, parse->columns.count);
    for (size_t c = parse->first; c <= parse->last; c++) {
        if (!parse->values[c])
            continue;
        TRY(buffer_check(parse->values[c], err));
        table->names[table->columns] = parse->columns.values[c];
        table->values[table->columns++] = (double *)parse->values[c]->data;
    }
    return true;
}

static bool read_text(Bytes content, Names columns, Arena *arena, Reading *reading, Error *err) {
    SCRATCH(scratch);
    Parse parse = {.named_by_header = !columns.count};
    Header header;
    TRY(records_open(&parse.records, content, scratch, err) &&
        header_find(&parse.records, columns, arena, &header, reading->notes, err));
    parse.columns = columns.count ? columns : header.names;
    parse.headed = header.line ? header.names : columns;
    TRY(prepare_columns(&parse, arena, err));
    while (parse.records.count)
        TRY(read_line(&parse, reading, err) && records_next(&parse.records, err));
    return make_table(&parse, arena, &reading->table, err);
}

const Reader text_reader = {.read = read_text};
