#include "core/portable_tasks.h"

#include <string.h>

extern const TaskType fitting_task, scan_task, line_task, sample_task, anneal_task,
    sampler_training_task, member_task, drawing_task;

static const TaskType *const portable_tasks[] = {
    &fitting_task,          &scan_task,   &line_task,    &sample_task, &anneal_task,
    &sampler_training_task, &member_task, &drawing_task, NULL};

const TaskType *portable_task(const char *name) {
    const TaskType *const *type = portable_tasks;
    while (*type && strcmp((*type)->name, name) != 0)
        type++;
    return *type;
}
