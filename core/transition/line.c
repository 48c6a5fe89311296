#include "core/transition/line.h"

#include <string.h>

enum { PLACES_PER_TASK = 4, MOST_TASKS = 64 };

typedef struct {
    Bytes model, given;
    LineRequest request;
    size_t count, tasks;
} Input;

static void input_codec(Codec *codec, Input *input) {
    codec_bytes(codec, &input->model);
    codec_bytes(codec, &input->given);
    codec_size(codec, &input->request.column, MAX_OBSERVABLES);
    codec_size(codec, &input->request.definition, DEFINITIONS);
    codec_size(codec, &input->request.thorough, SIZE_MAX);
    codec_flag(codec, &input->request.may_extrapolate);
    codec_block(codec, input->request.range, sizeof input->request.range);
    codec_size(codec, &input->count, SIZE_MAX);
    codec_size(codec, &input->tasks, MOST_TASKS);
}

static size_t first_place(const Input *input, size_t task) {
    return task * input->count / input->tasks;
}

static void place_codec(Codec *codec, Place *place) {
    codec_block(codec, place->at, sizeof place->at);
    codec_flag(codec, &place->supported);
    CODEC_LIST(codec, place->transition, place->count);
    for (size_t t = 0; t < place->count; t++)
        transition_codec(codec, &place->transition[t]);
}

typedef struct {
    Input input;
    Probe probe;
    size_t first, next, end;
    Buffer *output;
    Notes notes;
    /* The place in hand, and its next fit. */
    Arena arena;
    Ray ray;
    Place place;
    Measurement measurement[MAX_TRANSITIONS];
    size_t fit;
} Line;

static void release_place(void *line) {
    arena_release(&((Line *)line)->arena);
}

static bool line_start(Bytes bytes, size_t index, Bytes checkpoint, Arena *arena, void **state,
                       Error *err) {
    Line *line = *state = NEW(arena, Line, 1);
    const Model *model;
    Codec codec = codec_reader(bytes, arena);
    input_codec(&codec, &line->input);
    TRY(codec_finish(&codec, err) && model_read(line->input.model, arena, &model, err));
    line->first = line->next = first_place(&line->input, index);
    line->end = first_place(&line->input, index + 1);
    line->output = CHECKED(buffer_new(arena, err));
    TRY(arena_defer(arena, release_place, line, err) &&
        probe_open(&line->probe, model, arena, err));

    return true;
}

static bool note_refusal(Line *line, const Error *err) {
    notes_add(&line->notes, "%s", err->message);
    return err->kind == ERROR_UNSUPPORTED;
}

static bool open_place(Line *line, Error *err) {
    const LineRequest *request = &line->input.request;
    const Schema *schema = &line->probe.model->schema;
    const double *given = (const double *)line->input.given.data + line->next * MAX_PARAMETERS;
    Place *place = &line->place;
    *place = (Place){.transition = NEW(&line->arena, Transition, MAX_TRANSITIONS)};
    memcpy(place->at, given, sizeof place->at);
    if (!ray_open(&line->ray, &line->probe, request->column, given, request->range,
                  request->may_extrapolate, err))
        return note_refusal(line, err);
    const size_t scan = line->ray.location.part->grid.scan;
    memcpy(place->at, ray_at(&line->ray, NAN), sizeof place->at);
    place->supported = !line->ray.location.extrapolated;
    Basin basins[MAX_TRANSITIONS];
    size_t found;
    TRY(search_transitions(&line->ray, basins, &found, &line->notes, err));
    if (!found)
        notes_add(
            &line->notes,
            "there is no transition at %s for %s from %.7g to %.7g: the susceptibility has no "
            "significant peak, and the skewness no significant change of sign",
            schema_describe(schema, place->at, scan).text, schema->parameter[scan].name,
            line->ray.low, line->ray.high);
    for (size_t b = 0; b < found; b++) {
        Measurement *measurement = &line->measurement[place->count];
        *measurement =
            (Measurement){&line->ray, basins[b], request->definition,
                          line->next < request->thorough, &place->transition[place->count]};
        const bool measured = measure_central(measurement, &line->arena, err);
        TRY(measured || note_refusal(line, err));
        place->count += measured;
    }
    return true;
}

