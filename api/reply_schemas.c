/* Schemas are written as sketches:
 *   string, number...  a JSON type          Name     one of SHARED
 *   [T]                a list of T          {*: T}   an object whose every field is T
 *   {a: T, b?: U}      b may be absent      T | U    either        T & U    both */
#include "api/reply_schemas.h"

#include <ctype.h>

#define PAGE_OF(item) "{items: [" item "], next: integer | null}"

// clang-format off
static const Pair SHARED[] = {
    {"Number", "number | null"},
    {"Estimate", "{value: number, error: Number} | null"},
    {"Parameters", "{*: number}"},
    {"Warned", "{warnings: [string]}"},
    {"Table", "{columns: [string], rows: [[Number]]}"},
    {"Token", "{name: string, role: string, created: string, expires: string | null, expired: boolean}"},
    {"Dataset", "{name: string, owner: string, action: object | null, volume: {*: number},"
                " revision: integer, created: string, ensemble_count: integer, rows: integer}"},
    {"Ensemble", "{id: integer, parameters: Parameters, rows: integer, streams: integer, chains:"
                 " [{stream: string, rows: integer, discard: integer, columns: [string], digest: string}]}"},
    {"WholeDataset", "Dataset & {ensembles: [Ensemble]}"},
    {"OfEnsemble", "{ensemble: integer, parameters: Parameters}"},
    {"Job", "{id: integer, kind: string, state: string, owner: string, priority: integer,"
            " after: [integer], parent: integer | null, memory_mb: integer | null, progress: number,"
            " spec: object, result: Warned | null, error: string | null, cpu_seconds: number,"
            " build: string | null, created: string, started: string | null, finished: string | null}"},
    {"Model", "{name: string, version: integer, owner: string, stale: boolean, created: string}"},
    {"WholeModel", "Model & {method: string, provenance: object, observables?: [string], support?:"
                   " [{fixed: Parameters, conditions: {*: [number]}, replicas: integer, families: [object]}]}"},
    {"OfModel", "Warned & {model: string, version: integer, stale: boolean}"},
    {"Answer", "OfModel & {parameters: Parameters, extrapolated: boolean, bridged: boolean}"},
    {"Moments", "{observable: string, mean: Estimate, variance: Estimate, susceptibility: Estimate,"
                " skewness: Estimate, kurtosis: Estimate}"},
    {"Histogram", "{edges: [number | [number]], density: [Number | [Number]],"
                  " error: null | [Number | [Number]]}"},
    {"Section", "{parameters: Parameters, range: null | [number],"
                " transitions: [{beta_pc: Estimate, width: Number}]}"},
};

/* A reply that is not JSON gives its content type. */
static const Pair REPLIES[] = {
    {"GET /", "text/html"},
    {"GET /assets/{name}", "*/*"},
    {"GET /v1/health", "{status: string, version: string, instruction_set: string}"},
    {"GET /v1/openapi.json", "{openapi: string, paths: object}"},
    {"GET /v1/metrics", "text/plain"},
    {"POST /v1/tokens", "Token & {token: string}"},
    {"GET /v1/tokens", PAGE_OF("Token")},
    {"GET /v1/whoami", "Token & {usage: {jobs: integer, storage_mb: number},"
                       " quota: {jobs: Number, storage_mb: Number}}"},
    {"GET /v1/datasets", PAGE_OF("Dataset")},
    {"GET /v1/datasets/{name}", "WholeDataset"},
    {"PUT /v1/datasets/{name}", "WholeDataset"},
    {"POST /v1/datasets/{name}/files",
     "Warned & {rows_added: integer, rows_replaced: integer, rows_dropped: integer, files:"
     " [{file: string | null, ensemble: integer | null, stream: string, outcome: string}]}"},
    {"GET /v1/datasets/{name}/survey",
     "Warned & {dataset: string, observable: string, ensembles: [{id: integer, parameters: Parameters,"
     " mean: Estimate, next: integer | null, overlap_with_next: Number}]}"},
    {"GET /v1/ensembles/{id}", "Ensemble & {dataset: string}"},
    {"PATCH /v1/ensembles/{id}", "Ensemble & {dataset: string}"},
    {"GET /v1/ensembles/{id}/history", "OfEnsemble & Table & {streams: [string]}"},
    {"GET /v1/ensembles/{id}/moments", "OfEnsemble & Moments & Warned & {tau_int: Estimate, reliable: boolean}"},
    {"GET /v1/ensembles/{id}/histogram", "OfEnsemble & Histogram & Warned"},
    {"GET /v1/ensembles/{id}/outline",
     "{ensemble: integer, observable: string, from: integer, to: integer, rows_per_bucket: integer}"},
    {"POST /v1/jobs", "Job"},
    {"GET /v1/jobs", PAGE_OF("Job")},
    {"GET /v1/jobs/{id}", "Job"},
    {"POST /v1/jobs/{id}/cancel", "Job"},
    {"GET /v1/jobs/{id}/metrics",
     PAGE_OF("{name: string, step: integer, value: number, stage: integer, task: integer}")},
    {"GET /v1/jobs/{id}/events", "text/event-stream"},
    {"GET /v1/jobs/{id}/rows", "Table & {job: integer}"},
    {"GET /v1/jobs/{id}/configurations", "application/octet-stream"},
    {"GET /v1/analyses", PAGE_OF("{id: integer, kind: string, state: string, spec: object}")},
    {"GET /v1/models", PAGE_OF("Model")},
    {"GET /v1/models/{name}", "WholeModel"},
    {"GET /v1/models/{name}/file", "application/octet-stream"},
    {"PUT /v1/models/{name}/file", "WholeModel"},
    {"GET /v1/models/{name}/samples", "Answer & Table & {includes_noise: boolean, seed: integer | string}"},
    {"GET /v1/models/{name}/moments", "Answer & Moments & {error_budget: object | null}"},
    {"GET /v1/models/{name}/histogram", "Answer & Histogram"},
    {"POST /v1/models/{name}/log-density", "Answer & {includes_noise: boolean, log_density: [Number]}"},
    {"GET /v1/models/{name}/scan", "OfModel & Section & {observable: string, points:"
                                   " [{coupling: number, supported: boolean, bridged: boolean}]}"},
    {"GET /v1/models/{name}/line", "OfModel & {observable: string, points: [Section]}"},
};
// clang-format on

