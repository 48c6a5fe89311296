#include "core/classifier/classifier.h"

#include <string.h>

#include "core/nn/margin_loss.h"

enum { PATCH_ROWS = 3, PATCH_COLUMNS = 8, PATCH_PIXELS = PATCH_ROWS * PATCH_COLUMNS };
enum { PATCHES_ACROSS = IMAGE_COLUMNS / PATCH_COLUMNS, PATCHES = CHANNEL_PIXELS / PATCH_PIXELS };

/* The blur keeps pixels below 1.7. */
#define LEVELS_PER_UNIT 150.0f
#define TYPICAL_LEVEL 45.0f
#define LEVEL_SPREAD 40.0f
#define SAME_RATIO 0.01
#define LOGISTIC_DEVIATION (M_PI / sqrt(3)) /* in units of its scale */

void classifier_build_network(size_t channels, Transformer *network) {
    transformer_build(network, &(TransformerShape){.patches = PATCHES,
                                                   .patch_size = channels * PATCH_PIXELS,
                                                   .width = 32,
                                                   .heads = 4,
                                                   .hidden = 64,
                                                   .blocks = 2,
                                                   .outputs = MARGIN_OUTPUTS});
}

static void classifier_codec(Codec *codec, Classifier *classifier) {
    const char *method = CLASSIFIER_METHOD;
    bool by_labels = classifier->teacher == TAUGHT_BY_LABELS;
    size_t class = by_labels ? 0 : classifier->teacher;
    Channels *channels = &classifier->channels;
    HeldOut *held_out = &classifier->held_out;
    codec_text(codec, &method);
    codec_flag(codec, &by_labels);
    codec_size(codec, &class, UNIVERSALITY_CLASSES - 1);
    classifier->teacher = by_labels ? TAUGHT_BY_LABELS : class;
    codec_size(codec, &channels->count, MAX_CHANNELS);
    codec_size(codec, &classifier->members, MAX_MEMBERS);
    if (!codec_require(codec, channels->count >= FEWEST_CHANNELS && classifier->members > 1))
        return;
    for (size_t c = 0; c < channels->count; c++) {
        codec_real(codec, &channels->volume[c]);
        codec_require(codec, channels->volume[c] > (c ? channels->volume[c - 1] : 0));
    }
    codec_real(codec, &held_out->accuracy);
    codec_real(codec, &held_out->miss);
    codec_real(codec, &held_out->error_factor);
    codec_real(codec, &held_out->coverage);
    codec_require(codec, held_out->error_factor > 0 && isfinite(held_out->error_factor));
    if (!codec->output)
        classifier_build_network(channels->count, &classifier->network);
    for (size_t m = 0; m < classifier->members; m++)
        codec_floats(codec, &classifier->weights[m], classifier->network.weight_count);
}

bool is_classifier(Bytes stored) {
    const char *method = NULL;
    Codec codec = codec_reader(stored, NULL);
    codec_text(&codec, &method);
    return codec_ok(&codec) && strcmp(method, CLASSIFIER_METHOD) == 0;
}

bool classifier_read(Bytes stored, Arena *arena, const Classifier **result, Error *err) {
    Classifier *classifier = NEW(arena, Classifier, 1);
    Codec codec = codec_reader(stored, arena);
    codec_require(&codec, is_classifier(stored));
    classifier_codec(&codec, classifier);
    *result = classifier;
    return codec_finish(&codec, err);
}

bool classifier_write(const Classifier *classifier, Buffer *out, Error *err) {
    Classifier copy = *classifier;
    Codec codec = codec_writer(out);
    classifier_codec(&codec, &copy);
    return codec_finish(&codec, err);
}

bool classifier_suits(const Classifier *classifier, const Channels *channels) {
    bool suits = channels->count == classifier->channels.count;
    for (size_t c = 0; suits && c < channels->count; c++)
        suits = fabs(channels->volume[c] / classifier->channels.volume[c] - 1) < SAME_RATIO;
    return suits;
}

void image_pack(const Image *image, size_t channels, uint8_t *packed) {
    for (size_t c = 0; c < channels; c++)
        for (size_t row = 0; row < IMAGE_ROWS; row++)
            for (size_t i = 0; i < IMAGE_COLUMNS; i++)
                *packed++ = (uint8_t)clamp(image->pixel[c][row][i] * LEVELS_PER_UNIT + 0.5, 0, 255);
}

