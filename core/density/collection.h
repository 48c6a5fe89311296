/* Ensembles in memory, ready to be fitted. */
#pragma once

#include "core/density/grid.h"
#include "core/stats/chain.h"

enum { MAX_ENSEMBLES = 20000 };

typedef struct {
    double at[MAX_PARAMETERS];
    Streams streams;
    const char **labels; /* of the streams */
    Series column[MAX_OBSERVABLES + 1];
    /* Filled by the survey. */
    double tau;         /* the slowest column's */
    double mean, width; /* of the lead column */
} Ensemble;

typedef struct {
    const Schema *schema;
    size_t count;
    Ensemble *ensembles;
} Collection;

/* Ensembles that are fitted together, in the order of the grid's sites. */
typedef struct {
    const Schema *schema;
    Grid grid;
    Ensemble *ensembles;
} Batch;

static inline const double *ensemble_lead(const Schema *schema, const Ensemble *ensemble) {
    return ensemble->column[schema->lead].values;
}

size_t ensembles_rows(const Ensemble *ensembles, size_t count);

/* The moments of one column, over all rows of all the ensembles. */
MomentSums ensembles_sums(const Ensemble *ensembles, size_t count, size_t column);

/* For task inputs. Reading points into the input, and allocates only the headers. */
void collection_codec(Codec *codec, Collection *collection);
void batch_codec(Codec *codec, Batch *batch);

/* Splits by the values of the parameters that are fitted apart. */
bool collection_split(const Collection *collection, Arena *arena, Batch **batches, size_t *count,
                      Error *err) MUST_CHECK;

/* Drops cut[s] rows from the start of each stream. */
bool ensemble_cut(const Schema *schema, Ensemble *ensemble, const size_t *cut, Arena *arena,
                  Error *err) MUST_CHECK;

/* The area that the two lead histograms share, from 0 to 1. */
double ensemble_overlap(const Schema *schema, const Ensemble *a, const Ensemble *b);
