#include "core/table/reader.h"

#include "core/table/manifest.h"
#include "tests/unit/testing.h"

static bool read_text(const char *text, Arena *arena, Reading *reading, Error *err) {
    Source *source;
    *reading = (Reading){arena};
    return source_of((Content){{text, strlen(text)}}, arena, &source, err) &&
           read_measurements(source, reading, err);
}

CASE(reader, tables_as_people_save_them_give_the_same_numbers) {
    static const char *const forms[] = {
        "# traj plaq\n1 0.5\n2 -0.25\n",
        "\xEF\xBB\xBFtraj,plaq\r\n1,0.5\r\n2,-0.25\r\n",
        "traj plaq\r1 0.5\r2 -0.25",
        "\"Trajectory\";\"PLAQ\"\n1;0,5\n;\n2;-0,25\n",
        "traj\tplaq\n1\t0,5\n2\t-0,25\n",
        "Run of 3 March, hot\n\n  traj   plaq\n  1.0D+00 0.5000d+00\n\n  2.0D+00 -0.2500+000\n",
        ",traj,plaq\n0,1,0.5\n1,2,-0.25\n",
        "# traj plaq\n# hot start\n1 .5\n# 1.5 0.7\ntraj plaq\n2 -2.5e-1\n3",
        "traj, plaq,\n\"1\", \"0.5\",\n2, -0.25,\n",
    };
    for (size_t f = 0; f < COUNT_OF(forms); f++) {
        Reading reading;
        TRY(read_text(forms[f], arena, &reading, err) || FAIL_IN("form %zu", f));
        const Table *t = &reading.table;
        cr_expect(t->rows == 2 && t->columns == 2 && !strcmp(t->names[0], "traj") &&
                      !strcmp(t->names[1], "plaq") && t->values[0][1] == 2 &&
                      t->values[1][0] == 0.5 && t->values[1][1] == -0.25,
                  "form %zu", f);
    }
    return true;
}

CASE(reader, refuses_what_is_ambiguous_and_names_the_line) {
    static const char *const cases[][2] = {
        {"", "no rows"},
        {"# traj plaq\n", "no rows"},
        {"1 0.5\n", "no header"},
        {"traj plaq\n1 0.5\n2 nan\n", "line 3, column plaq"},
        {"traj plaq\n1 0.5x\n2 0.4\n", "line 2, column plaq"},
        {"traj plaq\n1 0x10\n", "line 2"},
        {"traj plaq\n1 0.5\n2\n3 0.5\n", "line 3 has 1 values"},
        {"traj,plaq,pbp\n1,,0.5\n", "line 2, column plaq"},
        {"traj;plaq\n1.000;0,5\n", "group thousands"},
        {"traj plaq plaq\n1 2 3\n", "two columns"},
        {"traj =cmd\n1 2\n", "column 2"},
        {"traj plaq\n3 0.1\n2 0.2\n1 0.3\n", "would lose 2 of 3"},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        expect_refusal(read_text(cases[c][0], arena, &(Reading){0}, err), err, cases[c][1]);
    return true;
}

CASE(reader, drops_a_last_line_that_was_cut_inside_a_number) {
    Buffer *text = CHECKED(buffer_new(arena, err));
    buffer_print(text, "traj pbp\n");
    for (int i = 0; i < 200; i++)
        buffer_print(text, "%d 2.10e-01\n", i);
    buffer_print(text, "200 2.10e-0");
    Reading reading;
    TRY(read_text(text->data, arena, &reading, err));
    EXPECT(reading.table.rows == 200 && reading.dropped[DROPPED_CUT] == 1);
    return true;
}

CASE(reader, any_damaged_text_gives_finite_numbers_or_an_error) {
    const char clean[] = "# title\nfile,traj,plaq\n\"1\",1,0.5\n2,2,1e-3\n3,3,0.25\n",
               symbols[] = "\n\r\t ,;\"#.-eD0x";
    Random random = test_random(0);
    for (int trial = 0; trial < 5000; trial++) {
        SCRATCH(scratch);
        char *text =
            PRINT(scratch, "%.*s", 1 + (int)random_below(&random, 2 * sizeof clean), clean);
        for (size_t changes = random_below(&random, 4); changes > 0; changes--)
            text[random_below(&random, strlen(text))] =
                symbols[random_below(&random, strlen(symbols))];
        Reading reading;
        const bool read = read_text(text, scratch, &reading, err);
        EXPECT(read ? reading.table.rows && isfinite(reading.table.values[0][0])
                    : err->kind == ERROR_INVALID || err->kind == ERROR_UNSUPPORTED);
        EXPECT(manifest_read((Bytes){text, strlen(text)}, scratch, &(Manifest){0}, err) ||
               err->kind == ERROR_INVALID);
    }
    return true;
}

CASE(manifest, tells_parameters_from_notes) {
    const char good[] = "File;Beta;kappa;stream;note\n./"
                        "a.dat;5,04;0,125;s1;\"hot;\nstart\"\nb.dat;5,05;0,125;;cold\n";
    const char mistyped[] = "file,mass\na,0.1\nb,0.2\nc,O.3\n";
    Manifest manifest;
    TRY(manifest_read((Bytes){good, strlen(good)}, arena, &manifest, err));
    EXPECT(manifest.count == 2 && manifest.parameters.count == 2 &&
           !strcmp(manifest.parameters.values[0], "beta"));
    EXPECT(!strcmp(manifest.entries[0].file, "a.dat") && !manifest.entries[1].stream &&
           manifest.entries[1].parameters[0] == 5.05);
    expect_refusal(manifest_read((Bytes){mistyped, strlen(mistyped)}, arena, &manifest, err), err,
                   "line 4, column mass");
    return true;
}
