/* Sets a central fit beside the data that it came from, to learn where it has evidence and how far
 * it misses. */
#pragma once

#include "core/density/probe.h"

typedef struct {
    const Batch *batch;
    Model model;
    ModelPart part; /* its `evidence` is the result */
    Fit fit;
    Probe probe;
    double *misses; /* per observable, kind of comparison and site */
    size_t sites_done, families_done;
} Calibration;

/* `calibration` must not move afterwards. */
bool calibration_open(Calibration *calibration, const DensityMethod *method, const Batch *batch,
                      Bytes central, bool with_misfit, Arena *arena, Error *err) MUST_CHECK;

/* Takes one ensemble or family a call. */
bool calibration_step(Calibration *calibration, bool *finished, Error *err) MUST_CHECK;
