#include "server/packing.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/json.h"
#include "core/table/archive.h"
#include "core/table/manifest.h"
#include "core/table/path.h"
#include "core/table/reader.h"

enum { TAR_BLOCK = 512 };

/* What is sent before a file's content, and then that. */
typedef struct {
    Bytes before;
    const char *path;
    size_t size;
} Part;

struct Packing {
    Arena *arena;
    const char *pattern;
    Names columns; /* recognition asks only whether there are any */
    Buffer *parts;
    size_t size, padding;
    json_t *added; /* the identities of the files that have a part */

    size_t part, done; /* the position of the reading */
    int file;
};

static bool failure(const char *path, Error *err) {
    return FAIL(ERROR_INVALID, "%s: %s", path, strerror(errno));
}

static void close_file(void *file) {
    if (*(int *)file >= 0)
        close(*(int *)file);
}
static void unmap(void *content) {
    munmap((void *)((Content *)content)->bytes.data, ((Content *)content)->bytes.size);
}
static void free_archive(void *archive) {
    archive_write_free(archive);
}
static void free_entry(void *entry) {
    archive_entry_free(entry);
}
static void close_walk(void *walk) {
    fts_close(walk);
}

static bool map_file(const char *path, size_t size, Arena *arena, Content *content, Error *err) {
    *content = (Content){{"", 0}};
    if (!size)
        return true;
    Content *mapped = NEW(arena, Content, 1);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    TRY(file >= 0 || failure(path, err));
    const void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    TRY(data != MAP_FAILED || failure(path, err));
    *content = *mapped = (Content){{data, size}, true};
    return arena_defer(arena, unmap, mapped, err);
}

/* Once the header is written there is no buffer, and the filling that closing adds is dropped. */
static la_ssize_t collect(struct archive *archive, void *target, const void *data, size_t size) {
    if (*(Buffer **)target)
        buffer_append(*(Buffer **)target, data, size);
    return (la_ssize_t)size;
}

static bool add_part(Packing *packing, const Part *part, Error *err) {
    if (packing->parts->size / sizeof *part > MAX_ARCHIVE_ENTRIES)
        return FAIL(ERROR_TOO_LARGE, "there are more than %d files; import the folder in parts",
                    MAX_ARCHIVE_ENTRIES);
    buffer_append(packing->parts, part, sizeof *part);
    packing->size += part->before.size + part->size;
    return buffer_check(packing->parts, err);
}

/* libarchive writes only the header, so that the content goes from the file straight to libcurl. */
static bool add_entry(Packing *packing, const char *name, const char *path, size_t size,
                      Error *err) {
    static const char zeros[TAR_BLOCK];
    SCRATCH(scratch);
    Buffer *before = CHECKED(buffer_new(packing->arena, err));
    Buffer **target = NEW(scratch, Buffer *, 1);
    struct archive *archive = archive_write_new();
    TRY(arena_defer(scratch, free_archive, archive, err));
    struct archive_entry *entry = archive_entry_new();
    TRY(arena_defer(scratch, free_entry, entry, err));
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_write_set_format_gnutar(archive);
    archive_write_set_bytes_per_block(archive, 0);
    buffer_append(before, zeros, packing->padding);
    *target = before;
    if (archive_write_open(archive, target, NULL, collect, NULL) != ARCHIVE_OK ||
        archive_write_header(archive, entry) < ARCHIVE_WARN)
        return FAIL(ERROR_INTERNAL, "cannot pack %s: %s", path, archive_error_string(archive));
    *target = NULL;
    const Part part = {buffer_bytes(before), PRINT(packing->arena, "%s", path), size};
    packing->padding = round_up(size, TAR_BLOCK) - size;
    return buffer_check(before, err) && add_part(packing, &part, err);
}

/* Whether the file has been seen before, under any path. */
static bool note_file(Packing *packing, const struct stat *status, bool *seen, Error *err) {
    SCRATCH(scratch);
    const char *identity =
        PRINT(scratch, "%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    *seen = json_object_get(packing->added, identity) != NULL;
    SET(packing->added, identity, json_null());
    return true;
}

static bool add_listed(Packing *packing, const char *folder, const char *name, Arena *arena,
                       Content *content, Error *err) {
    const char *path = *name == '/' ? name : PRINT(arena, "%s/%s", folder, name);
    struct stat status;
    TRY(stat(path, &status) == 0 || failure(path, err));
    const size_t size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || size > MAX_FILE_BYTES)
        return FAIL(ERROR_INVALID, "%s is not a file of at most %zu GiB", path,
                    MAX_FILE_BYTES >> 30);
    return note_file(packing, &status, &(bool){0}, err) &&
           add_entry(packing, name, path, size, err) &&
           (!content || map_file(path, size, arena, content, err));
}

static bool add_manifest(Packing *packing, const char *folder, Error *err) {
    SCRATCH(scratch);
    Content content;
    Manifest manifest;
    TRY(add_listed(packing, folder, MANIFEST_NAME, scratch, &content, err) &&
        manifest_read(content.bytes, scratch, &manifest, err));
    for (const ManifestEntry *entry = manifest.entries; entry < manifest.entries + manifest.count;
         entry++)
        TRY(add_listed(packing, folder, entry->file, scratch, NULL, err) ||
            FAIL_IN(MANIFEST_NAME ": line %zu", entry->line));
    return true;
}

