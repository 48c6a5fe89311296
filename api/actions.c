#include "api/actions.h"

#include <strings.h>

typedef struct {
    GaugeAction gauge;
    const char *column[2];
    double coefficient[2];
} Preset;

/* With beta = 6/g^2 and c0 = 1 - 8 c1, the action per site is -6 (c0 P + 2 c1 R). */
#define WITH_RECTANGLES(c1)                   \
    {                                         \
        GAUGE_RECTANGLES, {"plaq", "rect"}, { \
            6 - 48 * (c1), 12 * (c1)          \
        }                                     \
    }

const char *const action_names[] = {"wilson", "symanzik", "tlsym", "iwasaki", "dbw2", "milc", NULL};
static const Preset presets[] = {
    {GAUGE_WILSON, {"plaq"}, {6}}, {GAUGE_SYMANZIK, {"plaq", "rect"}, {6, -0.6}},
    WITH_RECTANGLES(-1.0 / 12),    WITH_RECTANGLES(-0.331),
    WITH_RECTANGLES(-1.4069),      {GAUGE_OTHER, {"gaction"}, {-1.0 / 3}},
};

const char *const gauge_action_names[] = {"unknown",    "wilson", "symanzik",
                                          "rectangles", "other",  NULL};

static size_t term_count(const Preset *preset) {
    return preset->column[1] ? 2 : 1;
}

bool expand_action(json_t *settings, Error *err) {
    const json_t *action = json_object_get(settings, "action");
    if (json_is_null(action))
        json_object_del(settings, "action");
    if (!json_object_get(settings, "action") || !json_is_string(action))
        return true;
    const size_t index = find_name(action_names, COUNT_OF(presets), json_string_value(action));
    if (index == COUNT_OF(presets))
        return FAIL(
            ERROR_INVALID,
            "action: '%.80s' is not one of %s, or an object with coupling, terms and per_site",
            json_string_value(action), join_names(action_names, COUNT_OF(presets)).text);
    json_t *terms = json_object();
    SET(settings, "action",
        json_pack("{s:s, s:o, s:b}", "coupling", "beta", "terms", terms, "per_site", true));
    for (size_t t = 0; t < term_count(&presets[index]); t++)
        SET(terms, presets[index].column[t], json_number(presets[index].coefficient[t]));
    return true;
}

/* The plaquette alone is Wilson's action, whatever its coefficient. */
static bool is_preset(const List *terms, const Preset *preset) {
    size_t equal = 0;
    for (size_t t = 0; t < terms->count; t++)
        for (size_t p = 0; p < term_count(preset); p++)
            equal += strcasecmp(terms->names[t], preset->column[p]) == 0 &&
                     (preset->gauge == GAUGE_WILSON ||
                      same_value(((const double *)terms->items)[t], preset->coefficient[p]));
    return equal == terms->count && equal == term_count(preset);
}

bool check_action_fits(const List *terms, GaugeAction gauge, Error *err) {
    static const char *const advice[] = {
        [GAUGE_WILSON] = "the Wilson action; use wilson",
        [GAUGE_SYMANZIK] = "the tree-level Symanzik action with beta = 10/g^2; use symanzik",
        [GAUGE_RECTANGLES] =
            "an action with rectangles and beta = 6/g^2; use tlsym, iwasaki or dbw2",
        [GAUGE_OTHER] = "another action; use milc with GACTION, or give its terms, or no action",
    };
    for (size_t i = 0; gauge != GAUGE_UNKNOWN && i < COUNT_OF(presets); i++)
        if (presets[i].gauge != gauge && is_preset(terms, &presets[i]))
            return FAIL(ERROR_INVALID, "action: %s does not fit these logs, which come from %s",
                        action_names[i], advice[gauge]);
    return true;
}
