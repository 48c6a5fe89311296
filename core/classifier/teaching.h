/* Trains a classifier, one task per member, on generated families or on labelled masses. */
#pragma once

#include "core/base/task.h"
#include "core/classifier/classifier.h"

typedef struct {
    double mass;
    Image image;
} LabelledImage;

typedef struct {
    size_t teacher; /* as a classifier's */
    Channels channels;
    size_t members, examples, epochs; /* `examples` for each member */
    uint64_t seed;

    /* With labels: their images, any number per mass, and the two labelled masses between which the
     * order changes. */
    size_t labelled_count;
    const LabelledImage *labelled;
    double last_first_order, first_crossover;
} Course;

bool classifier_train(const Course *course, Mapper *mapper, Buffer *stored, Error *err) MUST_CHECK;
