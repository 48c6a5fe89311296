/* `latflow import`: packs the files that a folder's manifest lists, and uploads them. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "core/table/manifest.h"
#include "core/table/reader.h"
#include "server/client.h"
#include "server/options.h"

enum { MOST_SKIPPED_SHOWN = 10 };

typedef struct {
    const char *dataset, *action;
    double discard;
} Options;

static const Param options[] = {
    {PARAM(Options, dataset, PARAM_NAME), "The dataset to add to; it is created if it is new.",
     .required = true},
    {PARAM(Options, action, PARAM_NAME), "wilson, symanzik, or the action as JSON.", .max = 4096},
    {PARAM(Options, discard, PARAM_REAL),
     "Leading rows of each stream to leave out, where the manifest does not say.", 0,
     MAX_TABLE_ROWS, .whole = true},
    {0},
};

static void close_file(void *file) {
    fclose(file);
}
static void free_archive(void *archive) {
    archive_write_free(archive);
}
static void close_walk(void *walk) {
    fts_close(walk);
}
static void free_entry(void *entry) {
    archive_entry_free(entry);
}

static bool open_file(const char *path, Arena *arena, FILE **file, struct stat *status,
                      Error *err) {
    *file = fopen(path, "rbe");
    if (!*file)
        return FAIL(ERROR_NOT_FOUND, "%s: %s", path, strerror(errno));
    return arena_defer(arena, close_file, *file, err) &&
           (fstat(fileno(*file), status) == 0 ||
            FAIL(ERROR_INTERNAL, "%s: %s", path, strerror(errno)));
}

typedef struct {
    const char *path;
    json_t *packed;  /* the identities of the files that the manifest lists */
    json_t *skipped; /* the paths of the others */
} Folder;

/* The same for every path that leads to a file. */
static json_t *file_identity(const struct stat *status) {
    return json_sprintf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

/* Reads a file of the folder, and adds it to the archive. */
static bool pack_file(struct archive *archive, const Folder *folder, const char *name, Arena *arena,
                      Bytes *content, Error *err) {
    const char *path = *name == '/' ? name : PRINT(arena, "%s/%s", folder->path, name);
    FILE *file;
    struct stat status;
    TRY(open_file(path, arena, &file, &status, err));
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > MAX_FILE_BYTES)
        return FAIL(ERROR_INVALID, "%s is not a file of at most %zu GiB", path,
                    MAX_FILE_BYTES >> 30);
    SET(folder->packed, json_string_value(KEEP(arena, file_identity(&status))), json_null());
    char *data = NEW(arena, char, (size_t)status.st_size);
    *content = (Bytes){data, fread(data, 1, (size_t)status.st_size, file)};
    if (ferror(file))
        return FAIL(ERROR_INTERNAL, "%s: %s", path, strerror(errno));
    struct archive_entry *entry = archive_entry_new();
    TRY(arena_defer(arena, free_entry, entry, err));
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)content->size);
    return (archive_write_header(archive, entry) == ARCHIVE_OK &&
            archive_write_data(archive, data, content->size) >= 0) ||
           FAIL(ERROR_INTERNAL, "cannot pack %s: %s", path, archive_error_string(archive));
}

static bool pack_folder(const Folder *folder, FILE *out, Error *err) {
    SCRATCH(scratch);
    struct archive *archive = archive_write_new();
    TRY(arena_defer(scratch, free_archive, archive, err));
    archive_write_set_format_gnutar(archive);
    archive_write_open_FILE(archive, out);
    Bytes content;
    Manifest manifest;
    TRY(pack_file(archive, folder, MANIFEST_NAME, scratch, &content, err) &&
        manifest_read(content, scratch, &manifest, err));
    for (const ManifestEntry *entry = manifest.entries; entry < manifest.entries + manifest.count;
         entry++) {
        SCRATCH(file);
        TRY(pack_file(archive, folder, entry->file, file, &content, err) ||
            FAIL_IN(MANIFEST_NAME ": line %zu", entry->line));
    }
    return (archive_write_close(archive) == ARCHIVE_OK && fflush(out) == 0) ||
           FAIL(ERROR_INTERNAL, "cannot write a temporary file: %s", strerror(errno));
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to folders are not followed. */
static bool find_skipped(const Folder *folder, Error *err) {
    SCRATCH(scratch);
    char *root = PRINT(scratch, "%s/.", folder->path);
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, compare_names);
    TRY(arena_defer(scratch, close_walk, walk, err));
    for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        SCRATCH(file);
        struct stat status;
        if (stat(entry->fts_path, &status) == 0 && S_ISREG(status.st_mode) &&
            !json_object_get(folder->packed, json_string_value(KEEP(file, file_identity(&status)))))
            APPEND(folder->skipped, json_message(entry->fts_path + strlen(root) + 1));
    }
    return true;
}

