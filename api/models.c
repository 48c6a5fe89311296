/* Stored models: their provenance and support, and the portable file. */
#include "api/classifier_reply.h"
#include "api/jobs/samplers.h"
#include "api/model_reply.h"
#include "api/statistics_reply.h"
#include "db/digest.h"

#define FILE_MAGIC "LATFLOWM"
enum { MAGIC_SIZE = 8, FILE_VERSION = 1, CHECKSUM_SIZE = sizeof(Digest) - 1 };

static json_t *describe_row(const void *model) {
    const ModelRow *row = model;
    return json_pack("{s:s, s:I, s:b, s:s, s:s}", "name", row->name, "version",
                     (json_int_t)row->version, "stale", row->stale != 0, "created", row->created,
                     "owner", row->owner);
}

static bool list_models(Call *call, Error *err) {
    SCRATCH(scratch);
    const Page *page = call->query;
    ModelRow *rows;
    size_t count;
    return model_list(BEGIN(call->service->db, DB_READ, scratch), (int64_t)page->cursor,
                      page->limit + 1, scratch, &rows, &count, err) &&
           reply_page(call, page, rows, count, sizeof *rows, describe_row, err);
}

static json_t *describe_family(const Model *model, const ModelPart *part, size_t index) {
    const Grid *grid = &part->grid;
    const Family *family = &grid->family[index];
    const FamilyEvidence *evidence = &part->evidence.family[index];
    json_t *ensembles = json_array();
    for (size_t s = family->first; s < family->first + family->count; s++) {
        const SiteEvidence *site = &part->evidence.site[s];
        json_array_append_new(
            ensembles,
            json_pack("{s:o, s:o, s:o, s:o}", "parameters",
                      json_parameters(&model->schema, grid_site(grid, s), NO_PARAMETER), "rows",
                      json_number(site->rows), "tau_int", json_number(site->tau),
                      "overlap_with_next",
                      json_number(s + 1 < family->first + family->count ? site->overlap : NAN)));
    }
    return json_pack("{s:o, s:b, s:I, s:b, s:b, s:o}", "parameters",
                     json_parameters(&model->schema, grid_family_site(grid, index), grid->scan),
                     "two_phases", evidence->two_phases, "tunnellings",
                     (json_int_t)evidence->tunnellings, "stuck", evidence->stuck,
                     "valley_unsampled", evidence->valley_unsampled, "ensembles", ensembles);
}

static json_t *describe_part(const Model *model, const ModelPart *part) {
    const Schema *schema = &model->schema;
    json_t *fixed = json_parameters(schema, part->grid.at, NO_PARAMETER), *ranges = json_object(),
           *families = json_array();
    size_t conditions[MAX_CONDITIONS];
    const size_t count = grid_conditions(&part->grid, conditions);
    for (const size_t *p = conditions; p < conditions + count; p++) {
        Axis range = axis_empty(1);
        for (size_t s = 0; s < part->grid.sites; s++)
            axis_cover(&range, &grid_site(&part->grid, s)[*p], 1);
        json_object_del(fixed, schema->parameter[*p].name);
        json_object_set_new(ranges, schema->parameter[*p].name,
                            json_numbers((double[]){range.low, range.high}, 2));
    }
    for (size_t f = 0; f < part->grid.families; f++)
        json_array_append_new(families, describe_family(model, part, f));
    return json_pack("{s:o, s:o, s:I, s:I, s:o}", "fixed", fixed, "conditions", ranges, "replicas",
                     (json_int_t)part->resampled + 1, "left_out_fits",
                     (json_int_t)(part->fits - part->resampled - 1), "families", families);
}

static bool open_with_provenance(Call *call, const char *reference, Arena *arena, OpenModel *opened,
                                 const char **provenance, Error *err) {
    SCRATCH(scratch);
    return model_cache_open_any(&call->service->models, call->service->db, reference, arena, opened,
                                err) &&
           model_provenance(BEGIN(call->service->db, DB_READ, scratch), opened->row->id, arena,
                            provenance, err);
}

static bool add_density_model(json_t *reply, const Model *model, Error *err) {
    SCRATCH(scratch);
    json_t *observables = KEEP(scratch, json_array()), *support = KEEP(scratch, json_array());
    for (size_t o = 0; o < model->schema.observables; o++)
        APPEND(observables, json_string(model->schema.observable[o].name));
    for (size_t p = 0; p < model->parts; p++)
        APPEND(support, describe_part(model, &model->part[p]));
    SET(reply, "method", json_string(model->method->choice.name));
    SET(reply, "observables", json_incref(observables));
    SET(reply, "support", json_incref(support));
    return true;
}

