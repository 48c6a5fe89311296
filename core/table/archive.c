#include "core/table/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/table/gzip.h"
#include "core/table/reader.h"

enum { READ_SIZE = 1 << 18 };

static void release_source(void *source) {
    archive_read_free(source);
}

static void release_paths(void *root) {
    tdestroy(*(void **)root, free);
}

/* Passes over "./" and repeated slashes at the start of a path's component. */
static const char *component_at(const char *path) {
    while (*path == '/' || strncmp(path, "./", 2) == 0)
        path++;
    return path;
}

static int compare_paths(const void *first, const void *second) {
    const char *a = component_at(first), *b = component_at(second);
    while (*a && *a == *b) {
        const bool slash = *a == '/';
        a = slash ? component_at(a) : a + 1;
        b = slash ? component_at(b) : b + 1;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

static bool damaged(struct archive *source, Error *err) {
    const char *cause = archive_error_string(source);
    return FAIL(ERROR_INVALID, "the archive or compressed file is damaged: %s",
                cause ? cause : "it ends early");
}

/* Only built-in filters are enabled: the others run outside programs. */
static bool open_source(Archive *archive, Bytes content, bool single_file, Arena *arena,
                        Error *err) {
    struct archive *source = archive_read_new();
    TRY(arena_defer(arena, release_source, source, err));
    *archive = (Archive){source, content, .paths_read = NEW(arena, void *, 1)};
    TRY(arena_defer(arena, release_paths, archive->paths_read, err));
    archive_read_support_filter_gzip(source);
    archive_read_support_filter_bzip2(source);
    archive_read_support_filter_xz(source);
    archive_read_support_filter_zstd(source);
    if (single_file) {
        archive_read_support_format_raw(source);
        archive_read_support_format_empty(source);
    } else {
        archive_read_support_format_tar(source);
        archive_read_support_format_zip(source);
        /* This reads past a tar's end mark, and so reaches the compressor's checksum. */
        archive_read_set_format_option(source, "tar", "read_concatenated_archives", "1");
    }
    return archive_read_open_memory(source, content.data, content.size) == ARCHIVE_OK ||
           damaged(source, err);
}

bool archive_open(Archive *archive, Bytes content, Arena *arena, Error *err) {
    return open_source(archive, content, false, arena, err);
}

bool is_archive(Bytes content) {
    SCRATCH(scratch);
    Archive archive;
    return content.size && archive_open(&archive, content, scratch, &(Error){0});
}

/* libarchive ends quietly at a member whose header is damaged, and ignores gzip's checksums. Its
 * filters count from the innermost, and the last is the packed content itself. */
static bool check_compression(const Archive *archive, Error *err) {
    struct archive *source = archive->source;
    const int outermost = archive_filter_count(source) - 2;
    if (outermost < 0 || archive_format(source) == ARCHIVE_FORMAT_ZIP)
        return true;
    if (outermost > 0)
        return FAIL(ERROR_INVALID, "the file is compressed twice; unpack it once");
    const Bytes used = {archive->packed.data, (size_t)archive_filter_bytes(source, -1)};
    for (size_t i = used.size; i < archive->packed.size; i++)
        if (archive->packed.data[i])
            return FAIL(ERROR_INVALID, "the compressed file is damaged after byte %zu", used.size);
    return archive_filter_code(source, 0) != ARCHIVE_FILTER_GZIP || gzip_check(used, err);
}

/* tar stores a file that is named twice as a link to itself. */
static bool holds_no_file(struct archive_entry *entry) {
    const char *path = archive_entry_pathname(entry), *target = archive_entry_hardlink(entry);
    return archive_entry_filetype(entry) == AE_IFDIR || !path ||
           (target && compare_paths(path, target) == 0);
}

bool archive_next(Archive *archive, Error *err) {
    struct archive_entry *entry;
    do {
        const int status = archive_read_next_header(archive->source, &entry);
        archive->path = NULL;
        if (status == ARCHIVE_EOF)
            return check_compression(archive, err);
        if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY)
            return damaged(archive->source, err);
        if (++archive->entries > MAX_ARCHIVE_ENTRIES)
            return FAIL(ERROR_TOO_LARGE, "the archive has more than %d entries",
                        MAX_ARCHIVE_ENTRIES);
        if (archive_entry_size(entry) >
            (la_int64_t)MAX_UNPACKED_BYTES - archive_filter_bytes(archive->source, 0))
            return FAIL(ERROR_TOO_LARGE, "the archive unpacks to more than %zu GiB",
                        MAX_UNPACKED_BYTES >> 30);
    } while (holds_no_file(entry));
    archive->path = archive_entry_pathname(entry);
    while (strncmp(archive->path, "./", 2) == 0)
        archive->path += 2;
    archive->link = archive_entry_hardlink(entry) ? archive_entry_hardlink(entry)
                                                  : archive_entry_symlink(entry);
    return !tfind(archive->path, archive->paths_read, compare_paths) ||
           FAIL(ERROR_INVALID,
                "the archive holds %.200s more than once, as after tar -r or -u; pack the folder "
                "afresh",
                archive->path);
}

static bool note_path_read(Archive *archive, Error *err) {
    char *path = strdup(archive->path);
    char **noted = path ? tsearch(path, archive->paths_read, compare_paths) : NULL;
    if (!noted || *noted != path)
        free(path);
    return noted || OUT_OF_MEMORY();
}

bool archive_content(Archive *archive, Arena *arena, Bytes *content, Error *err) {
    if (archive->link)
        return FAIL(ERROR_INVALID,
                    "this is a link to '%s'; pack the file itself (tar -h --hard-dereference)",
                    archive->link);
    TRY(note_path_read(archive, err));
    Buffer *buffer = CHECKED(buffer_new(arena, err));
    for (la_ssize_t count = 1; count > 0; buffer->size += (size_t)count) {
        if (buffer->size > MAX_FILE_BYTES)
            return FAIL(ERROR_TOO_LARGE, "the file unpacks to more than %zu GiB",
                        MAX_FILE_BYTES >> 30);
        char *room = buffer_room(buffer, READ_SIZE);
        TRY(buffer_check(buffer, err));
        count = archive_read_data(archive->source, room, READ_SIZE);
        if (count < 0)
            return damaged(archive->source, err);
    }
    *content = buffer_bytes(buffer);
    return true;
}

bool decompress(Bytes *content, Arena *arena, Error *err) {
    SCRATCH(scratch);
    Archive archive;
    if (!content->size)
        return true;
    TRY(open_source(&archive, *content, true, scratch, err));
    if (archive_filter_code(archive.source, 0) == ARCHIVE_FILTER_NONE)
        return true;
    TRY(archive_next(&archive, err));
    *content = (Bytes){"", 0};
    return !archive.path ||
           (archive_content(&archive, arena, content, err) && archive_next(&archive, err));
}
