#include "core/density/grid.h"

#include <gsl/gsl_sort.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"

/* Between simulated masses the scan range is a guess, and is widened by this share. */
#define SCAN_MARGIN 0.05

size_t sort_distinct(double *values, size_t count) {
    gsl_sort(values, 1, count);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (!distinct || values[i] != values[distinct - 1])
            values[distinct++] = values[i];
    return distinct;
}

size_t grid_levels(const Grid *grid, size_t parameter, size_t first, size_t count, double *levels) {
    for (size_t i = 0; i < count; i++)
        levels[i] = grid_site(grid, first + i)[parameter];
    return sort_distinct(levels, count);
}

static size_t choose_scan(const Schema *schema, const size_t *levels, size_t size_axis) {
    if (schema->has_action)
        return schema->coupling;
    size_t scan = NO_PARAMETER;
    for (size_t p = 0; p < schema->parameters; p++) {
        if (levels[p] < 2 || p == size_axis)
            continue;
        if (strcmp(schema->parameter[p].name, "beta") == 0)
            return p;
        if (scan == NO_PARAMETER || levels[p] > levels[scan])
            scan = p;
    }
    return scan;
}

static bool choose_axes(const Schema *schema, Grid *grid, Error *err) {
    SCRATCH(scratch);
    double *work = NEW(scratch, double, grid->sites);
    size_t levels[MAX_PARAMETERS], size_axis = NO_PARAMETER;
    double size_power = 0;
    for (size_t p = 0; p < schema->parameters; p++) {
        levels[p] = grid_levels(grid, p, 0, grid->sites, work);
        const bool is_coupling = schema->has_action && p == schema->coupling;
        if (levels[p] > 1 && !is_coupling && schema->parameter[p].volume_power > size_power) {
            size_power = schema->parameter[p].volume_power;
            size_axis = p;
        }
    }
    grid->scan = choose_scan(schema, levels, size_axis);
    grid->has_size_axis = size_axis != NO_PARAMETER;
    /* Coarse axes come first, because later ones are supported relative to them. */
    for (;;) {
        size_t next = NO_PARAMETER;
        for (size_t p = 0; p < schema->parameters; p++)
            if (levels[p] > 1 && p != size_axis && p != grid->scan &&
                (next == NO_PARAMETER || levels[p] < levels[next]))
                next = p;
        if (next == NO_PARAMETER)
            break;
        if (grid->axes + grid->has_size_axis + 2 > MAX_CONDITIONS)
            return FAIL(ERROR_INVALID, "more than %d parameters vary; select fewer with `where`",
                        MAX_CONDITIONS);
        grid->axis[grid->axes++] = next;
        levels[next] = 0;
    }
    if (grid->has_size_axis)
        grid->axis[grid->axes++] = size_axis;
    return true;
}

static int compare_families(const Grid *grid, const double *a, const double *b) {
    for (const size_t *p = grid->axis; p < grid->axis + grid->axes; p++)
        if (a[*p] != b[*p])
            return a[*p] < b[*p] ? -1 : 1;
    return 0;
}

static int compare_sites(const void *left, const void *right, void *context) {
    const Grid *grid = context;
    const double *a = grid_site(grid, *(const size_t *)left),
                 *b = grid_site(grid, *(const size_t *)right);
    const int order = compare_families(grid, a, b);
    return order || grid->scan == NO_PARAMETER
               ? order
               : (a[grid->scan] > b[grid->scan]) - (a[grid->scan] < b[grid->scan]);
}

static bool group_families(Grid *grid, Arena *arena, Error *err) {
    grid->family = NEW(arena, Family, grid->sites);
    for (size_t site = 0; site < grid->sites; site++) {
        if (!site || compare_families(grid, grid_site(grid, site - 1), grid_site(grid, site)))
            grid->family[grid->families++].first = site;
        grid->family[grid->families - 1].count++;
    }
    return true;
}

