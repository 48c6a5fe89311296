#include "core/density/location.h"

#include <string.h>

static bool part_matches(const Schema *schema, const ModelPart *part, const double *given) {
    for (size_t p = 0; p < schema->parameters; p++)
        if (schema->parameter[p].apart && !isnan(given[p]) &&
            !same_value(given[p], part->grid.at[p]))
            return false;
    return true;
}

bool model_choose_part(const Model *model, const double *given, const ModelPart **chosen,
                       Error *err) {
    const Schema *schema = &model->schema;
    size_t matches = 0;
    for (size_t i = 0; i < model->parts; i++)
        if (model->parts == 1 || part_matches(schema, &model->part[i], given)) {
            *chosen = &model->part[i];
            matches++;
        }
    if (matches == 1)
        return true;
    SCRATCH(scratch);
    Buffer *list = CHECKED(buffer_new(scratch, err));
    for (size_t i = 0; i < model->parts; i++)
        for (size_t p = 0, listed = 0; p < schema->parameters; p++)
            if (schema->parameter[p].apart)
                buffer_print(list, "%s%s=%g",
                             listed++ ? ", "
                             : i      ? "; "
                                      : "",
                             schema->parameter[p].name, model->part[i].grid.at[p]);
    return FAIL(matches ? ERROR_INVALID : ERROR_UNSUPPORTED,
                "this model has separate fits; name one of them: %s", list->data ? list->data : "");
}

static bool complete_parameters(Location *location, const double *given, size_t skipped,
                                Error *err) {
    const Model *model = location->model;
    const Grid *grid = &location->part->grid;
    size_t conditions[MAX_CONDITIONS];
    bool varies[MAX_PARAMETERS] = {0};
    for (size_t c = grid_conditions(grid, conditions); c-- > 0;)
        varies[conditions[c]] = true;
    memcpy(location->at, grid->at, sizeof location->at);
    for (size_t p = 0; p < model->schema.parameters; p++) {
        const Parameter *parameter = &model->schema.parameter[p];
        if (isnan(given[p]) && varies[p] && p != skipped)
            return FAIL(ERROR_INVALID, "%s is missing: the model depends on it", parameter->name);
        if (isnan(given[p]) || same_value(given[p], grid->at[p]))
            continue;
        if (!varies[p] && !(model->method->uses_action && p == grid->scan))
            return FAIL(
                ERROR_UNSUPPORTED,
                "%s=%.10g is outside the support: every ensemble has %s=%.10g, so it is fixed",
                parameter->name, given[p], parameter->name, grid->at[p]);
        if (parameter->volume_power != 0 && given[p] <= 0)
            return FAIL(ERROR_INVALID, "%s must be positive", parameter->name);
        location->at[p] = given[p];
    }
    return true;
}

bool location_excuse(Location *location, Error *err) {
    location->extrapolated = true;
    const Error cause = *err;
    return location->may_extrapolate ||
           FAIL(cause.kind, "%s (extrapolate=true answers anyway)", cause.message);
}

static bool check_range(Location *location, size_t p, bool depends_on_others, Error *err) {
    const Schema *schema = &location->model->schema;
    const double x = location->at[p], low = location->around.low[p],
                 high = location->around.high[p];
    if ((x >= low && x <= high) || same_value(x, low) || same_value(x, high))
        return true;
    const char *name = schema->parameter[p].name;
    error_set(err, ERROR_UNSUPPORTED,
              "%s=%.10g is outside the support: %s%s%sthe data supports %s from %.7g to %.7g", name,
              x, depends_on_others ? "at " : "",
              depends_on_others ? schema_describe(schema, location->at, p).text : "",
              depends_on_others ? " " : "", name, low, high);
    return location_excuse(location, err);
}

static bool check_phases(Location *location, Error *err) {
    const ModelPart *part = location->part;
    for (size_t n = 0; n < location->around.count; n++) {
        const size_t family = location->around.family[n];
        const char *fault = phases_fault(&part->evidence.family[family]);
        location->valley_unsampled |= part->evidence.family[family].valley_unsampled;
        if (!fault)
            continue;
        error_set(err, ERROR_UNSUPPORTED, "there are two phases at %s, but the chains %s",
                  schema_describe(&location->model->schema, grid_family_site(&part->grid, family),
                                  part->grid.scan)
                      .text,
                  fault);
        TRY(location_excuse(location, err));
    }
    return true;
}