/* The path may also be that of an archive, which is sent as it is. */
static bool open_upload(const Folder *folder, Arena *arena, FILE **upload, Error *err) {
    struct stat status;
    TRY(open_file(folder->path, arena, upload, &status, err));
    if (!S_ISDIR(status.st_mode))
        return true;
    *upload = tmpfile();
    return arena_defer(arena, close_file, *upload, err) && pack_folder(folder, *upload, err) &&
           find_skipped(folder, err);
}

static void print_skipped(const json_t *paths, size_t count) {
    if (!count)
        return;
    fprintf(stderr, "warning: skipped %zu file%s that " MANIFEST_NAME " does not list:\n", count,
            count == 1 ? "" : "s");
    const size_t shown = min_size(json_array_size(paths), MOST_SKIPPED_SHOWN);
    for (size_t i = 0; i < shown; i++)
        fprintf(stderr, "  %s\n", json_string_value(json_array_get(paths, i)));
    if (count > shown)
        fprintf(stderr, "  and %zu more\n", count - shown);
}

static void print_report(const char *dataset, const json_t *report, const json_t *state) {
    size_t index;
    json_t *warning;
    json_array_foreach(json_object_get(report, "warnings"), index, warning) {
        fprintf(stderr, "warning: %s\n", json_string_value(warning));
    }
    print_skipped(json_object_get(report, "skipped"),
                  (size_t)json_integer_value(json_object_get(report, "skipped_count")));
    printf("Read %zu files and added %lld rows. %s now has %lld ensembles, with %lld rows after "
           "the cuts.\n",
           json_array_size(json_object_get(report, "files")),
           json_integer_value(json_object_get(report, "rows_added")), dataset,
           json_integer_value(json_object_get(state, "ensemble_count")),
           json_integer_value(json_object_get(state, "rows")));
}

/* One request makes every change, so a refusal leaves nothing behind. */
static bool send_upload(const Client *client, const Options *given, FILE *upload, json_t **report,
                        Error *err) {
    SCRATCH(scratch);
    Buffer *path = CHECKED(buffer_new(scratch, err));
    buffer_print(path, "/v1/datasets/%s/files?create=true", given->dataset);
    if (!isnan(given->discard))
        buffer_print(path, "&discard=%.0f", given->discard);
    if (given->action) {
        const char *action;
        TRY(client_escape(client, given->action, &action, err));
        buffer_print(path, "&action=%s", action);
    }
    return buffer_check(path, err) &&
           client_request(client, "POST", path->data, upload, report, err);
}

static bool import(const char *path, const void *bound, Error *err) {
    SCRATCH(arena);
    const Options *given = bound;
    const Folder folder = {path, KEEP(arena, json_object()), KEEP(arena, json_array())};
    Client client;
    FILE *upload;
    json_t *report, *state;
    TRY(check_plain_name("the dataset", given->dataset, err) && client_open(&client, arena, err) &&
        open_upload(&folder, arena, &upload, err) &&
        send_upload(&client, given, upload, &report, err));
    TRY(client_request(&client, "GET", PRINT(arena, "/v1/datasets/%s", given->dataset), NULL,
                       &state, err));
    print_skipped(folder.skipped, json_array_size(folder.skipped));
    print_report(given->dataset, report, state);
    return true;
}

const Command import_command = {
    "import",
    "DIR",
    "Upload a folder that has a manifest.csv, or an archive of one, to the server at LATFLOW_URL.",
    options,
    sizeof(Options),
    import};