static bool line_step(void *state, TaskReport *report, Error *err) {
    Line *line = state;
    if (line->fit == 0)
        TRY(open_place(line, err));
    for (size_t t = 0; line->fit && t < line->place.count; t++)
        TRY(measure_fit(&line->measurement[t], line->fit, err));
    if (line->place.count && ++line->fit < line->ray.location.part->fits)
        return true;
    Codec codec = codec_writer(line->output);
    place_codec(&codec, &line->place);
    release_place(line);
    line->fit = 0;
    report->finished = ++line->next == line->end;
    report->progress = (double)(line->next - line->first) / (double)(line->end - line->first);
    return codec_finish(&codec, err);
}

static bool line_save(void *state, Buffer *output, Error *err) {
    Line *line = state;
    Codec codec = codec_writer(output);
    if (line->next == line->end) {
        codec_block(&codec, &line->notes, sizeof line->notes);
        buffer_append(output, line->output->data, line->output->size);
    }
    return codec_finish(&codec, err);
}

const TaskType line_task = {"transition", line_start, line_step, line_save};

bool line_measure(Bytes model, const LineRequest *request, const double *given, size_t count,
                  Mapper *mapper, Arena *arena, Place *places, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Input input = {model,
                   {(const char *)given, count * MAX_PARAMETERS * sizeof *given},
                   *request,
                   count,
                   min_size(divide_up(count, PLACES_PER_TASK), MOST_TASKS)};
    Codec codec = codec_writer(CHECKED(buffer_new(scratch, err)));
    input_codec(&codec, &input);
    Bytes outputs[MOST_TASKS];
    TRY(codec_finish(&codec, err) && mapper->map(mapper, &line_task, buffer_bytes(codec.output),
                                                 input.tasks, scratch, outputs, err));
    Notes *own = NEW(scratch, Notes, 1);
    for (size_t task = 0; task < input.tasks; task++) {
        codec = codec_reader(outputs[task], arena);
        codec_block(&codec, own, sizeof *own);
        notes_merge(notes, own);
        for (size_t p = first_place(&input, task); p < first_place(&input, task + 1); p++)
            place_codec(&codec, &places[p]);
        TRY(codec_finish(&codec, err));
    }
    return true;
}

/* The factors that give the intercept of a weighted straight line in 1/V, and its value. */
static double intercept(const Schema *schema, const Transition *const *transitions, size_t count,
                        Definition definition, double *factor) {
    double total = 0, first = 0, second = 0, value = 0;
    const double smallest = schema_volume(schema, transitions[0]->at);
    bool has_errors = true;
    for (size_t i = 0; i < count; i++)
        has_errors &= carried_estimate(&transitions[i]->quantity[definition]).error > 0;
    for (size_t i = 0; i < count; i++) {
        const double x = smallest / schema_volume(schema, transitions[i]->at);
        factor[i] =
            1 / square(has_errors ? carried_estimate(&transitions[i]->quantity[definition]).error
                                  : transitions[i]->width);
        total += factor[i];
        first += factor[i] * x;
        second += factor[i] * x * x;
    }
    for (size_t i = 0; i < count; i++) {
        const double x = smallest / schema_volume(schema, transitions[i]->at);
        factor[i] *=
            count > 1 ? (second - first * x) / (total * second - first * first) : 1 / total;
        value += factor[i] * transitions[i]->quantity[definition].value[0];
    }
    return value;
}

bool infinite_volume_coupling(const Schema *schema, const Transition *const *transitions,
                              size_t count, Definition definition, Arena *arena, Carried *coupling,
                              Error *err) {
    SCRATCH(scratch);
    double *factor = NEW(scratch, double, count);
    const Carried **terms = NEW(scratch, const Carried *, count);
    for (size_t i = 0; i < count; i++)
        terms[i] = &transitions[i]->quantity[definition];
    const double without_smallest =
                     intercept(schema, transitions + 1, count - 1, definition, factor),
                 with_all = intercept(schema, transitions, count, definition, factor);
    TRY(carried_sum(terms, factor, count, arena, coupling, err));
    coupling->misfit = hypot(coupling->misfit, with_all - without_smallest);
    return true;
}
