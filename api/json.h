/* JSON values owned by arenas, and the conventions of the API's numbers. */
#pragma once

#include <jansson.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/notes.h"
#include "core/base/numeric.h"

/* Gives a new reference to the arena. NULL, from a failed constructor, is passed on as an error. */
json_t *json_keep(Arena *arena, json_t *value, Error *err) MUST_CHECK;
#define KEEP(arena, value) CHECKED(json_keep(arena, value, err))

/* Both return NULL on failure. Text is written with 15 significant digits, or exactly. */
json_t *json_parse(Bytes text, Arena *arena, Error *err) MUST_CHECK;
const char *json_text(const json_t *value, bool exact, Arena *arena, Error *err) MUST_CHECK;
#define PARSE(arena, text) CHECKED(json_parse((Bytes){text, strlen(text)}, arena, err))

/* The rest return new references. A whole number is an integer, and what is not finite is null. */
json_t *json_number(double value);
json_t *json_numbers(const double *values, size_t count);
json_t *json_strings(const char *const *values, size_t count);
json_t *json_estimate(Estimate estimate);
json_t *json_warnings(const Notes *notes);

/* A message, which may quote the user's bytes or have been cut inside a character. */
json_t *json_message(const char *text);

/* Sets a field, taking the reference to `value`. */
#define SET(object, key, value) TRY(json_object_set_new(object, key, value) == 0 || OUT_OF_MEMORY())
#define APPEND(array, value) TRY(json_array_append_new(array, value) == 0 || OUT_OF_MEMORY())