bool grid_build(const Schema *schema, const double *at, size_t count, Arena *arena, Grid *grid,
                size_t *order, Error *err) {
    *grid = (Grid){.sites = count, .at = at};
    TRY(choose_axes(schema, grid, err));
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_sites, grid);
    double *sorted = NEW(arena, double, count *MAX_PARAMETERS);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + i * MAX_PARAMETERS, grid_site(grid, order[i]), MAX_PARAMETERS * sizeof *at);
    grid->at = sorted;
    return group_families(grid, arena, err);
}

void grid_codec(Codec *codec, const Schema *schema, Grid *grid) {
    codec_size(codec, &grid->axes, MAX_CONDITIONS - 1);
    for (size_t a = 0; a < grid->axes; a++) {
        codec_size(codec, &grid->axis[a], MAX_PARAMETERS - 1);
        codec_require(codec, grid->axis[a] < schema->parameters);
    }
    codec_flag(codec, &grid->has_size_axis);
    codec_size(codec, &grid->scan, NO_PARAMETER);
    codec_size(codec, &grid->sites, UINT32_MAX);
    codec_reals(codec, &grid->at, grid->sites * MAX_PARAMETERS);
    const bool scan_exists = schema->has_action
                                 ? grid->scan == schema->coupling
                                 : grid->scan < schema->parameters || grid->scan == NO_PARAMETER;
    if (codec->output ||
        !codec_require(codec, grid->sites && scan_exists && grid->axes >= grid->has_size_axis))
        return;
    for (size_t site = 1; site < grid->sites; site++)
        codec_require(codec, compare_sites(&(size_t){site - 1}, &site, grid) < 0);
    codec_require(codec, group_families(grid, codec->arena, &(Error){0}));
}

size_t grid_conditions(const Grid *grid, size_t conditions[MAX_CONDITIONS]) {
    memcpy(conditions, grid->axis, sizeof grid->axis);
    for (size_t site = 1; grid->scan != NO_PARAMETER && site < grid->sites; site++)
        if (grid_site(grid, site)[grid->scan] != grid->at[grid->scan]) {
            conditions[grid->axes] = grid->scan;
            return grid->axes + 1;
        }
    return grid->axes;
}

size_t grid_find_family(const Grid *grid, const double *at) {
    for (size_t f = 0; f < grid->families; f++) {
        size_t a = 0;
        while (a < grid->axes &&
               same_value(at[grid->axis[a]], grid_family_site(grid, f)[grid->axis[a]]))
            a++;
        if (a == grid->axes)
            return f;
    }
    return grid->families;
}

/* Consecutive families that agree on every axis above `depth`. */
typedef struct {
    size_t first, end, depth;
} Span;

static double value_of(const Grid *grid, size_t family, size_t depth) {
    return grid_family_site(grid, family)[grid->axis[depth]];
}

/* The families of the span that share `family`'s value on the span's axis. */
static Span level_of(const Grid *grid, Span span, size_t family) {
    Span level = {family, family + 1, span.depth + 1};
    const double value = value_of(grid, family, span.depth);
    while (level.first > span.first && value_of(grid, level.first - 1, span.depth) == value)
        level.first--;
    while (level.end < span.end && value_of(grid, level.end, span.depth) == value)
        level.end++;
    return level;
}

/* The levels on either side of x, and the upper one's weight: 0 on a level, or beyond them all. */
static double bracket(const Grid *grid, Span span, double x, Span *below, Span *above) {
    size_t next = span.first + 1;
    while (next < span.end && (value_of(grid, next, span.depth) < x ||
                               same_value(value_of(grid, next, span.depth), x)))
        next++;
    *above = *below = level_of(grid, span, next - 1);
    const double low = value_of(grid, below->first, span.depth);
    if (below->end == span.end || x < low || same_value(x, low))
        return 0;
    *above = level_of(grid, span, below->end);
    return (x - low) / (value_of(grid, above->first, span.depth) - low);
}

