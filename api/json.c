#include "api/json.h"

#include <stdio.h>
#include <stdlib.h>

static void release_value(void *value) {
    json_decref(value);
}

json_t *json_keep(Arena *arena, json_t *value, Error *err) {
    return arena_defer(arena, release_value, value, err) ? value : NULL;
}

json_t *json_parse(Bytes text, Arena *arena, Error *err) {
    json_error_t problem;
    json_t *value = json_loadb(text.size ? text.data : "", text.size,
                               JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (value)
        return json_keep(arena, value, err);
    error_set(err, ERROR_MALFORMED, "the JSON is not valid at line %d, column %d: %s", problem.line,
              problem.column, problem.text);
    return NULL;
}

const char *json_text(const json_t *value, bool exact, Arena *arena, Error *err) {
    char *text =
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(exact ? 17 : 15));
    return arena_defer(arena, free, text, err) ? text : NULL;
}

json_t *json_number(double value) {
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value)
                                                       : json_real(value);
}

json_t *json_numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_number(values[i]));
    return array;
}

json_t *json_strings(const char *const *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(values[i]));
    return array;
}

json_t *json_estimate(Estimate estimate) {
    if (!isfinite(estimate.value))
        return json_null();
    return json_pack("{s:f, s:o}", "value", estimate.value, "error",
                     isfinite(estimate.error) ? json_real(estimate.error) : json_null());
}

json_t *json_message(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char ascii[sizeof(Error)];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (char *c = ascii; *c; c++)
        *c = (char)(*c & 0x80 ? '?' : *c);
    return json_string(ascii);
}

json_t *json_warnings(const Notes *notes) {
    json_t *array = json_array();
    for (size_t i = 0; i < notes->count; i++)
        json_array_append_new(array, json_message(notes->text[i]));
    return array;
}
