/* One thread's access to single fits of a model: sums over their points, samples and log densities,
 * with the observables' bounds applied. It makes no check of support, and gives no errors. */
#pragma once

#include "core/density/location.h"

typedef struct {
    const Model *model;
    Arena *arena;
    void **cursors; /* per part, opened on first use */
    bool rough;     /* its histograms are coarse, or their noise is no concern */
} Probe;

bool probe_open(Probe *probe, const Model *model, Arena *arena, Error *err) MUST_CHECK;

/* The moments of what the fit describes: with the noise of estimates, or without it. */
bool probe_sums(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                size_t column, MomentSums *sums, Error *err) MUST_CHECK;

typedef struct {
    double statistic[STATISTICS]; /* free of noise */
    double misfit[STATISTICS];    /* the model error that no other fit shows */
    double effective_points;
} FitMoments;

bool probe_moments(Probe *probe, const Location *location, const Fit *fit, size_t column,
                   FitMoments *moments, Error *err) MUST_CHECK;

/* The density in each cell, noise included. */
bool probe_histogram(Probe *probe, const ModelPart *part, const Fit *fit, const double *at,
                     const size_t *columns, const Binning *binning, double *density, Error *err)
    MUST_CHECK;

/* Both take SAMPLE_BLOCK values per observable, one observable after another. */
bool probe_sample(Probe *probe, const Location *location, Random *random, double *columns,
                  Error *err) MUST_CHECK;
bool probe_log_density(Probe *probe, const Location *location, const double *columns, double *out,
                       Error *err) MUST_CHECK;

/* The mean log density of an ensemble's listed rows, or of all if `rows` is NULL. A long list is
 * thinned evenly. */
bool probe_score(Probe *probe, const Location *location, const Ensemble *ensemble,
                 const RowList *rows, double *mean, Error *err) MUST_CHECK;
