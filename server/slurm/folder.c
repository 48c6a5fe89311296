#include "server/slurm/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

void bundle_codec(Codec *codec, Bundle *bundle) {
    codec_text(codec, &bundle->version);
    codec_text(codec, &bundle->instruction_set);
    codec_text(codec, &bundle->type);
    codec_size(codec, &bundle->tasks, UINT32_MAX);
    codec_size(codec, &bundle->per_element, UINT32_MAX);
    codec_size(codec, &bundle->workers, UINT16_MAX);
    codec_bytes(codec, &bundle->input);
    codec_require(codec, bundle->per_element && bundle->workers);
}

FileName numbered_file(size_t number, const char *suffix) {
    FileName name;
    snprintf(name.text, sizeof name.text, "%zu.%s", number, suffix);
    return name;
}

static bool file_failed(const char *path, Error *err) {
    const ErrorKind kind = errno == ENOENT                      ? ERROR_NOT_FOUND
                           : errno == ENOSPC || errno == EDQUOT ? ERROR_DISK_FULL
                                                                : ERROR_INTERNAL;
    return FAIL(kind, "%s: %s", path, strerror(errno));
}

static void close_file(void *file) {
    fclose(file);
}

bool folder_read(const char *folder, const char *name, size_t offset, Buffer *out, Error *err) {
    SCRATCH(scratch);
    const char *path = PRINT(scratch, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    TRY((file || file_failed(path, err)) && arena_defer(scratch, close_file, file, err));
    TRY(fseeko(file, (off_t)offset, SEEK_SET) == 0 || file_failed(path, err));
    for (char *room; !feof(file) && !ferror(file) && (room = buffer_room(out, READ_SIZE));)
        out->size += fread(room, 1, READ_SIZE, file);
    return (!ferror(file) || file_failed(path, err)) && buffer_check(out, err);
}

bool folder_write(const char *folder, const char *name, Bytes content, Error *err) {
    SCRATCH(scratch);
    const char *path = PRINT(scratch, "%s/%s", folder, name);
    char *temporary = PRINT(scratch, "%s.XXXXXX", path);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    TRY((file || file_failed(path, err)) && arena_defer(scratch, close_file, file, err));
    const bool written =
        ((!content.size || fwrite(content.data, content.size, 1, file) == 1) && fflush(file) == 0 &&
         fsync(descriptor) == 0 && rename(temporary, path) == 0) ||
        file_failed(path, err);
    if (!written)
        unlink(temporary);
    return written;
}

bool folder_has(const char *folder, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    remove(path);
    return 0;
}

/* Renaming first keeps a task that still runs from adding files. */
void folder_remove(const char *folder) {
    char doomed[PATH_MAX];
    snprintf(doomed, sizeof doomed, "%s~", folder);
    nftw(rename(folder, doomed) == 0 ? doomed : folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
