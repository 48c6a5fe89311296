/* A trained model: immutable lists of fits, with what is known about the evidence behind them.
 * It has one part for each combination of the parameters that are fitted apart. Any number of
 * threads may read one model. */
#pragma once

#include "core/density/method.h"

/* Histograms that share less of their area than this have a gap between them. */
#define LEAST_OVERLAP 0.02

/* How noise in an observable's estimates depends on their mean, within one family. With
 * z = (mean - centre) / width, the spreads that cancel it are, in units of `noise`,
 * second[0] + second[1] z + second[2] z^2, third[0] + third[1] z, and fourth. */
typedef struct {
    double centre, width, noise;
    double second[3], third[2], fourth;
    double misfit[STATISTICS]; /* the most that the law misses one of the ensembles */
} NoiseLaw;

typedef struct {
    double rows, tau;
    double overlap; /* with the next ensemble of its family */
} SiteEvidence;

typedef struct {
    bool two_phases;
    bool stuck;            /* the chains neither tunnel back and forth nor start from both phases */
    bool apart;            /* they start from both, but never meet */
    bool valley_unsampled; /* and passages are few */
    size_t tunnellings;
    NoiseLaw *noise; /* per observable */
} FamilyEvidence;

/* Why the weights of the phases are unknown, to follow "the chains"; NULL if they are known. */
const char *phases_fault(const FamilyEvidence *evidence);

/* What a misfit of 1 means for a statistic, and for a histogram's cell. */
static inline double misfit_unit(Statistic statistic, double variance) {
    return statistic == MEAN ? sqrt(variance) : statistic == VARIANCE ? variance : 1;
}
static inline double misfit_density_unit(double density, double highest) {
    return density + 0.1 * highest;
}

/* How far a learned model misses the simulated ensembles, beyond their errors. */
typedef struct {
    double statistic[STATISTICS], density;
} Misfit;

typedef struct {
    SiteEvidence *site;
    FamilyEvidence *family;
    Misfit *misfit; /* per observable */
} Evidence;

typedef struct {
    FitPlan plan;
    Bytes stored;
    const void *loaded;
} Fit;

typedef struct {
    Grid grid;
    Evidence evidence;
    size_t fits;
    Fit *fit; /* the central one first */
    size_t resampled, folds[MAX_PARAMETERS];
    double replica_weight;
} ModelPart;

typedef struct {
    const DensityMethod *method;
    Schema schema;
    size_t parts;
    ModelPart *part;
} Model;

/* 1 / replicas, widened by Student's t so that two errors cover 95%. */
double replica_weight(size_t replicas);

/* The model points into `stored`, which is checked: any bytes are safe to pass. */
bool model_read(Bytes stored, Arena *arena, const Model **model, Error *err) MUST_CHECK;

/* Needs only the fits' plans and stored bytes. */
bool model_write(const Model *model, Buffer *out, Error *err) MUST_CHECK;

bool evidence_new(const Schema *schema, const Grid *grid, Arena *arena, Evidence *evidence,
                  Error *err) MUST_CHECK;
void evidence_codec(Codec *codec, const Schema *schema, const Grid *grid, Evidence *evidence);

/* Sets `loaded` from `stored`. */
bool fit_load(const DensityMethod *method, const Schema *schema, const Grid *grid,
              const void *central, Arena *arena, Fit *fit, Error *err) MUST_CHECK;
