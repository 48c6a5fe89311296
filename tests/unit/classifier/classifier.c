#include "core/classifier/families.h"
#include "core/classifier/teaching.h"
#include "tests/unit/testing.h"

static const Channels channels = {2, {1, 8}};

/* Of a channel's two middle rows together, in pixels, without the blur. */
static void middle_moments(const Image *image, size_t channel, double statistic[STATISTICS]) {
    const double blur = 0.75 * 0.75;
    double x[IMAGE_COLUMNS], weight[IMAGE_COLUMNS];
    for (size_t i = 0; i < IMAGE_COLUMNS; i++) {
        x[i] = (double)i;
        weight[i] = square(image->pixel[channel][IMAGE_ROWS / 2 - 1][i]) +
                    square(image->pixel[channel][IMAGE_ROWS / 2][i]);
    }
    MomentSums sums = {0};
    moments_add(&sums, x, weight, NULL, IMAGE_COLUMNS);
    moments_finish(&sums, statistic);
    statistic[KURTOSIS] = 3 + (statistic[KURTOSIS] - 3) / square(1 - blur / statistic[VARIANCE]);
}

/* The corrections have died out on a huge volume. The families within 0.1 of the critical point
 * scatter by about 0.04 in the kurtosis, and the rows' offset from the transition adds 0.02. */
CASE(classifier, critical_families_have_their_class_s_kurtosis) {
    for (UniversalityClass class = 0; class < UNIVERSALITY_CLASSES; class ++) {
        Random random = test_random(class);
        double sum = 0, count = 0, statistic[STATISTICS];
        while (count < 40) {
            Image image;
            if (fabs(family_draw(class, &(Channels){2, {1, 1e4}}, &random, &image)) > 0.1)
                continue;
            middle_moments(&image, 1, statistic);
            sum += statistic[KURTOSIS];
            count++;
        }
        EXPECT_NEAR(sum / count, universality_of(class).kurtosis, 0.04);
    }
    return true;
}

CASE(classifier, far_families_keep_their_gap_or_narrow_as_a_gaussian) {
    Random random = test_random(2);
    for (size_t seen = 0; seen < 40;) {
        Image image;
        double small[STATISTICS], large[STATISTICS];
        const double distance = family_draw(CLASS_ISING_3D, &channels, &random, &image);
        if (fabs(distance) < 12)
            continue;
        middle_moments(&image, 0, small);
        middle_moments(&image, 1, large);
        EXPECT((large[KURTOSIS] < 1.604) == (distance > 0));
        EXPECT(distance > 0 || large[VARIANCE] < small[VARIANCE]);
        seen++;
    }
    return true;
}

static bool train(size_t examples, Mapper mapper, Arena *arena, Bytes *stored, Error *err) {
    Buffer *buffer = CHECKED(buffer_new(arena, err));
    TRY(classifier_train(&(Course){CLASS_ISING_3D, channels, 2, examples, 2, 7}, &mapper, buffer,
                         err));
    *stored = buffer_bytes(buffer);
    return true;
}

static void mirror(const Image *image, Image *mirrored) {
    *mirrored = *image;
    for (size_t c = 0; c < channels.count; c++)
        for (size_t row = 0; row < IMAGE_ROWS; row++)
            for (size_t i = 0; i < IMAGE_COLUMNS; i++)
                mirrored->pixel[c][row][i] =
                    image->pixel[c][IMAGE_ROWS - 1 - row][IMAGE_COLUMNS - 1 - i];
}

/* About 150 of the images lie near the critical point, so their coverage is good to 0.02. */
CASE(classifier, it_learns_the_order_knows_its_error_and_ignores_the_sign) {
    enum { IMAGES = 400 };
    Bytes stored;
    const Classifier *classifier;
    TRY(train(3000, serial_mapper(), arena, &stored, err) &&
        classifier_read(stored, arena, &classifier, err));
    Random random = test_random(3);
    double right = 0, near = 0, covered = 0;
    for (size_t i = 0; i < IMAGES; i++) {
        Image images[2];
        Estimate found[2];
        const double truth =
            margin_of_distance(family_draw(CLASS_ISING_3D, &channels, &random, images));
        mirror(&images[0], &images[1]);
        TRY(classifier_judge(classifier, images, 2, found, err));
        EXPECT_NEAR(found[0].value, found[1].value, 1e-6);
        right += (found->value > 0) == (truth > 0);
        near += fabs(found->value) < 1;
        covered += fabs(found->value) < 1 && fabs(found->value - truth) < 2 * found->error;
    }
    EXPECT(right > 0.9 * IMAGES);
    EXPECT_NEAR(covered / near, 0.95, 0.06);

    for (size_t size = 0; size < stored.size; size += size < 128 ? 8 : 20000)
        EXPECT(!classifier_read((Bytes){stored.data, size}, arena, &classifier, err));
    return true;
}

/* Stops each task in its training, and goes on from the checkpoint. */
static bool map_with_a_break(Mapper *mapper, const TaskType *type, Bytes input, size_t count,
                             Arena *arena, Bytes *outputs, Error *err) {
    for (size_t i = 0; i < count; i++) {
        outputs[i] = (Bytes){0};
        for (int leg = 0; leg < 2; leg++) {
            void *state;
            TaskReport report = {0};
            Buffer *saved = CHECKED(buffer_new(arena, err));
            TRY(type->start(input, i, outputs[i], arena, &state, err));
            while (leg ? !report.finished : report.progress < 0.8)
                TRY(type->step(state, &report, err));
            TRY(type->save(state, saved, err));
            outputs[i] = buffer_bytes(saved);
            EXPECT(saved->size > 0);
        }
    }
    return true;
}

CASE(classifier, a_resumed_training_repeats_an_unbroken_one) {
    Bytes unbroken, resumed;
    TRY(train(512, serial_mapper(), arena, &unbroken, err) &&
        train(512, (Mapper){map_with_a_break}, arena, &resumed, err));
    EXPECT(unbroken.size == resumed.size && memcmp(unbroken.data, resumed.data, resumed.size) == 0);
    return true;
}