/* The server judges again what is sent, and is the one to report damage. */
static bool is_wanted(const Packing *packing, const char *name, const char *path, size_t size,
                      bool *wanted, Error *err) {
    SCRATCH(scratch);
    Reading reading = {.path = name, .columns = packing->columns};
    Content content;
    Source *source;
    *wanted = !path_exclusion(name, strcspn(name, "/"));
    TRY(!*wanted || !packing->pattern ||
        pattern_match(packing->pattern, name, &(PathFacts){0}, wanted, err) || FAIL_IN("%s", name));
    if (!*wanted)
        return true;
    TRY(map_file(path, size, scratch, &content, err) && source_of(content, scratch, &source, err));
    *wanted = !unpack(&source, scratch, err) || !recognise(source, &reading, err) ||
              reading.reader || strcmp(reading_file_name(&reading), MANIFEST_NAME) == 0;
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Names begin at `shown` in the root's path. Links are followed. With a manifest, this adds only
 * the names of what that does not list. */
static bool add_tree(Packing *packing, char *root, size_t shown, bool has_manifest, Error *err) {
    SCRATCH(scratch);
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    TRY(arena_defer(scratch, close_walk, walk, err));
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        bool wanted = false, seen = false;
        if (entry->fts_info == FTS_D && entry->fts_level && *entry->fts_name == '.')
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_errno && !has_manifest && entry->fts_info != FTS_SLNONE)
            return FAIL(ERROR_INVALID, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
        if (entry->fts_info != FTS_F)
            continue;
        const char *name = entry->fts_path + shown;
        const size_t size = (size_t)entry->fts_statp->st_size;
        TRY(has_manifest ? note_file(packing, entry->fts_statp, &seen, err)
                         : is_wanted(packing, name, entry->fts_path, size, &wanted, err));
        TRY(seen || add_entry(packing, name, entry->fts_path, wanted ? size : 0, err));
    }
    return true;
}

/* Where the names that are sent begin: at the folder's own, or as far above as names go on telling
 * parameters, as those of Nf5/mui0/mass0020/nt6 do. */
static bool find_shown(const char *root, bool is_file, const char *pattern, size_t *shown,
                       Error *err) {
    SCRATCH(scratch);
    char *path = PRINT(scratch, "%s", root);
    size_t depth = 0;
    for (const char *c = pattern; c && *c; c++)
        depth += *c == '/';
    bool telling = true;
    *shown = 1;
    for (size_t level = 0; strrchr(path, '/'); level++) {
        char *slash = strrchr(path, '/');
        telling &= level < is_file || path_is_telling(slash + 1);
        if (level > is_file && (pattern ? level > depth || !is_file : !telling))
            break;
        *shown = (size_t)(slash + 1 - path);
        *slash = 0;
    }
    return true;
}

static bool add_all(Packing *packing, const char *path, Error *err) {
    static const char end_mark[3 * TAR_BLOCK];
    SCRATCH(scratch);
    struct stat status;
    Content content;
    char *root = realpath(path, NULL);
    TRY((root || failure(path, err)) && arena_defer(scratch, free, root, err) &&
        (stat(root, &status) == 0 || failure(path, err)));
    const bool is_file = !S_ISDIR(status.st_mode);
    TRY(!is_file || map_file(root, (size_t)status.st_size, scratch, &content, err));
    if (is_file && is_archive(content))
        return add_part(packing, &(Part){{""}, path, content.bytes.size}, err);
    const bool has_manifest =
        !packing->pattern && access(PRINT(scratch, "%s/" MANIFEST_NAME, root), F_OK) == 0;
    size_t shown = strlen(root) + 1;
    TRY(has_manifest ? add_manifest(packing, root, err)
                     : find_shown(root, is_file, packing->pattern, &shown, err));
    return add_tree(packing, root, shown, has_manifest, err) &&
           add_part(packing, &(Part){{end_mark, packing->padding + 2 * TAR_BLOCK}}, err);
}

bool packing_open(const char *path, const char *pattern, bool has_columns, Arena *arena,
                  Packing **opened, size_t *size, Error *err) {
    Packing *packing = *opened = NEW(arena, Packing, 1);
    *packing = (Packing){arena,
                         pattern,
                         {has_columns},
                         CHECKED(buffer_new(arena, err)),
                         .added = KEEP(arena, json_object()),
                         .file = -1};
    TRY((!pattern || pattern_check(pattern, err)) &&
        arena_defer(arena, close_file, &packing->file, err) && add_all(packing, path, err));
    *size = packing->size;
    return true;
}

/* A file that grows meanwhile is sent as long as it was. */
static bool read_part(Packing *packing, const Part *part, char *out, size_t room, size_t *count,
                      Error *err) {
    if (packing->done < part->before.size) {
        *count = min_size(room, part->before.size - packing->done);
        memcpy(out, part->before.data + packing->done, *count);
        return true;
    }
    if (packing->file < 0)
        packing->file = open(part->path, O_RDONLY | O_CLOEXEC);
    TRY(packing->file >= 0 || failure(part->path, err));
    const ssize_t given =
        read(packing->file, out, min_size(room, part->before.size + part->size - packing->done));
    *count = given < 0 ? 0 : (size_t)given;
    return given < 0 ? failure(part->path, err)
                     : given || FAIL(ERROR_INVALID, "%s has become shorter; try again", part->path);
}

bool packing_read(void *state, char *out, size_t room, size_t *count, Error *err) {
    Packing *packing = state;
    for (*count = 0; *count < room && packing->part < packing->parts->size / sizeof(Part);) {
        const Part *part = (const Part *)packing->parts->data + packing->part;
        size_t given;
        TRY(read_part(packing, part, out + *count, room - *count, &given, err));
        *count += given;
        packing->done += given;
        if (packing->done < part->before.size + part->size)
            continue;
        close_file(&packing->file);
        packing->file = -1;
        packing->done = 0;
        packing->part++;
    }
    return true;
}
