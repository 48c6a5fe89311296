/* An ensemble's parameters, as a path or a program's log gives them. */
#pragma once

#include "core/base/arena.h"

enum { MOST_FOUND_PARAMETERS = 16, LONGEST_FOUND_NAME = 31 };

/* A zeroed one is empty. */
typedef struct {
    size_t count;
    struct {
        char name[LONGEST_FOUND_NAME + 1];
        double value;
    } item[MOST_FOUND_PARAMETERS];
} FoundParameters;

/* A usual parameter's spelling, whatever the case given; NULL for any other name. */
const char *known_parameter(const char *name);

/* NaN if it is absent. */
double found_value(const FoundParameters *found, const char *name);

/* Fails if the parameter already has another value. */
bool found_add(FoundParameters *found, const char *name, double value, Error *err);

/* As the names of several quarks' masses: am, am_s, am_c; NULL beyond those. */
const char *quark_mass_name(size_t quark);
