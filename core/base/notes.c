#include "core/base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void notes_add(Notes *notes, const char *format, ...) {
    if (!notes || notes->count == MAX_NOTES)
        return;
    char *note = notes->text[notes->count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, MAX_NOTE_LENGTH, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->text[i], note) == 0)
            return;
    if (++notes->count == MAX_NOTES)
        snprintf(note, MAX_NOTE_LENGTH, "further warnings are not shown");
}

void notes_merge(Notes *notes, const Notes *more) {
    for (size_t i = 0; i < more->count; i++)
        notes_add(notes, "%s", more->text[i]);
}
