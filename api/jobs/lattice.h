/* What the jobs on lattice theories share: the theory, the update methods, and their replies. */
#pragma once

#include "api/job_files.h"
#include "core/sampler/markov.h"

extern const Param theory_fields[];
#define THEORY_PARAM(owner, description) \
    { PARAM(owner, theory, PARAM_OBJECT), description, .required = true, .fields = theory_fields }
extern const Param coupling_item;
#define TARGET_PARAM(owner)                                                            \
    {                                                                                  \
        PARAM(owner, to, PARAM_MAP), "The final values of the couplings that change.", \
            .max = COUPLINGS, .required = true, .item = &coupling_item                 \
    }
#define START_PARAM(owner)                                                                     \
    {                                                                                          \
        PARAM(owner, start, PARAM_CHOICE), "How chains begin; mixed is every other one cold.", \
            .fallback = "\"mixed\"", .choices = start_names                                    \
    }
#define THERMALISATION_PARAM(owner)                                                   \
    {                                                                                 \
        PARAM(owner, thermalisation, PARAM_REAL),                                     \
            "Updates to discard; if left out, as many as equilibrium takes.", 0, 1e9, \
            .whole = true                                                             \
    }

/* The settings of every method; each one's table has those that it uses. */
typedef struct {
    double overrelaxation, trajectory_length, step_size, epsilon;
    size_t work;
} MethodSettings;

enum { WORK_UNBIASED, WORK_BIASED };

/* Each is in the order of METHOD_*, and ended by NULL. */
extern const Alternative *const exact_methods[], *const annealing_methods[];

/* The theories at the ends of a path, from the fields `theory` and `to`. */
bool bind_path(const Variant *theory, const List *target, Theory *from, Theory *to, Error *err)
    MUST_CHECK;

/* Heat bath gets `overrelaxation` sweeps unless the request says otherwise. */
bool bind_update(const Variant *method, size_t overrelaxation, Update *update, Error *err)
    MUST_CHECK;

/* Adds to the spec what it left open of the update. */
bool export_update(const Update *update, json_t *spec, Error *err) MUST_CHECK;

/* Sets a field of the spec, unless it has that. */
bool export_tuned(json_t *spec, const char *name, double value, Error *err) MUST_CHECK;

/* An object with the theory's own of the first `count` observables. Returns a new reference. */
json_t *json_observables(const Theory *theory, const Estimate *values, size_t count);

/* Adds `thermalisation` and `equilibrated` to the result, and a warning if that is false. */
bool report_warmup(Job *job, const Verdict *warmup, Error *err) MUST_CHECK;

/* Appends the measurements that exist to a table with room for them. */
void add_measurement_columns(const Theory *theory, double *const *values, Table *table);

/* The array's axes are `leading`, the lattice's, and a site's components. */
bool keep_configurations(JobFiles *files, const Theory *theory, Sizes leading, const Bytes *parts,
                         size_t count, Error *err) MUST_CHECK;
