/* Tables without a header whose file names say what they hold. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/numeric.h"
#include "core/table/glimpse.h"

typedef struct {
    const char *stem, *real, *imaginary; /* no `imaginary` for a real observable */
} Observable;

static const Observable *observable_of(const Reading *reading) {
    static const Observable observables[] = {
        {"plaq", "plaq"},
        {"plaquette", "plaq"},
        {"rect", "rect"},
        {"pbp", CONDENSATE, "pbp_im"},
        {"poly", "poly_re", "poly_im"},
        {"ploop", "poly_re", "poly_im"},
        {"polyakov", "poly_re", "poly_im"},
    };
    const char *name = reading_file_name(reading);
    const size_t length = strcspn(name, ".");
    for (const Observable *o = observables; o < observables + COUNT_OF(observables); o++)
        if (strlen(o->stem) == length && strncasecmp(name, o->stem, length) == 0)
            return o;
    return NULL;
}

/* Two values of a condensate could as well be two estimates of it. */
static bool seems_imaginary(const Glimpse *seen, size_t column) {
    double real = 0, imaginary = 0;
    for (size_t row = 0; row < seen->rows; row++) {
        real += fabs(seen->value[row][column - 1]);
        imaginary += fabs(seen->value[row][column]);
    }
    return imaginary < 0.1 * real;
}

/* The trajectory number comes first or last, beside a value or its real and imaginary parts. */
static bool name_observable(Bytes start, const Reading *reading, Names *names) {
    const Observable *observable = observable_of(reading);
    Glimpse seen;
    TRY(observable && glimpse(start, reading, &seen));
    TRY(seen.columns == 2 || (seen.columns == 3 && observable->imaginary));
    const bool leads = glimpse_is_whole(&seen, 0);
    TRY(leads != glimpse_is_whole(&seen, seen.columns - 1));
    TRY(seen.columns == 2 || strcmp(observable->real, CONDENSATE) != 0 ||
        seems_imaginary(&seen, leads + 1));
    names->count = seen.columns;
    names->values[leads] = observable->real;
    names->values[leads + 1] = observable->imaginary;
    names->values[leads ? 0 : seen.columns - 1] = TRAJECTORY;
    return true;
}

static bool recognises_observable(Bytes start, const Reading *reading) {
    return name_observable(start, reading, &(Names){0, (const char *[3]){0}});
}

static bool read_observable(Source *source, Reading *reading, Error *err) {
    Names names = {0, (const char *[3]){0}};
    return (name_observable(source->window, reading, &names) || OUT_OF_MEMORY()) &&
           text_read(source, names, reading, err);
}

/* The input of the Frankfurt reweighting tools: beta is the name, and the first column the action,
 * which grows with the volume. */
static bool is_frankfurt(Bytes start, const Reading *reading, Glimpse *seen) {
    const char *name = reading_file_name(reading);
    return isdigit((unsigned char)name[0]) && name[1] == '.' && isdigit((unsigned char)name[2]) &&
           glimpse(start, reading, seen) && seen->columns > 1 && !glimpse_is_whole(seen, 0) &&
           fabs(seen->value[0][0]) > 10;
}

static bool recognises_frankfurt(Bytes start, const Reading *reading) {
    return is_frankfurt(start, reading, &(Glimpse){0});
}

static bool read_frankfurt(Source *source, Reading *reading, Error *err) {
    SCRATCH(scratch);
    Glimpse seen;
    TRY(is_frankfurt(source->window, reading, &seen) || OUT_OF_MEMORY());
    const Names names = {seen.columns, NEW(scratch, const char *, seen.columns)};
    for (size_t c = 0; c < names.count; c++)
        names.values[c] = c ? PRINT(scratch, "c%zu", c + 1) : "s";
    return text_read(source, names, reading, err);
}

const Reader observable_reader = {"observable", recognises_observable, read_observable};
const Reader frankfurt_reader = {"frankfurt", recognises_frankfurt, read_frankfurt};