static bool reply_model(Call *call, const char *reference, Error *err) {
    SCRATCH(scratch);
    OpenModel opened;
    const char *provenance;
    TRY(open_with_provenance(call, reference, scratch, &opened, &provenance, err));
    json_t *reply = KEEP(scratch, describe_row(opened.row));
    TRY(opened.model     ? add_density_model(reply, opened.model, err)
        : opened.sampler ? add_sampler(reply, opened.sampler, err)
                         : add_classifier(reply, opened.classifier, err));
    SET(reply, "provenance", json_incref(PARSE(scratch, provenance)));
    return reply_json(call, json_incref(reply), err);
}

static bool get_model(Call *call, Error *err) {
    return reply_model(call, call->target, err);
}

static bool delete_model(Call *call, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    ModelRow *row;
    TRY(model_find(tx, call->target, scratch, &row, err));
    if (!strchr(call->target, '@'))
        return FAIL(ERROR_INVALID, "name the version to delete, such as %s@%lld", row->name,
                    (long long)row->version);
    return model_delete(tx, row->id, err) && db_commit(tx, err) &&
           db_shrink(call->service->db, err);
}

/* Between the magic and the checksum. */
static bool file_codec(Codec *codec, const char **provenance, Bytes *content, Error *err) {
    size_t version = FILE_VERSION;
    codec_size(codec, &version, SIZE_MAX);
    if (version != FILE_VERSION)
        return FAIL(
            ERROR_INVALID,
            "the model file has version %zu, and this latflow reads version %d; upgrade latflow",
            version, FILE_VERSION);
    codec_text(codec, provenance);
    codec_bytes(codec, content);
    return codec_finish(codec, err);
}

static bool get_file(Call *call, Error *err) {
    SCRATCH(scratch);
    OpenModel opened;
    const char *provenance;
    TRY(open_with_provenance(call, call->target, scratch, &opened, &provenance, err));
    Buffer *file = CHECKED(buffer_new(call->arena, err));
    Codec codec = codec_writer(file);
    buffer_append(file, FILE_MAGIC, MAGIC_SIZE);
    TRY(file_codec(&codec, &provenance, &opened.stored, err));
    buffer_append(file, digest_of(&(Bytes){file->data, file->size}, 1).hex, CHECKSUM_SIZE);
    call->response.content_type = "application/octet-stream";
    call->response.body = buffer_bytes(file);
    reply_header(call, "Latflow-Version",
                 PRINT(call->arena, "%lld", (long long)opened.row->version));
    return buffer_check(file, err);
}

static bool read_file(Bytes file, Arena *arena, NewModel *model, Error *err) {
    if (file.size < MAGIC_SIZE + CHECKSUM_SIZE || memcmp(file.data, FILE_MAGIC, MAGIC_SIZE) != 0)
        return FAIL(ERROR_INVALID, "the body is not a latflow model file");
    file.size -= CHECKSUM_SIZE;
    if (memcmp(digest_of(&file, 1).hex, file.data + file.size, CHECKSUM_SIZE) != 0)
        return FAIL(ERROR_INVALID, "the model file is damaged: its checksum does not match (send "
                                   "it with curl --data-binary)");
    Codec codec = codec_reader((Bytes){file.data + MAGIC_SIZE, file.size - MAGIC_SIZE}, arena);
    return (file_codec(&codec, &model->provenance, &model->content, err) &&
            open_model_read(&(OpenModel){.stored = model->content}, arena, err) &&
            json_parse((Bytes){model->provenance, strlen(model->provenance)}, arena, err)) ||
           FAIL_IN("the model file");
}

static bool put_file(Call *call, Error *err) {
    SCRATCH(scratch);
    NewModel model = {call->target};
    int64_t version;
    TRY(check_plain_name("the model's name", model.name, err) &&
        read_file(call->body, scratch, &model, err));
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    return model_add(tx, &model, &version, err) && db_commit(tx, err) &&
           reply_model(call, PRINT(scratch, "%s@%lld", model.name, (long long)version), err);
}

const Route model_routes[] = {
    {"GET", "/v1/models", list_models, "List every version of every model.",
     SHAPE(page_fields, Page)},
    {"GET", "/v1/models/{name}", get_model,
     "A model's support and provenance. NAME is the latest version; NAME@3 is fixed."},
    {"DELETE", "/v1/models/{name}", delete_model, "Delete one version, given as NAME@VERSION.",
     .status = 204},
    {"GET", "/v1/models/{name}/file", get_file, "The portable model file.", .heavy = true},
    {"PUT", "/v1/models/{name}/file", put_file, "Store a model file as a new version of this name.",
     .body = BODY_FILE, .status = 201, .heavy = true},
    {0},
};
