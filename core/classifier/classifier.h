/* A trained classifier of the transition's order: a few vision transformers, trained apart. It is
 * immutable, and any number of threads may read it. */
#pragma once

#include "core/base/codec.h"
#include "core/base/numeric.h"
#include "core/classifier/image.h"
#include "core/nn/transformer.h"
#include "core/transition/universality.h"

/* Stored bytes begin with this name, where a density model's have its method's. */
#define CLASSIFIER_METHOD "vit"

enum { TAUGHT_BY_LABELS = UNIVERSALITY_CLASSES };
enum { MAX_MEMBERS = 16, IMAGE_BATCH = 32 };

/* Measured on examples that no training saw. */
typedef struct {
    double accuracy;     /* the share whose order it gets right */
    double miss;         /* of the margin, near the critical point: the root mean square */
    double error_factor; /* on the networks' own errors, to make their pulls 1 there */
    double coverage;     /* the share there within two errors */
} HeldOut;

typedef struct {
    size_t teacher; /* a UniversalityClass, or TAUGHT_BY_LABELS */
    Channels channels;
    Transformer network;
    size_t members;
    const float *weights[MAX_MEMBERS];
    HeldOut held_out;
} Classifier;

bool is_classifier(Bytes stored);

/* The classifier points into `stored`, which is checked: any bytes are safe to pass. */
bool classifier_read(Bytes stored, Arena *arena, const Classifier **classifier, Error *err)
    MUST_CHECK;
bool classifier_write(const Classifier *classifier, Buffer *out, Error *err) MUST_CHECK;

/* Whether the volumes have the ratios that it was trained for. */
bool classifier_suits(const Classifier *classifier, const Channels *channels);

/* The margin of each image: positive for first order. Its error is the classifier's own. */
bool classifier_judge(const Classifier *classifier, const Image *images, size_t count,
                      Estimate *margins, Error *err) MUST_CHECK;

/* Of first order. The margin is logistic, as in training. */
double margin_probability(Estimate margin);

/* What follows is for training. */

void classifier_build_network(size_t channels, Transformer *network);

/* An image as the network reads it: a byte per pixel, CHANNEL_PIXELS per channel. */
void image_pack(const Image *image, size_t channels, uint8_t *packed);

/* The outputs of margin_loss.h for IMAGE_BATCH packed images, each perhaps mirrored. */
Tensor *classifier_apply(const Transformer *network, Tape *tape, const uint8_t *const *packed,
                         const bool *mirrored);

/* One network's margins for up to IMAGE_BATCH / 2 packed images, averaged with those of their
 * mirror images, so that the observable's sign cannot matter. */
bool member_judge(const Transformer *network, Tape *tape, const uint8_t *packed, size_t count,
                  Estimate *margins, Error *err) MUST_CHECK;

/* The mean of the members' margins. Their scatter adds to their errors. */
Estimate members_combine(const Estimate *margins, size_t members);