Tensor *classifier_apply(const Transformer *network, Tape *tape, const uint8_t *const *packed,
                         const bool *mirrored) {
    Tensor *patches = tape_input(tape, network->shape.patch_size, (size_t)PATCHES * IMAGE_BATCH);
    for (size_t f = 0; patches && f < patches->features; f++) {
        const size_t channel = f / PATCH_PIXELS * CHANNEL_PIXELS,
                     within = f % PATCH_PIXELS / PATCH_COLUMNS * IMAGE_COLUMNS + f % PATCH_COLUMNS;
        float *out = matrix_from(patches->value, f).data;
        for (size_t p = 0; p < PATCHES; p++) {
            const size_t pixel = within + p / PATCHES_ACROSS * PATCH_ROWS * IMAGE_COLUMNS +
                                 p % PATCHES_ACROSS * PATCH_COLUMNS,
                         place[2] = {channel + pixel, channel + CHANNEL_PIXELS - 1 - pixel};
            for (size_t e = 0; e < IMAGE_BATCH; e++)
                *out++ =
                    ((float)packed[e][place[mirrored[e]]] - TYPICAL_LEVEL) * (1 / LEVEL_SPREAD);
        }
    }
    return transformer_apply(network, tape, patches);
}

bool member_judge(const Transformer *network, Tape *tape, const uint8_t *packed, size_t count,
                  Estimate *margins, Error *err) {
    const uint8_t *batch[IMAGE_BATCH];
    bool mirrored[IMAGE_BATCH];
    for (size_t e = 0; e < IMAGE_BATCH; e++) {
        batch[e] = packed + min_size(e / 2, count - 1) * network->shape.patch_size * PATCHES;
        mirrored[e] = e % 2;
    }
    tape_clear(tape);
    const Tensor *outputs = classifier_apply(network, tape, batch, mirrored);
    if (!outputs)
        return OUT_OF_MEMORY();
    const float *centre = matrix_from(outputs->value, MARGIN_CENTRE).data,
                *log_scale = matrix_from(outputs->value, MARGIN_LOG_SCALE).data;
    for (size_t i = 0; i < count; i++)
        margins[i] =
            (Estimate){(centre[2 * i] + centre[2 * i + 1]) / 2,
                       exp((log_scale[2 * i] + log_scale[2 * i + 1]) / 2.0) * LOGISTIC_DEVIATION};
    return true;
}

Estimate members_combine(const Estimate *margins, size_t members) {
    const double count = (double)members;
    double mean = 0, variance = 0;
    for (size_t m = 0; m < members; m++)
        mean += margins[m].value / count;
    for (size_t m = 0; m < members; m++)
        variance +=
            square(margins[m].error) / count + square(margins[m].value - mean) / (count - 1);
    return (Estimate){mean, sqrt(variance)};
}

double margin_probability(Estimate margin) {
    return 1 / (1 + exp(-LOGISTIC_DEVIATION * margin.value / margin.error));
}

bool classifier_judge(const Classifier *classifier, const Image *images, size_t count,
                      Estimate *margins, Error *err) {
    enum { AT_ONCE = IMAGE_BATCH / 2 };
    SCRATCH(scratch);
    const size_t channels = classifier->channels.count;
    Tape tape = tape_new(NULL, scratch);
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const size_t some = min_size(AT_ONCE, count - first);
        uint8_t packed[AT_ONCE * MAX_CHANNELS * CHANNEL_PIXELS];
        Estimate found[AT_ONCE], by_member[AT_ONCE][MAX_MEMBERS];
        for (size_t i = 0; i < some; i++)
            image_pack(&images[first + i], channels, packed + i * channels * CHANNEL_PIXELS);
        for (size_t m = 0; m < classifier->members; m++) {
            tape.weights = classifier->weights[m];
            TRY(member_judge(&classifier->network, &tape, packed, some, found, err));
            for (size_t i = 0; i < some; i++)
                by_member[i][m] = found[i];
        }
        for (size_t i = 0; i < some; i++) {
            margins[first + i] = members_combine(by_member[i], classifier->members);
            margins[first + i].error *= classifier->held_out.error_factor;
        }
    }
    return true;
}
