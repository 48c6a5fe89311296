#include "core/table/parameters.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/base/numeric.h"

const char *known_parameter(const char *name) {
    static const char *const known[] = {"beta", "am", "ns", "nt", "nf", "mu_i", "kappa"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasecmp(name, known[i]) == 0)
            return known[i];
    return NULL;
}

double found_value(const FoundParameters *found, const char *name) {
    for (size_t i = 0; i < found->count; i++)
        if (strcmp(found->item[i].name, name) == 0)
            return found->item[i].value;
    return NAN;
}

bool found_add(FoundParameters *found, const char *name, double value, Error *err) {
    const double before = found_value(found, name);
    if (!isfinite(value))
        return FAIL(ERROR_INVALID, "%s is not a finite number", name);
    if (!isnan(before))
        return same_value(before, value) ||
               FAIL(ERROR_INVALID, "%s is both %.12g and %.12g", name, before, value);
    if (found->count == MOST_FOUND_PARAMETERS)
        return FAIL(ERROR_INVALID, "there are more than %d parameters", MOST_FOUND_PARAMETERS);
    snprintf(found->item[found->count].name, sizeof found->item->name, "%s", name);
    found->item[found->count++].value = value;
    return true;
}

const char *quark_mass_name(size_t quark) {
    static const char *const names[] = {"am", "am_s", "am_c"};
    return quark < COUNT_OF(names) ? names[quark] : NULL;
}
