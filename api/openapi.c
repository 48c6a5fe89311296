/* The routes that need no token: health, and the OpenAPI document, which is derived from the route
 * and parameter tables. Every helper here returns a new reference. */
#include <ctype.h>

#include "api/access.h"
#include "api/job.h"
#include "api/reply_schemas.h"

static json_t *object_schema(const Param *table);

static json_t *number_schema(const Param *param, bool whole) {
    json_t *schema = json_pack("{s:s}", "type", whole ? "integer" : "number");
    if (param->min != param->max)
        json_object_update_new(schema, json_pack("{s:o, s:o}", "minimum", json_number(param->min),
                                                 "maximum", json_number(param->max)));
    return schema;
}

static json_t *array_schema(json_t *items, double most) {
    return json_pack("{s:s, s:o, s:i, s:o}", "type", "array", "items", items, "minItems", 1,
                     "maxItems", json_number(most));
}

static json_t *choice_schema(const char *const *choices) {
    size_t count = 0;
    while (choices[count])
        count++;
    return json_pack("{s:s, s:o}", "type", "string", "enum", json_strings(choices, count));
}

static json_t *nested_schema(const Param *param) {
    if (param->choices)
        return json_pack("{s:[o, o, {s:s}]}", "anyOf", object_schema(param->fields),
                         choice_schema(param->choices), "type", "null");
    if (param->fields->type == PARAM_VARIANT)
        return json_pack("{s:[o, {s:s}]}", "anyOf", object_schema(param->fields), "type", "string");
    return object_schema(param->fields);
}

static json_t *type_schema(const Param *param) {
    switch (param->type) {
    case PARAM_FLAG:
        return json_pack("{s:s}", "type", "boolean");
    case PARAM_SIZE:
        return number_schema(param, true);
    case PARAM_SEED:
        return json_pack("{s:[{s:s, s:i}, {s:s, s:s}]}", "anyOf", "type", "integer", "minimum", 0,
                         "type", "string", "pattern", "^[0-9]+$");
    case PARAM_REAL:
        return number_schema(param, param->whole);
    case PARAM_CHOICE:
        return choice_schema(param->choices);
    case PARAM_SIZES:
        return array_schema(number_schema(param, true), MAX_SIZES);
    case PARAM_NAME:
        return json_pack("{s:s}", "type", "string");
    case PARAM_NAMES:
        return array_schema(json_pack("{s:s}", "type", "string"), param->max);
    case PARAM_REALS:
        return json_pack("{s:[o, o, o]}", "anyOf", number_schema(param, false),
                         array_schema(number_schema(param, false), MAX_LIST_LENGTH),
                         object_schema(range_fields));
    case PARAM_OBJECT:
        return nested_schema(param);
    case PARAM_LIST:
        return array_schema(type_schema(param->item), param->max);
    case PARAM_MAP:
        return json_pack("{s:s, s:o}", "type", "object", "additionalProperties",
                         type_schema(param->item));
    default:
        return json_object();
    }
}

static json_t *field_schema(const Param *param) {
    json_t *schema = type_schema(param);
    json_object_set_new(schema, "description", json_string(param->description));
    if (param->fallback)
        json_object_set_new(schema, "default", json_loads(param->fallback, JSON_DECODE_ANY, NULL));
    return schema;
}

static void add_property(json_t *shape, const Param *param, json_t *schema) {
    json_object_set_new(json_object_get(shape, "properties"), param->name, schema);
    if (param->required)
        json_array_append_new(json_object_get(shape, "required"), json_string(param->name));
}

/* Adds the table's fields to every shape in the list. A variant multiplies the shapes. */
static void add_fields(json_t *shapes, const Param *table) {
    for (const Param *param = table; param->name; param++) {
        size_t index;
        json_t *shape;
        if (!*param->name) {
            add_fields(shapes, param->fields);
        } else if (param->type != PARAM_VARIANT) {
            json_array_foreach(shapes, index, shape) {
                add_property(shape, param, field_schema(param));
            }
        } else {
            json_t *before = json_deep_copy(shapes);
            json_array_clear(shapes);
            for (const Alternative *const *choice = param->alternatives; *choice; choice++) {
                json_t *branch = json_deep_copy(before);
                json_array_foreach(branch, index, shape) {
                    add_property(shape, param,
                                 json_pack("{s:s, s:s}", "const", (*choice)->name, "description",
                                           (*choice)->description));
                }
                add_fields(branch, (*choice)->settings);
                json_array_extend(shapes, branch);
                json_decref(branch);
            }
            json_decref(before);
        }
    }
}

static json_t *object_schema(const Param *table) {
    json_t *shapes = json_pack("[{s:s, s:{}, s:[], s:b}]", "type", "object", "properties",
                               "required", "additionalProperties", false);
    add_fields(shapes, table);
    json_t *schema = json_array_size(shapes) == 1 ? json_incref(json_array_get(shapes, 0))
                                                  : json_pack("{s:O}", "anyOf", shapes);
    json_decref(shapes);
    return schema;
}

