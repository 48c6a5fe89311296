/* Property tests: however numbers and tables are written, they are read as strtod reads them. */
#include <stdio.h>
#include <stdlib.h>

#include "core/table/number.h"
#include "core/table/reader.h"
#include "tests/unit/testing.h"

static bool chance(Random *random, size_t one_in) {
    return random_below(random, one_in) == 0;
}

static double any_value(Random *random) {
    const double size = (double)random_below(random, 1 << 30) / (1 << 30) +
                        (double)random_below(random, 1 << 30) / 0x1p60;
    return (chance(random, 2) ? size : -size) * pow(10, (double)random_below(random, 40) - 25);
}

static void expect_as_strtod(const char *text) {
    double value;
    const char *end = number_read(text, &value);
    if (!end || *end || value != strtod(text, NULL))
        cr_assert_fail("%s was read as %.17g", text, value);
}

CASE(number, rounds_as_strtod_does) {
    Random random = test_random(0);
    for (int trial = 0; trial < 200000; trial++) {
        char text[64 + SOURCE_PADDING] = {0};
        const int digits = (int)random_below(&random, 22);
        snprintf(text, 64, trial % 2 ? "%.*e" : "%.*f", digits, any_value(&random));
        expect_as_strtod(text);
    }
    return true;
}

/* An odd number of 54 bits lies halfway between two doubles, and so does its half or quarter. */
CASE(number, rounds_ties_and_their_neighbours_as_strtod_does) {
    Random random = test_random(1);
    for (int trial = 0; trial < 30000; trial++) {
        char text[64 + SOURCE_PADDING] = {0};
        const unsigned long long odd =
            1ULL << 53 | random_below(&random, 1 << 26) << 27 | random_below(&random, 1 << 27) | 1;
        snprintf(text, 64, "%llue-2", odd * (25U << random_below(&random, 3)) + trial % 3 - 1);
        expect_as_strtod(text);
    }
    return true;
}

typedef struct {
    const char *delimiter, *ending;
    bool byte_order_mark, comma, quoted, capitals, title, blank_lines, fortran, index, commented;
} Spelling;

static Spelling any_spelling(Random *random) {
    static const char *const delimiters[] = {" ", "  \t", "\t", ",", ", ", ";"},
                             *const endings[] = {"\n", "\r\n", "\r", " \n"};
    Spelling spelling = {delimiters[random_below(random, COUNT_OF(delimiters))],
                         endings[random_below(random, COUNT_OF(endings))]};
    bool *flags[] = {&spelling.byte_order_mark, &spelling.comma, &spelling.quoted,
                     &spelling.capitals,        &spelling.title, &spelling.blank_lines,
                     &spelling.fortran,         &spelling.index, &spelling.commented};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *flags[i] = chance(random, 3);
    spelling.comma &= *spelling.delimiter == ';' || *spelling.delimiter == '\t';
    spelling.index &= *spelling.delimiter == ',' || *spelling.delimiter == ';';
    spelling.commented &= !spelling.index;
    return spelling;
}

static void write_header(const Spelling *spelling, Buffer *text) {
    const char *quote = spelling->quoted ? "\"" : "";
    buffer_print(text, "%s", spelling->byte_order_mark ? "\xEF\xBB\xBF" : "");
    if (spelling->title)
        buffer_print(text, "Run of 3 March%s%s", spelling->ending, spelling->ending);
    buffer_print(text, "%s", spelling->commented ? "# " : "");
    for (size_t c = 0; c < 3; c++)
        buffer_print(text, "%s%s%s%s", c || spelling->index ? spelling->delimiter : "", quote,
                     (const char *[]){"traj", "plaq", "pbp", "TRAJ", "Plaq",
                                      "PBP"}[c + 3 * (size_t)spelling->capitals],
                     quote);
    buffer_print(text, "%s", spelling->ending);
}

/* Returns what the text means. */
static double write_value(const Spelling *spelling, double value, int digits, Buffer *text) {
    char number[64];
    snprintf(number, sizeof number, spelling->fortran ? "%.*E" : "%.*g", digits, value);
    value = strtod(number, NULL);
    for (char *c = number; *c; c++)
        *c = (char)(*c == '.' && spelling->comma ? ',' : *c == 'E' ? 'D' : *c);
    buffer_print(text, "%s%s", spelling->delimiter, number);
    return value;
}

static bool survives(Random *random, size_t rows, Error *err) {
    SCRATCH(scratch);
    const Spelling spelling = any_spelling(random);
    const int digits = 1 + (int)random_below(random, 20);
    Buffer *text = CHECKED(buffer_new(scratch, err));
    double *meant = NEW(scratch, double, 2 * rows);
    write_header(&spelling, text);
    for (size_t row = 0; row < rows; row++) {
        if (spelling.index)
            buffer_print(text, "%zu%s", row, spelling.delimiter);
        buffer_print(text, "%zu", 10 * row);
        for (size_t c = 0; c < 2; c++)
            meant[c * rows + row] = write_value(&spelling, any_value(random), digits, text);
        buffer_print(text, "%s%s", spelling.ending,
                     spelling.blank_lines && chance(random, 5) ? spelling.ending : "");
    }
    Source *source;
    Reading reading = {scratch};
    const Table *table = &reading.table;
    TRY(source_of((Content){buffer_bytes(text)}, scratch, &source, err) &&
        (read_measurements(source, &reading, err) || FAIL_IN("%.200s", text->data)));
    bool same = table->rows == rows && table->columns == 3 && table_find(table, "pbp") == 2;
    for (size_t row = 0; same && row < rows; row++)
        same = table->values[0][row] == 10.0 * (double)row && table->values[1][row] == meant[row] &&
               table->values[2][row] == meant[rows + row];
    return same || FAIL(ERROR_INVALID, "misread: %.300s", text->data);
}

/* The long ones span several windows. */
CASE(spelling, a_table_survives_every_one) {
    Random random = test_random(2);
    for (size_t trial = 0; trial < 1500; trial++)
        TRY(survives(&random, trial % 100 ? 1 + random_below(&random, 30) : 25000, err));
    return true;
}

CASE(spelling, a_fault_far_down_is_reported_with_its_line) {
    static const char *const faults[] = {"7 nan",   "7 0.5 1", "7",    "7 0.5x",
                                         "7 1e999", "7 0,5",   "7-0.5"};
    for (size_t f = 0; f < COUNT_OF(faults); f++) {
        Buffer *text = CHECKED(buffer_new(arena, err));
        Source *source;
        buffer_print(text, "a b\r\n");
        for (size_t line = 2; line < 90000; line++)
            buffer_print(text, "%s\r\n", line == 70000 ? faults[f] : "1 0.25");
        TRY(source_of((Content){buffer_bytes(text)}, arena, &source, err));
        expect_refusal(read_measurements(source, &(Reading){arena}, err), err, "line 70000");
    }
    return true;
}
