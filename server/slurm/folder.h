/* One map's folder in the spool: all that the daemon and the compute nodes share.
 *
 * The map's tasks are dealt, in order, into the elements of a job array.
 *
 *     bundle, run.sh    the input and the batch script, written once
 *     T.out, T.saved    task T's output, and before that its checkpoint
 *     E.journal         element E's progress and metrics, appended to
 *     E.failure         the error of a task that cannot succeed
 *     *.log             what each element printed
 *     attempts          how often each element was submitted
 *
 * All but the journals and logs appear whole, by renaming. */
#pragma once

#include "core/base/codec.h"
#include "core/base/numeric.h"

typedef struct {
    const char *version, *instruction_set, *type;
    size_t tasks, per_element, workers;
    Bytes input;
} Bundle;

void bundle_codec(Codec *codec, Bundle *bundle);

static inline size_t bundle_elements(const Bundle *bundle) {
    return divide_up(bundle->tasks, bundle->per_element);
}
static inline size_t bundle_first_task(const Bundle *bundle, size_t element) {
    return min_size(element * bundle->per_element, bundle->tasks);
}

/* A metric, or without a name the element's progress (`value`) and its processor time since the
 * last such entry. */
typedef struct {
    char name[32];
    size_t task, step;
    double value, cpu_seconds;
} JournalEntry;

typedef struct {
    char text[48];
} FileName;
FileName numbered_file(size_t number, const char *suffix);

/* Appends a file's bytes from `offset` on. Fails with ERROR_NOT_FOUND if it does not exist. */
bool folder_read(const char *folder, const char *name, size_t offset, Buffer *out, Error *err)
    MUST_CHECK;

/* Appears whole, and is on disk, when this returns. */
bool folder_write(const char *folder, const char *name, Bytes content, Error *err) MUST_CHECK;

bool folder_has(const char *folder, const char *name);
void folder_remove(const char *folder);
