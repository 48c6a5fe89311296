#include "server/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/api.h"

static void close_spool(void *argument) {
    const Spool *spool = argument;
    if (spool->mapped)
        munmap(spool->mapped, spool->size);
    if (spool->file >= 0) {
        close(spool->file);
        spool->folder->files--;
    }
}

bool spool_open(Spool *spool, SpoolFolder *folder, Arena *arena, Error *err) {
    *spool = (Spool){folder, CHECKED(buffer_new(arena, err)), -1};
    return arena_defer(arena, close_spool, spool, err);
}

static bool failure(Error *err) {
    return FAIL(errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? ERROR_DISK_FULL
                                                                     : ERROR_INTERNAL,
                "cannot spool the body: %s", strerror(errno));
}

static bool create_file(Spool *spool, Error *err) {
    SCRATCH(scratch);
    SpoolFolder *folder = spool->folder;
    char *path = PRINT(scratch, "%s/.latflow-upload-XXXXXX", folder->path);
    const bool room = folder->files++ < folder->most_files;
    spool->file = room ? mkostemp(path, O_CLOEXEC) : -1;
    if (spool->file >= 0)
        return unlink(path) == 0 || failure(err);
    folder->files--;
    return room ? failure(err)
                : FAIL(ERROR_INTERRUPTED,
                       "the limit on open files allows %zu large uploads at once; try again",
                       folder->most_files);
}

static bool flush(Spool *spool, Error *err) {
    TRY(spool->file >= 0 || create_file(spool, err));
    for (size_t done = 0; done < spool->memory->size;) {
        const ssize_t written =
            write(spool->file, spool->memory->data + done, spool->memory->size - done);
        TRY(written >= 0 || failure(err));
        done += (size_t)written;
    }
    spool->memory->size = 0;
    return true;
}

bool spool_append(Spool *spool, const char *data, size_t size, Error *err) {
    buffer_append(spool->memory, data, size);
    spool->size += size;
    return buffer_check(spool->memory, err) &&
           (spool->memory->size <= LARGEST_BODY_IN_MEMORY || flush(spool, err));
}

bool spool_finish(Spool *spool, Bytes *content, Error *err) {
    *content = (Bytes){spool->size ? spool->memory->data : "", spool->size};
    if (spool->file < 0)
        return true;
    TRY(flush(spool, err));
    void *mapped = mmap(NULL, spool->size, PROT_READ, MAP_PRIVATE, spool->file, 0);
    TRY(mapped != MAP_FAILED || failure(err));
    content->data = spool->mapped = mapped;
    return true;
}