static bool take(const char **rest, char sign) {
    *rest += strspn(*rest, " ");
    const bool found = **rest == sign;
    *rest += found;
    return found;
}

static json_t *take_word(const char **rest) {
    const char *word = *rest + strspn(*rest, " ");
    *rest = word + strcspn(word, " ?:,|&]}");
    return json_stringn(word, (size_t)(*rest - word));
}

static json_t *read_sketch(const char **rest);

static json_t *read_fields(const char **rest) {
    json_t *properties = json_object(), *required = json_array();
    do {
        json_t *name = take_word(rest);
        if (!take(rest, '?'))
            json_array_append(required, name);
        take(rest, ':');
        json_object_set_new(properties, json_string_value(name), read_sketch(rest));
        json_decref(name);
    } while (take(rest, ','));
    return json_pack("{s:s, s:o, s:o}", "type", "object", "properties", properties, "required",
                     required);
}

static json_t *read_term(const char **rest) {
    json_t *schema;
    if (take(rest, '[')) {
        schema = json_pack("{s:s, s:o}", "type", "array", "items", read_sketch(rest));
        take(rest, ']');
    } else if (take(rest, '{')) {
        schema = take(rest, '*') && take(rest, ':')
                     ? json_pack("{s:s, s:o}", "type", "object", "additionalProperties",
                                 read_sketch(rest))
                     : read_fields(rest);
        take(rest, '}');
    } else {
        const bool is_shared = isupper(**rest);
        json_t *word = take_word(rest);
        schema = is_shared
                     ? json_pack("{s:s+}", "$ref", "#/components/schemas/", json_string_value(word))
                     : json_pack("{s:O}", "type", word);
        json_decref(word);
    }
    return schema;
}

static json_t *read_sketch(const char **rest) {
    json_t *first = read_term(rest);
    const char *joint = take(rest, '|') ? "anyOf" : take(rest, '&') ? "allOf" : NULL;
    return joint ? json_pack("{s:[o, o]}", joint, first, read_sketch(rest)) : first;
}

static json_t *schema_of(const char *sketch) {
    return read_sketch(&sketch);
}

json_t *reply_content(const Route *route) {
    char key[128];
    snprintf(key, sizeof key, "%s %s", route->method, route->path);
    for (const Pair *reply = REPLIES; reply < REPLIES + COUNT_OF(REPLIES); reply++) {
        if (strcmp(reply->key, key) != 0)
            continue;
        if (strchr(reply->value, '/'))
            return json_pack("{s:{}}", reply->value);
        json_t *content =
            json_pack("{s:{s:o}}", "application/json", "schema", schema_of(reply->value));
        if (route->query.table && param_find(route->query.table, "format"))
            json_object_update_new(
                content, json_pack("{s:{}, s:{}}", "text/csv", "application/octet-stream"));
        return content;
    }
    return json_object();
}

json_t *named_schemas(void) {
    json_t *schemas = json_object();
    for (const Pair *shared = SHARED; shared < SHARED + COUNT_OF(SHARED); shared++)
        json_object_set_new(schemas, shared->key, schema_of(shared->value));
    return schemas;
}
