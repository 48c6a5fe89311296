/* Moments and histograms as replies, the same for ensembles and models. */
#pragma once

#include "api/table_reply.h"
#include "core/density/estimate.h"

typedef struct {
    Names observable;
    Sizes bins;
    Reals range;
    size_t format;
} HistogramQuery;

extern const Param histogram_fields[];

/* The ends of the axes are NaN where the query leaves them open. */
bool binning_from_query(const HistogramQuery *query, Binning *binning, Error *err) MUST_CHECK;

/* Fails unless every axis now has a width. */
bool check_binning(const Binning *binning, Error *err) MUST_CHECK;

bool reply_histogram(Call *call, const HistogramQuery *query, const Binning *binning,
                     const double *density, const double *error, json_t *head, Error *err)
    MUST_CHECK;

/* Adds the four moments and the susceptibility, which is V times the variance. */
bool add_moments(json_t *object, const Estimate statistic[STATISTICS], double volume, Notes *notes,
                 Error *err) MUST_CHECK;

/* The same, with the two parts of each error and a reweighting's effective rows. */
bool add_model_moments(json_t *object, const PointMoments *moments, double volume, Notes *notes,
                       Error *err) MUST_CHECK;

/* Returns a new reference. Leaves out NaNs, and the parameter `skipped`. */
json_t *json_parameters(const Schema *schema, const double *at, size_t skipped);
