/* `latflow import`: packs the files that a folder's manifest lists, and uploads them. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/stat.h>

#include "core/table/manifest.h"
#include "core/table/reader.h"
#include "server/client.h"
#include "server/options.h"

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

/* Reads a file of the folder, and adds it to the archive. */
static bool pack_file(struct archive *archive, const char *folder, const char *name, Arena *arena,
                      Bytes *content, Error *err) {
    const char *path = *name == '/' ? name : PRINT(arena, "%s/%s", folder, name);
    FILE *file;
    struct stat status;
    TRY(open_file(path, arena, &file, &status, err));
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > MAX_FILE_BYTES)
        return FAIL(ERROR_INVALID, "%s is not a file of at most %zu GiB", path,
                    MAX_FILE_BYTES >> 30);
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

static bool pack_folder(const char *folder, FILE *out, Error *err) {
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

static bool open_upload(const char *path, Arena *arena, FILE **upload, Error *err) {
    struct stat status;
    TRY(open_file(path, arena, upload, &status, err));
    if (!S_ISDIR(status.st_mode))
        return true;
    *upload = tmpfile();
    return arena_defer(arena, close_file, *upload, err) && pack_folder(path, *upload, err);
}

static void print_report(const char *dataset, const json_t *report, const json_t *state) {
    size_t index;
    json_t *warning;
    json_array_foreach(json_object_get(report, "warnings"), index, warning) {
        fprintf(stderr, "warning: %s\n", json_string_value(warning));
    }
    printf("Read %zu files and added %lld rows. %s now has %lld ensembles, with %lld rows after "
           "the cuts.\n",
           json_array_size(json_object_get(report, "files")),
           json_integer_value(json_object_get(report, "rows_added")), dataset,
           json_integer_value(json_object_get(state, "ensemble_count")),
           json_integer_value(json_object_get(state, "rows")));
}

/* If the upload is refused, the dataset goes back to what it was. */
static bool import(const char *folder, const void *bound, Error *err) {
    SCRATCH(arena);
    const Options *given = bound;
    Client client;
    FILE *upload;
    TRY(check_plain_name("the dataset", given->dataset, err) && client_open(&client, arena, err) &&
        open_upload(folder, arena, &upload, err));
    const char *path = PRINT(arena, "/v1/datasets/%s", given->dataset);
    const char *files = isnan(given->discard)
                            ? PRINT(arena, "%s/files", path)
                            : PRINT(arena, "%s/files?discard=%.0f", path, given->discard);
    json_t *settings = KEEP(arena, json_object()), *before, *report, *after;
    if (given->action)
        SET(settings, "action",
            *given->action == '{' ? json_incref(PARSE(arena, given->action))
                                  : json_string(given->action));
    const bool existed = client_request(&client, "GET", path, NULL, &before, err);
    TRY((existed || err->kind == ERROR_NOT_FOUND) &&
        client_send_json(&client, "PUT", path, settings, &after, err));
    if (!client_request(&client, "POST", files, upload, &report, err)) {
        Error undoing;
        if (!(existed ? client_send_json(&client, "PUT", path,
                                         KEEP(arena, json_pack("{s:O}", "action",
                                                               json_object_get(before, "action"))),
                                         &after, &undoing)
                      : client_request(&client, "DELETE", path, NULL, &after, &undoing)))
            fprintf(stderr, "latflow: the dataset's settings could not be restored: %s\n",
                    undoing.message);
        return false;
    }
    TRY(client_request(&client, "GET", path, NULL, &after, err));
    print_report(given->dataset, report, after);
    return true;
}

const Command import_command = {
    "import",
    "DIR",
    "Upload a folder that has a manifest.csv, or an archive of one, to the server at LATFLOW_URL.",
    options,
    sizeof(Options),
    import};
