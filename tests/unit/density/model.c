#include "core/density/estimate.h"
#include "core/density/survey.h"
#include "core/density/training.h"
#include "tests/unit/testing.h"

enum { BETA, MASS, ROWS = 200 };

static const Schema SCHEMA = {2,
                              2,
                              {{"s", 1, -INFINITY, INFINITY, 1}, {"x", 1, -INFINITY, INFINITY}},
                              {{"beta"}, {"am"}},
                              .has_action = true,
                              .action_terms = 1};

/* The weight is exp(beta s), and the couplings follow the line beta = 10 am. */
static bool make_collection(Arena *arena, Collection *collection, Error *err) {
    static const size_t length = ROWS;
    static const char *label = "0";
    *collection = (Collection){&SCHEMA, 9, NEW(arena, Ensemble, 9)};
    Random random = test_random(0);
    for (size_t e = 0; e < collection->count; e++) {
        const size_t level = e / 3;
        const double am = 1 + (double)level, beta = 10 * am + (double)(e % 3) - 1;
        double *s = NEW(arena, double, ROWS), *x = NEW(arena, double, ROWS);
        for (size_t i = 0; i < ROWS; i++) {
            s[i] = beta - 10 * am + random_gaussian(&random);
            x[i] = s[i] + am + random_gaussian(&random);
        }
        collection->ensembles[e] = (Ensemble){{beta, am}, {ROWS, 1, &length}, &label, {{s}, {x}}};
    }
    Mapper mapper = serial_mapper();
    return survey_collection(collection, THERMALISATION_CUT, &mapper, arena, &(size_t **){0}, NULL,
                             err);
}

static bool train(const DensityMethod *method, Arena *arena, Buffer **stored, Error *err) {
    Collection collection;
    Mapper mapper = serial_mapper();
    *stored = CHECKED(buffer_new(arena, err));
    const Recipe recipe = {method, NEW(arena, char, method->choice.settings_size), 3, 1, true};
    return make_collection(arena, &collection, err) &&
           train_model(&collection, &recipe, &mapper, arena, *stored, &(TrainingReport){0}, NULL,
                       err);
}

CASE(model, support_follows_the_ensembles_and_model_error_vanishes_on_them) {
    Buffer *stored;
    const Model *model;
    Location location;
    TRY(train(&microcanonical_method, arena, &stored, err) &&
        model_read(buffer_bytes(stored), arena, &model, err));
    expect_refusal(model_locate(model, (double[MAX_PARAMETERS]){20, 1}, false, &location, err), err,
                   "from 9 to 11");
    expect_refusal(model_locate(model, (double[MAX_PARAMETERS]){35, 3.5}, false, &location, err),
                   err, "am from 1 to 3");
    TRY(model_locate(model, (double[MAX_PARAMETERS]){20, 1}, true, &location, err));
    EXPECT(location.extrapolated);
    const Fit *left_out = &model->part->fit[model->part->fits - 1];
    TRY(model_locate(model, (double[MAX_PARAMETERS]){20.5, 2}, false, &location, err));
    EXPECT(left_out->plan.role == FIT_LEFT_OUT && location_fit_weight(&location, left_out) == 0);
    TRY(model_locate(model, (double[MAX_PARAMETERS]){15.5, 1.5}, false, &location, err));
    EXPECT_NEAR(location_fit_weight(&location, left_out), 1.0 / 9, 1e-12);
    return true;
}

static bool query(Bytes stored, Error *err) {
    SCRATCH(arena);
    const Model *model;
    Location location;
    Probe probe;
    double columns[MAX_OBSERVABLES * SAMPLE_BLOCK];
    Random random = test_random(1);
    TRY(model_read(stored, arena, &model, err) &&
        model_locate(model, (double[MAX_PARAMETERS]){20.5, 2}, true, &location, err) &&
        probe_open(&probe, model, arena, err));
    return estimate_moments(&probe, &location, model->schema.observables - 1, &(PointMoments){0},
                            NULL, err) &&
           probe_sample(&probe, &location, &random, columns, err);
}

/* Under the sanitizers this shows that no stored word can lead a query astray in memory. */
CASE(model, damaged_bytes_are_refused_or_harmless) {
    const DensityMethod *methods[] = {&reweight_method, &microcanonical_method};
    const uint64_t damage[] = {
        0, 1, 3, 40, 1 << 20, UINT64_MAX, 0x7FE0000000000000, 0xFFF0000000000000};
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        Buffer *stored;
        TRY(train(methods[m], arena, &stored, err) && query(buffer_bytes(stored), err));
        Random random = test_random(2);
        size_t refused = 0;
        for (size_t word = 0; word < 420; word++) {
            uint64_t *target = (uint64_t *)stored->data + word, original = *target;
            *target = damage[random_below(&random, COUNT_OF(damage))];
            refused += !query(buffer_bytes(stored), err);
            *target = original;
        }
        EXPECT(refused > 20);
    }
    return true;
}
