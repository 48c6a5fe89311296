#include "core/base/codec.h"

#include "core/base/notes.h"
#include "tests/unit/testing.h"

typedef struct {
    size_t count;
    const char *name;
    const double *values;
} Record;

static void record_codec(Codec *codec, Record *record) {
    codec_size(codec, &record->count, 100);
    codec_text(codec, &record->name);
    codec_reals(codec, &record->values, record->count);
}

CASE(codec, round_trips_and_refuses_every_truncation) {
    Codec writer = codec_writer(CHECKED(buffer_new(arena, err)));
    record_codec(&writer, &(Record){3, "plaq", (double[]){0.5, -1, 1e300}});
    for (size_t size = 0; size <= writer.output->size; size++) {
        Record read = {0};
        Codec reader = codec_reader((Bytes){writer.output->data, size}, arena);
        record_codec(&reader, &read);
        EXPECT(codec_finish(&reader, err) == (size == writer.output->size));
        if (codec_ok(&reader))
            EXPECT(strcmp(read.name, "plaq") == 0 && read.values[2] == 1e300);
    }
    return true;
}

CASE(codec, refuses_numbers_that_are_not_finite) {
    Codec writer = codec_writer(CHECKED(buffer_new(arena, err)));
    record_codec(&writer, &(Record){1, "x", (double[]){NAN}});
    Codec reader = codec_reader(buffer_bytes(writer.output), arena);
    record_codec(&reader, &(Record){0});
    expect_refusal(codec_finish(&reader, err), err, "damaged");
    return true;
}

CASE(arena, reports_an_impossible_size) {
    expect_refusal(arena_array(arena, SIZE_MAX / 2, 4, err), err, "out of memory");
    return true;
}

CASE(notes, drop_repeats_and_say_when_full) {
    Notes *notes = NEW(arena, Notes, 1);
    for (int i = 0; i < 200; i++)
        notes_add(notes, "note %d", i / 2);
    EXPECT(strcmp(notes->text[1], "note 1") == 0 && notes->count == MAX_NOTES);
    EXPECT(strstr(notes->text[MAX_NOTES - 1], "not shown"));
    return true;
}
