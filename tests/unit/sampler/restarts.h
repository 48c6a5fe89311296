/* A mapper for tests of checkpoints. */
#pragma once

#include "core/base/task.h"

/* Takes every step from the checkpoint of the one before. */
static inline bool map_with_restarts(Mapper *mapper, const TaskType *type, Bytes input,
                                     size_t count, Arena *arena, Bytes *outputs, Error *err) {
    for (size_t i = 0; i < count; i++) {
        Buffer *saved = CHECKED(buffer_new(arena, err));
        for (TaskReport report = {0}; !report.finished;) {
            SCRATCH(scratch);
            void *state;
            TRY(type->start(input, i, buffer_bytes(saved), scratch, &state, err) &&
                type->step(state, &report, err));
            saved->size = 0;
            TRY(type->save(state, saved, err));
        }
        outputs[i] = buffer_bytes(saved);
    }
    return true;
}
