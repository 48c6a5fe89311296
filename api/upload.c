/* Uploads: one measurement file, or an archive of a folder with its manifest. */
#include "api/import.h"
#include "api/parameter_names.h"
#include "api/route.h"
#include "core/table/archive.h"
#include "core/table/manifest.h"
#include "core/table/table.h"

enum { MOST_SKIPPED_TOLD = 1000 };

typedef struct {
    const char *stream;
    double discard;
    Names columns;
    bool create;
    const char *action;
} UploadQuery;

static const Param upload_query[] = {
    {PARAM(UploadQuery, stream, PARAM_NAME), "The chain that a single file belongs to."},
    {PARAM(UploadQuery, discard, PARAM_REAL),
     "Leading rows of each stream to leave out of analyses. A manifest's own value wins.", 0,
     MAX_TABLE_ROWS, .whole = true},
    {PARAM(UploadQuery, columns, PARAM_NAMES), "The columns' names, in place of a header.",
     .max = MAX_COLUMNS},
    {PARAM(UploadQuery, create, PARAM_FLAG), "Create the dataset if it is new.",
     .fallback = "false"},
    {PARAM(UploadQuery, action, PARAM_NAME),
     "Set the dataset's action: the name of a usual one, or JSON.", .max = 4096},
    {0},
};

typedef struct {
    const UploadQuery *query;
    json_t *parameters; /* of the query */
    Bytes body;
    Import *import;
} Upload;

typedef struct {
    Manifest manifest;
    const char *root; /* the manifest's folder, with its slash */
    json_t *unread;   /* path -> position in the manifest */
    json_t *skipped;  /* the first paths that it does not list */
    size_t skipped_count;
} Folder;

/* The manifest nearest to the archive's root; there must be only one. */
static bool find_manifest(Bytes content, Arena *arena, Folder *folder, Error *err) {
    SCRATCH(scratch);
    Archive archive;
    Bytes text = {0};
    size_t least_depth = SIZE_MAX, found = 0;
    TRY(archive_open(&archive, content, scratch, err) && archive_next(&archive, err));
    while (archive.path) {
        size_t depth = 0;
        const char *name = archive.path;
        for (; strchr(name, '/'); depth++)
            name = strchr(name, '/') + 1;
        if (strcmp(name, MANIFEST_NAME) == 0 && depth <= least_depth) {
            found = depth < least_depth ? 1 : found + 1;
            least_depth = depth;
            folder->root = PRINT(arena, "%.*s", (int)(name - archive.path), archive.path);
            TRY(found > 1 || archive_content(&archive, scratch, &text, err) ||
                FAIL_IN(MANIFEST_NAME));
        }
        TRY(archive_next(&archive, err));
    }
    if (found != 1)
        return FAIL(ERROR_INVALID, found ? "the archive has several " MANIFEST_NAME
                                           " files; upload each folder on its own"
                                         : "the archive has no " MANIFEST_NAME
                                           ", which lists the files and their parameters");
    return manifest_read(text, arena, &folder->manifest, err);
}

static bool index_entries(Folder *folder, Arena *arena, Error *err) {
    folder->unread = KEEP(arena, json_object());
    for (size_t i = 0; i < folder->manifest.count; i++) {
        const ManifestEntry *entry = &folder->manifest.entries[i];
        const char *path = PRINT(arena, "%s%s", folder->root, entry->file);
        if (json_object_get(folder->unread, path))
            return FAIL(ERROR_INVALID, MANIFEST_NAME ": line %zu lists %s a second time",
                        entry->line, entry->file);
        TRY(json_object_set_new_nocheck(folder->unread, path, json_integer((json_int_t)i)) == 0 ||
            OUT_OF_MEMORY());
    }
    return true;
}

static bool import_entry(const Upload *upload, const Manifest *manifest, const ManifestEntry *entry,
                         Archive *archive, Error *err) {
    SCRATCH(scratch);
    const UploadQuery *query = upload->query;
    ImportFile file = {entry->file,
                       {0},
                       KEEP(scratch, json_copy(upload->parameters)),
                       entry->stream,
                       isnan(entry->discard) ? query->discard : entry->discard,
                       query->columns};
    for (size_t p = 0; p < manifest->parameters.count; p++) {
        const char *name = manifest->parameters.values[p];
        TRY(check_plain_name(MANIFEST_NAME ": the parameter", name, err));
        TRY(check_not_misspelt(name, upload_query, err) || FAIL_IN(MANIFEST_NAME));
        if (json_object_get(upload->parameters, name))
            return FAIL(ERROR_INVALID, "%s is given both in the query and in " MANIFEST_NAME, name);
        SET(file.parameters, name, json_number(entry->parameters[p]));
    }
    return (archive_content(archive, scratch, &file.content, err) || FAIL_IN("%s", entry->file)) &&
           import_file(upload->import, &file, err);
}

