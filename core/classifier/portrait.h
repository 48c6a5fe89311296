/* Images of a density model, as tasks. */
#pragma once

#include "core/classifier/image.h"
#include "core/transition/chart.h"

/* What to draw, in a chart whose sizes are the channels. */
typedef struct {
    const Chart *chart; /* measured by zero skewness */
    Bytes model;
    size_t column;
    bool may_extrapolate;
    Channels channels;
    size_t first_size; /* of the chart's; with too many, the smallest are left out */
} Studio;

/* Fails if the sizes give no volumes. */
bool studio_choose_channels(Studio *studio, Error *err) MUST_CHECK;

/* The caller gives `mass`, an index into the chart's, for the central fit. For another it gives the
 * central portrait, with `fit` changed. A channel is blank where there is no transition, or the
 * image would reach beyond the couplings that the data supports. */
typedef struct {
    size_t mass, fit;
    Image image;
    Frame frame[MAX_CHANNELS];
} Portrait;

bool portraits_draw(const Studio *studio, Portrait *portraits, size_t count, Mapper *mapper,
                    Notes *notes, Error *err) MUST_CHECK;
