/* Tests a recipe on ensembles that it has not seen. */
#pragma once

#include "core/density/training.h"

typedef struct {
    bool answered;
    bool extrapolated; /* the model would have refused this point by default */
    Estimate statistic[STATISTICS];
    double log_likelihood; /* per row, in the data's units; NaN without a density */
} Prediction;

/* Trains without the `held_out` ensembles, and predicts one observable at the `wanted` ones.
 * A method that cannot be trained on the rest, or cannot reach a point, leaves it unanswered. */
bool predict_held_out(const Collection *collection, const bool *held_out, const bool *wanted,
                      const Recipe *recipe, size_t observable, Mapper *mapper,
                      Prediction *predictions, Notes *notes, Error *err) MUST_CHECK;

/* A pull is (predicted - simulated) over their errors in quadrature. */
typedef struct {
    size_t points;
    double rms_pull[STATISTICS], coverage[STATISTICS]; /* the share of pulls within 2 */
    double rms_error; /* of the mean, in the simulation's standard deviations */
    double log_likelihood;
} Verdict;

double pull_between(Estimate predicted, Estimate reference);

/* Sums over the points that are answered in both lists, and extrapolated or not as asked. */
Verdict judge_predictions(const Prediction *predictions, const Prediction *references, size_t count,
                          bool extrapolated);
