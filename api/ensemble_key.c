#include "api/ensemble_key.h"

#include <stdio.h>
#include <stdlib.h>

const char *ensemble_key(json_t *parameters, Arena *arena, Error *err) {
    json_t *rounded = json_object(), *value;
    const char *name;
    bool complete = true;
    json_object_foreach(parameters, name, value) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.12g", json_number_value(value));
        complete &= json_object_set_new(rounded, name, json_number(strtod(digits, NULL))) == 0;
    }
    char *key = complete
                    ? json_dumps(rounded, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(12))
                    : NULL;
    json_decref(rounded);
    return arena_defer(arena, free, key, err) ? key : NULL;
}