static bool import_folder(const Upload *upload, Folder *folder, Error *err) {
    SCRATCH(scratch);
    if (upload->query->stream)
        return FAIL(ERROR_INVALID,
                    "stream applies to a single file; an archive's streams go in " MANIFEST_NAME);
    Archive archive;
    TRY(find_manifest(upload->body, scratch, folder, err) && index_entries(folder, scratch, err));
    TRY(archive_open(&archive, upload->body, scratch, err) && archive_next(&archive, err));
    const char *manifest_path = PRINT(scratch, "%s" MANIFEST_NAME, folder->root);
    while (archive.path) {
        const json_t *position = json_object_get(folder->unread, archive.path);
        if (position)
            TRY(import_entry(upload, &folder->manifest,
                             &folder->manifest.entries[json_integer_value(position)], &archive,
                             err));
        else if (strcmp(archive.path, manifest_path) != 0 &&
                 folder->skipped_count++ < MOST_SKIPPED_TOLD)
            APPEND(folder->skipped, json_message(archive.path));
        json_object_del(folder->unread, archive.path);
        TRY(archive_next(&archive, err));
    }
    if (!json_object_size(folder->unread))
        return true;
    const ManifestEntry *missing =
        &folder->manifest
             .entries[json_integer_value(json_object_iter_value(json_object_iter(folder->unread)))];
    return FAIL(ERROR_INVALID, MANIFEST_NAME ": line %zu lists %s, which is not in the archive",
                missing->line, missing->file);
}

static bool import_lone_file(const Upload *upload, Error *err) {
    SCRATCH(scratch);
    const UploadQuery *query = upload->query;
    if (!json_object_size(upload->parameters))
        return decompress(&(Bytes){upload->body.data, upload->body.size}, scratch, err) &&
               FAIL(ERROR_INVALID, "the body is no tar or zip archive; for a single file, give its "
                                   "parameters in the query, such as ?beta=5.04&am=0.05&ns=6&nt=4");
    return import_file(upload->import,
                       &(ImportFile){NULL, upload->body, upload->parameters, query->stream,
                                     query->discard, query->columns},
                       err);
}

static bool read_parameters(json_t *given, json_t *parameters, Error *err) {
    const char *key;
    json_t *value;
    json_object_foreach(given, key, value) {
        const char *name = usual_parameter_name(key);
        TRY(check_not_misspelt(name, upload_query, err));
        if (json_object_get(parameters, name))
            return FAIL(ERROR_INVALID, "%s is given twice", name);
        SET(parameters, name, json_incref(value));
    }
    return true;
}

static bool read_action(const char *text, json_t *settings, Error *err) {
    SCRATCH(scratch);
    json_t *action = *text == '{' ? json_parse((Bytes){text, strlen(text)}, scratch, err)
                                  : KEEP(scratch, json_string(text));
    TRY(action || FAIL_IN("action"));
    SET(settings, "action", json_incref(action));
    return true;
}

static bool post_files(Call *call, Error *err) {
    SCRATCH(scratch);
    const UploadQuery *query = call->query;
    Upload upload = {query, KEEP(scratch, json_object()), call->body};
    const ImportTarget target = {call->target, query->create, KEEP(scratch, json_object())};
    Folder folder = {.skipped = KEEP(scratch, json_array())};
    json_t *report;
    TRY(read_parameters(call->parameters, upload.parameters, err) &&
        (!query->action || read_action(query->action, target.settings, err)));
    TRY(service_lock_data(call->service, scratch, err) &&
        import_open(call->service->db, &target, scratch, &upload.import, err));
    TRY(is_archive(call->body) ? import_folder(&upload, &folder, err)
                               : import_lone_file(&upload, err));
    TRY(import_publish(upload.import, &report, err));
    SET(report, "skipped", json_incref(folder.skipped));
    SET(report, "skipped_count", json_integer((json_int_t)folder.skipped_count));
    return reply_json(call, json_incref(report), err);
}

const Route upload_routes[] = {
    {"POST", "/v1/datasets/{name}/files", post_files,
     "Add one measurement file, or a tar or zip of a folder with manifest.csv. All or nothing.",
     SHAPE(upload_query, UploadQuery), .body = BODY_FILE, .takes_parameters = true},
    {0},
};