static void cover_mass(const Grid *grid, Span span, double weight, Surroundings *around) {
    if (grid->has_size_axis) {
        const size_t size = grid->axis[span.depth];
        around->low[size] = fmin(around->low[size], value_of(grid, span.first, span.depth));
        around->high[size] = fmax(around->high[size], value_of(grid, span.end - 1, span.depth));
    }
    if (grid->scan == NO_PARAMETER)
        return;
    double low = INFINITY, high = -INFINITY;
    for (const Family *f = grid->family + span.first; f < grid->family + span.end; f++) {
        low = fmin(low, grid_site(grid, f->first)[grid->scan]);
        high = fmax(high, grid_site(grid, f->first + f->count - 1)[grid->scan]);
    }
    around->low[grid->scan] += weight * low;
    around->high[grid->scan] += weight * high;
}

static void walk(const Grid *grid, const double *at, Span span, double weight,
                 Surroundings *around) {
    if (span.depth == grid_mass_axes(grid))
        cover_mass(grid, span, weight, around);
    if (span.depth == grid->axes) {
        around->family[around->count] = span.first;
        around->weight[around->count++] = weight;
        return;
    }
    const size_t parameter = grid->axis[span.depth];
    if (span.depth < grid_mass_axes(grid)) {
        around->low[parameter] += weight * value_of(grid, span.first, span.depth);
        around->high[parameter] += weight * value_of(grid, span.end - 1, span.depth);
    }
    Span below, above;
    const double upper = bracket(grid, span, at[parameter], &below, &above);
    walk(grid, at, below, weight * (1 - upper), around);
    if (upper > 0)
        walk(grid, at, above, weight * upper, around);
}

static double scan_centre(const Grid *grid, const double *at, Span level) {
    Surroundings around = {0};
    walk(grid, at, level, 1, &around);
    return (around.low[grid->scan] + around.high[grid->scan]) / 2;
}

/* The ensembles follow a curved line, which a straight one between two masses can miss. */
static void widen_between_masses(const Grid *grid, const double *at, Surroundings *around) {
    const Span all = {0, grid->families, 0};
    const double x = at[grid->axis[0]];
    Span level[3];
    if (bracket(grid, all, x, &level[0], &level[1]) == 0)
        return;
    double bend = 0;
    if (level[0].first > 0 || level[1].end < all.end) {
        level[2] = level_of(grid, all, level[0].first > 0 ? level[0].first - 1 : level[1].end);
        double mass[3], centre[3];
        for (size_t i = 0; i < 3; i++) {
            mass[i] = value_of(grid, level[i].first, 0);
            centre[i] = scan_centre(grid, at, level[i]);
        }
        const double near_slope = (centre[1] - centre[0]) / (mass[1] - mass[0]);
        const double far_slope = (centre[2] - centre[1]) / (mass[2] - mass[1]);
        bend = (far_slope - near_slope) / (mass[2] - mass[0]) * (x - mass[0]) * (x - mass[1]);
    }
    const double margin = SCAN_MARGIN * (around->high[grid->scan] - around->low[grid->scan]);
    around->low[grid->scan] += fmin(bend, 0) - margin;
    around->high[grid->scan] += fmax(bend, 0) + margin;
}

void grid_surround(const Grid *grid, const double *at, Surroundings *around) {
    around->count = 0;
    memcpy(around->low, grid->at, sizeof around->low);
    memcpy(around->high, grid->at, sizeof around->high);
    for (size_t a = 0; a < grid->axes; a++) {
        const bool is_size = a == grid_mass_axes(grid);
        around->low[grid->axis[a]] = is_size ? INFINITY : 0;
        around->high[grid->axis[a]] = is_size ? -INFINITY : 0;
    }
    if (grid->scan != NO_PARAMETER)
        around->low[grid->scan] = around->high[grid->scan] = 0;
    walk(grid, at, (Span){0, grid->families, 0}, 1, around);
    if (grid->scan != NO_PARAMETER && grid_mass_axes(grid))
        widen_between_masses(grid, at, around);
}
