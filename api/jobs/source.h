/* The data that a training job reads: which ensembles and observables of which dataset. */
#pragma once

#include "api/dataset_view.h"
#include "api/job.h"
#include "core/density/training.h"

typedef struct {
    const char *dataset;
    Names observables, conditions;
    List where, bounds;
    Reals exclude;
    size_t thermalisation;
} Source;

extern const Param source_fields[];

/* A method with its settings, as a job names it. */
typedef struct {
    Variant method;
    size_t replicas;
} MethodChoice;

extern const Param method_fields[];

static inline const DensityMethod *chosen_method(const MethodChoice *choice) {
    return (const DensityMethod *)choice->method.chosen;
}

/* Where the spec names no method, gives it the dataset's default. Without the dataset it fails,
 * but still sets the default of one that `sample` would make. */
bool source_default_method(Service *service, json_t *spec, Error *err) MUST_CHECK;

/* Checks all that needs no rows, and adds the observables to the spec. */
bool source_check(Service *service, const Source *source, bool needs_action, json_t *spec,
                  Arena *arena, Schema *schema, Error *err) MUST_CHECK;

bool source_estimate_memory(Service *service, const Source *source, bool needs_action, size_t fits,
                            MemoryNeed *need, Error *err) MUST_CHECK;

typedef struct {
    DatasetView view; /* only the selected ensembles, in the collection's order */
    Schema schema;
    Collection collection;
    size_t **cuts;
} TrainingData;

/* Reads one snapshot, and surveys it. Fails for a resumed job whose dataset has been replaced.
 * `data` must not move afterwards. */
bool source_load(Job *job, const Source *source, bool needs_action, Arena *arena,
                 TrainingData *data, Error *err) MUST_CHECK;

/* Tunes the settings that were left out, in place. */
Recipe make_recipe(const MethodChoice *choice, const Collection *collection, uint64_t seed);
