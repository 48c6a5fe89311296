/* The part of `train` that other kinds use to end with a model. */
#pragma once

#include "api/jobs/source.h"

/* Trains, fills the job's result, and leaves the model for the job to store. */
bool train_and_keep(Job *job, const char *name, const TrainingData *data, const Recipe *recipe,
                    Error *err) MUST_CHECK;

/* Returns a new reference. */
json_t *json_losses(const double loss[SPLITS]);
