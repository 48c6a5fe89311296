#include "core/density/folds.h"

#include "core/base/numeric.h"

typedef struct {
    size_t count;
    double *value;
    size_t first_removable, end_removable; /* the inner levels, or both of two */
} Levels;

static Family scope_of(const Grid *grid, size_t parameter, size_t family) {
    return parameter == grid->scan ? grid->family[family] : (Family){0, grid->sites};
}

static size_t scopes(const Grid *grid, size_t parameter) {
    return parameter == grid->scan ? grid->families : 1;
}

static bool list_levels(const Grid *grid, size_t parameter, Family scope, Arena *arena,
                        Levels *levels, Error *err) {
    levels->value = NEW(arena, double, scope.count);
    levels->count = grid_levels(grid, parameter, scope.first, scope.count, levels->value);
    levels->first_removable = levels->count != 2;
    levels->end_removable = max_size(levels->count - levels->first_removable, 1);
    return true;
}

bool folds_count(const Grid *grid, size_t parameter, size_t most, size_t *folds, Error *err) {
    SCRATCH(scratch);
    *folds = 0;
    for (size_t s = 0; s < scopes(grid, parameter); s++) {
        Levels levels;
        TRY(list_levels(grid, parameter, scope_of(grid, parameter, s), scratch, &levels, err));
        *folds = max_size(*folds, min_size(most, levels.end_removable - levels.first_removable));
    }
    return true;
}

bool folds_mark(const Grid *grid, size_t parameter, size_t folds, size_t fold, bool *left_out,
                Error *err) {
    SCRATCH(scratch);
    for (size_t s = 0; s < scopes(grid, parameter); s++) {
        const Family scope = scope_of(grid, parameter, s);
        Levels levels;
        TRY(list_levels(grid, parameter, scope, scratch, &levels, err));
        for (size_t l = levels.first_removable + fold; l < levels.end_removable; l += folds)
            for (size_t site = scope.first; site < scope.first + scope.count; site++)
                left_out[site] |= grid_site(grid, site)[parameter] == levels.value[l];
    }
    return true;
}

/* Interpolation error grows as the product of the distances to the two nearest levels. */
static double distance_product(const Levels *levels, double x, size_t without) {
    double nearest = INFINITY, second = INFINITY;
    for (size_t l = 0; l < levels->count; l++) {
        const double distance = l == without ? INFINITY : fabs(x - levels->value[l]);
        second = fmin(second, fmax(nearest, distance));
        nearest = fmin(nearest, distance);
    }
    return nearest *
           (isfinite(second) ? second : levels->value[levels->count - 1] - levels->value[0]);
}

bool folds_weigh(const Grid *grid, size_t parameter, size_t folds, size_t family, double x,
                 FoldWeights *weights, Error *err) {
    SCRATCH(scratch);
    Levels levels;
    TRY(list_levels(grid, parameter, scope_of(grid, parameter, family), scratch, &levels, err));
    *weights = (FoldWeights){0};
    if (levels.count < 2 || !folds)
        return true;
    size_t upper = 1;
    while (upper + 1 < levels.count && levels.value[upper] < x)
        upper++;
    const double low = levels.value[upper - 1], high = levels.value[upper];
    if (same_value(x, low) || same_value(x, high))
        return true;
    const double beyond = fmax(low - x, x - high) / (high - low);
    const size_t first = max_size(upper - 1, levels.first_removable),
                 end = min_size(upper + 1, levels.end_removable);
    for (size_t l = first; l < end; l++) {
        const double scale =
            beyond > 0 ? fmin(3 * beyond, 1 + beyond)
                       : distance_product(&levels, x, SIZE_MAX) / distance_product(&levels, x, l);
        weights->fold[l - first] = (l - levels.first_removable) % folds;
        weights->weight[l - first] = square(scale) / (double)(end - first);
    }
    return true;
}
