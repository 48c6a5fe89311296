/* Warnings for the user, gathered on the way to a result. A zeroed Notes is empty. */
#pragma once

#include <stddef.h>

#include "core/base/error.h"

enum { MAX_NOTES = 24, MAX_NOTE_LENGTH = 400 };

typedef struct {
    size_t count;
    char text[MAX_NOTES][MAX_NOTE_LENGTH];
} Notes;

/* Repeats are dropped. When the list is full, its last entry says so. `notes` may be NULL. */
void notes_add(Notes *notes, const char *format, ...) PRINTF_LIKE(2);
void notes_merge(Notes *notes, const Notes *more);
