#include "core/base/task.h"

static bool run_task(const TaskType *type, Bytes input, size_t index, Buffer *output, Error *err) {
    SCRATCH(scratch);
    void *state;
    TRY(type->start(input, index, (Bytes){0}, scratch, &state, err));
    TaskReport report = {0};
    while (!report.finished)
        TRY(type->step(state, &report, err));
    return type->save(state, output, err);
}

static bool map_serially(Mapper *mapper, const TaskType *type, Bytes input, size_t count,
                         Arena *arena, Bytes *outputs, Error *err) {
    for (size_t i = 0; i < count; i++) {
        Buffer *output = CHECKED(buffer_new(arena, err));
        TRY(run_task(type, input, i, output, err));
        outputs[i] = buffer_bytes(output);
    }
    return true;
}

Mapper serial_mapper(void) {
    return (Mapper){map_serially, 0, 1};
}

void mapper_narrow(Mapper *mapper, const Mapper *whole, double from, double to) {
    const double start = whole->progress_from, span = whole->progress_to - start;
    mapper->progress_from = start + from * span;
    mapper->progress_to = start + to * span;
}