static void add_query_keys(json_t *list, const Param *table) {
    for (const Param *param = table; param && param->name; param++)
        if (!*param->name)
            add_query_keys(list, param->fields);
        else
            json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:b, s:o}", "name", param->name,
                                                  "in", "query", "required", param->required,
                                                  "explode", false, "schema", field_schema(param)));
}

static json_t *describe_parameters(const Route *route) {
    json_t *list = json_array();
    const char *variable = strchr(route->path, '{');
    if (variable)
        json_array_append_new(list, json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", variable + 1,
                                              strcspn(variable + 1, "}"), "in", "path", "required",
                                              true, "schema", "type", "string"));
    add_query_keys(list, route->query.table);
    if (route->takes_parameters)
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:s, s:{s:s, s:{s:s}}}", "name", "parameters", "in",
                            "query", "description",
                            "Named numbers, each a key of its own: beta=5.04&am=0.05&ns=6.",
                            "schema", "type", "object", "additionalProperties", "type", "number"));
    return list;
}

static json_t *describe_route(const Route *route) {
    char status[16];
    snprintf(status, sizeof status, "%u", route->status ? route->status : 200);
    json_t *content = json_object();
    if (route->fields.table)
        json_object_set_new(content, "application/json",
                            json_pack("{s:o}", "schema", object_schema(route->fields.table)));
    if (route->body == BODY_FILE)
        json_object_set_new(content, "application/octet-stream", json_object());
    json_t *operation =
        json_pack("{s:s, s:o, s:{s:{s:s, s:o*}, s:{s:s}}}", "summary", route->summary, "parameters",
                  describe_parameters(route), "responses", status, "description", "Success.",
                  "content", route->status == 204 ? NULL : reply_content(route), "4XX", "$ref",
                  "#/components/responses/Problem");
    if (route->fields.table == job_fields)
        json_array_append_new(json_object_get(operation, "parameters"),
                              json_pack("{s:s, s:s, s:{s:s}}", "name", "Idempotency-Key", "in",
                                        "header", "schema", "type", "string"));
    if (strcmp(route->method, "PUT") == 0 && !route->status) /* 201 if it creates the thing */
        json_object_set(json_object_get(operation, "responses"), "201",
                        json_object_get(json_object_get(operation, "responses"), status));
    if (json_object_size(content))
        json_object_set_new(operation, "requestBody", json_pack("{s:O}", "content", content));
    if (route->is_public)
        json_object_set_new(operation, "security", json_array());
    else
        json_object_set_new(operation, "x-role", json_string(role_names[route_role(route)]));
    json_decref(content);
    return operation;
}

static const char DOCUMENT[] =
    "{\"openapi\": \"3.1.0\", \"info\": {\"title\": \"latflow\", \"version\": \"" LATFLOW_VERSION
    "\","
    " \"license\": {\"name\": \"GPL-3.0-or-later\", \"identifier\": \"GPL-3.0-or-later\"}},"
    " \"servers\": [{\"url\": \"/\"}], \"security\": [{\"token\": []}], \"paths\": {},"
    " \"components\": {\"securitySchemes\": {\"token\": {\"type\": \"http\", \"scheme\": "
    "\"bearer\"}},"
    " \"responses\": {\"Problem\": {\"description\": \"RFC 9457; `detail` names the cause.\","
    " \"content\": {\"application/problem+json\": {\"schema\": {\"type\": \"object\", "
    "\"required\": [\"status\", \"title\", \"detail\"]}}}}}}}";

static bool get_openapi(Call *call, Error *err) {
    json_t *document = PARSE(call->arena, DOCUMENT), *paths = json_object_get(document, "paths");
    for (const Route *const *list = all_routes; *list; list++)
        for (const Route *route = *list; route->method; route++) {
            char *method = PRINT(call->arena, "%s", route->method);
            for (char *c = method; *c; c++)
                *c = (char)tolower(*c);
            if (!json_object_get(paths, route->path))
                SET(paths, route->path, json_object());
            SET(json_object_get(paths, route->path), method, describe_route(route));
        }
    SET(json_object_get(document, "components"), "schemas", named_schemas());
    return reply_json(call, json_incref(document), err);
}

static bool get_health(Call *call, Error *err) {
    return reply_json(call,
                      json_pack("{s:s, s:s, s:s}", "status", "ok", "version", LATFLOW_VERSION,
                                "instruction_set", kernels()->name),
                      err);
}

const Route service_routes[] = {
    {"GET", "/v1/health", get_health, "Whether the server is up, and its version.",
     .is_public = true},
    {"GET", "/v1/openapi.json", get_openapi, "This document.", .is_public = true},
    {0},
};
