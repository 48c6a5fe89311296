#include "core/density/scan.h"

#include <string.h>

enum { POINTS_PER_TASK = 100, MOST_TASKS = 64, MOST_REFUSALS_TOLD = 2 };

typedef struct {
    Bytes model, given;
    size_t count, column, tasks;
    bool may_extrapolate;
} Input;

static void input_codec(Codec *codec, Input *input) {
    codec_bytes(codec, &input->model);
    codec_bytes(codec, &input->given);
    codec_size(codec, &input->count, SIZE_MAX);
    codec_size(codec, &input->column, MAX_OBSERVABLES);
    codec_size(codec, &input->tasks, MOST_TASKS);
    codec_flag(codec, &input->may_extrapolate);
}

static size_t first_point(const Input *input, size_t task) {
    return task * input->count / input->tasks;
}

typedef struct {
    Probe probe;
    size_t column, count, fits;
    Location *locations;
    ScanPoint *points;
    size_t done; /* of fits x count evaluations */
    size_t refusals;
    Notes notes;
} Scan;

static bool note_refusal(Scan *scan, ScanPoint *point, const Error *err) {
    point->answered = false;
    if (err->kind == ERROR_UNSUPPORTED && scan->refusals++ < MOST_REFUSALS_TOLD)
        notes_add(&scan->notes, "%s", err->message);
    return err->kind == ERROR_UNSUPPORTED;
}

static bool scan_start(Bytes bytes, size_t index, Bytes checkpoint, Arena *arena, void **state,
                       Error *err) {
    Input input;
    const Model *model;
    Codec codec = codec_reader(bytes, arena);
    input_codec(&codec, &input);
    TRY(codec_finish(&codec, err) && model_read(input.model, arena, &model, err));
    Scan *scan = *state = NEW(arena, Scan, 1);
    const size_t first = first_point(&input, index);
    scan->column = input.column;
    scan->count = first_point(&input, index + 1) - first;
    scan->locations = NEW(arena, Location, scan->count);
    scan->points = NEW(arena, ScanPoint, scan->count);
    scan->fits = 1;
    for (size_t i = 0; i < scan->count; i++) {
        const double *given = (const double *)input.given.data + (first + i) * MAX_PARAMETERS;
        ScanPoint *point = &scan->points[i];
        point->answered =
            model_locate(model, given, input.may_extrapolate, &scan->locations[i], err);
        memcpy(point->at, point->answered ? scan->locations[i].at : given, sizeof point->at);
        if (point->answered)
            scan->fits = max_size(scan->fits, scan->locations[i].part->fits);
        else
            TRY(note_refusal(scan, point, err));
    }
    return probe_open(&scan->probe, model, arena, err);
}

static bool scan_step(void *state, TaskReport *report, Error *err) {
    Scan *scan = state;
    const size_t fit = scan->done / scan->count, i = scan->done % scan->count;
    ScanPoint *point = &scan->points[i];
    Location *location = &scan->locations[i];
    if (point->answered)
        TRY(moments_gather(&scan->probe, location, fit, scan->column, &point->moments, err));
    if (point->answered && fit + 1 == scan->fits) {
        TRY(moments_conclude(location, scan->column, &point->moments, &scan->notes, err) ||
            note_refusal(scan, point, err));
        point->extrapolated = location->extrapolated;
        point->bridged = location->bridged;
    }
    report->progress = (double)++scan->done / (double)(scan->fits * scan->count);
    report->finished = scan->done == scan->fits * scan->count;
    return true;
}

static bool scan_save(void *state, Buffer *output, Error *err) {
    Scan *scan = state;
    if (scan->done == scan->fits * scan->count) {
        buffer_append(output, &scan->notes, sizeof scan->notes);
        buffer_append(output, scan->points, scan->count * sizeof *scan->points);
    }
    return buffer_check(output, err);
}

const TaskType scan_task = {"scan", scan_start, scan_step, scan_save};

bool scan_moments(Bytes model, const double *given, size_t count, size_t column,
                  bool may_extrapolate, Mapper *mapper, ScanPoint *points, Notes *notes,
                  Error *err) {
    SCRATCH(scratch);
    Input input = {
        model,  {(const char *)given, count * MAX_PARAMETERS * sizeof *given}, count,
        column, min_size(divide_up(count, POINTS_PER_TASK), MOST_TASKS),       may_extrapolate};
    Codec codec = codec_writer(CHECKED(buffer_new(scratch, err)));
    input_codec(&codec, &input);
    Bytes outputs[MOST_TASKS];
    TRY(codec_finish(&codec, err) && mapper->map(mapper, &scan_task, buffer_bytes(codec.output),
                                                 input.tasks, scratch, outputs, err));
    for (size_t task = 0; task < input.tasks; task++) {
        notes_merge(notes, (const Notes *)outputs[task].data);
        memcpy(points + first_point(&input, task), outputs[task].data + sizeof(Notes),
               outputs[task].size - sizeof(Notes));
    }
    return true;
}
