/* The model inside a model file. One that is accepted must also answer queries safely. */
#include "core/density/estimate.h"
#include "tests/fuzz/target.h"

static bool exercise(Bytes input, Arena *arena, Error *err) {
    const Model *model;
    Location location;
    Probe probe;
    Random random = random_stream(1, RANDOM_SAMPLES, 0);
    double at[MAX_PARAMETERS] = {0};
    TRY(model_read(input, arena, &model, err));
    memcpy(at, grid_site(&model->part->grid, 0), model->schema.parameters * sizeof *at);
    TRY(model_locate(model, at, true, &location, err) && probe_open(&probe, model, arena, err));
    double *columns = NEW(arena, double, (model->schema.observables + 1) * SAMPLE_BLOCK);
    TRY(probe_sample(&probe, &location, &random, columns + SAMPLE_BLOCK, err));
    /* A flow's moments take so long that few inputs would be tried. */
    TRY(!model->method->uses_action || input.size % 64 ||
        estimate_moments(&probe, &location, 0, &(PointMoments){0}, NULL, err));
    return probe_log_density(&probe, &location, columns + SAMPLE_BLOCK, columns, err);
}