static double family_centre(const Grid *grid, size_t family) {
    const Family *f = &grid->family[family];
    return (grid_site(grid, f->first)[grid->scan] +
            grid_site(grid, f->first + f->count - 1)[grid->scan]) /
           2;
}

/* Along the scan axis, a point is judged by where it would lie in its nearest family. */
static bool place_in_nearest_family(Location *location, Error *err) {
    const ModelPart *part = location->part;
    const Grid *grid = &part->grid;
    const Surroundings *around = &location->around;
    size_t nearest = 0;
    double centre = 0;
    for (size_t n = 0; n < around->count; n++) {
        nearest = around->weight[n] > around->weight[nearest] ? n : nearest;
        centre += around->weight[n] * family_centre(grid, around->family[n]);
    }
    const size_t family = around->family[nearest], first = grid->family[family].first;
    const double x = location->at[grid->scan] + (family_centre(grid, family) - centre);
    for (size_t site = first; site + 1 < first + grid->family[family].count; site++) {
        const double low = grid_site(grid, site)[grid->scan],
                     high = grid_site(grid, site + 1)[grid->scan];
        if (x > low && x < high && !same_value(x, low) && !same_value(x, high))
            location->bridged = !location->model->method->keeps_rows &&
                                part->evidence.site[site].overlap < LEAST_OVERLAP;
    }
    return folds_weigh(grid, grid->scan, part->folds[grid->scan], family, x,
                       &location->folds[grid->scan], err);
}

/* Everything but the coupling. */
static bool place_among_families(Location *location, Error *err) {
    const ModelPart *part = location->part;
    const Grid *grid = &part->grid;
    grid_surround(grid, location->at, &location->around);
    for (size_t a = 0; a < grid->axes; a++) {
        const size_t p = grid->axis[a];
        TRY(check_range(location, p, a > 0, err));
        TRY(folds_weigh(grid, p, part->folds[p], 0, location->at[p], &location->folds[p], err));
    }
    if (grid->scan != NO_PARAMETER && location->model->method->keeps_rows) {
        const Family *own = &grid->family[location->around.family[0]];
        location->around.low[grid->scan] = grid_site(grid, own->first)[grid->scan];
        location->around.high[grid->scan] =
            grid_site(grid, own->first + own->count - 1)[grid->scan];
    }
    return true;
}

static bool method_supports(const Location *location, Error *err) {
    const DensityMethod *method = location->model->method;
    return !method->supports || method->supports(location->part->fit->loaded, location->at, err);
}

bool model_locate(const Model *model, const double *given, bool may_extrapolate, Location *location,
                  Error *err) {
    *location = (Location){.model = model, .may_extrapolate = may_extrapolate};
    TRY(model_choose_part(model, given, &location->part, err));
    TRY(complete_parameters(location, given, NO_PARAMETER, err) && method_supports(location, err) &&
        place_among_families(location, err));
    const Grid *grid = &location->part->grid;
    return grid->scan == NO_PARAMETER ||
           (check_range(location, grid->scan, grid->axes > 0, err) && check_phases(location, err) &&
            place_in_nearest_family(location, err));
}

bool model_locate_ray(const Model *model, const double *given, bool may_extrapolate,
                      Location *location, Error *err) {
    *location = (Location){.model = model, .may_extrapolate = may_extrapolate};
    TRY(model_choose_part(model, given, &location->part, err));
    const Grid *grid = &location->part->grid;
    if (grid->scan == NO_PARAMETER)
        return FAIL(ERROR_INVALID,
                    "the model has no coupling to scan: its ensembles differ in none");
    if (!isnan(given[grid->scan]))
        return FAIL(ERROR_INVALID, "%s is what is searched for; limit it with `range`",
                    model->schema.parameter[grid->scan].name);
    TRY(complete_parameters(location, given, grid->scan, err) &&
        place_among_families(location, err));
    location->at[grid->scan] = grid_family_site(grid, location->around.family[0])[grid->scan];
    return method_supports(location, err) && check_phases(location, err);
}

double location_fit_weight(const Location *location, const Fit *fit) {
    if (fit->plan.role == FIT_RESAMPLED)
        return location->part->replica_weight;
    const FoldWeights *folds = &location->folds[fit->plan.parameter];
    double weight = 0;
    for (size_t i = 0; fit->plan.role == FIT_LEFT_OUT && i < 2; i++)
        weight += folds->fold[i] == fit->plan.fold ? folds->weight[i] : 0;
    return weight;
}
