#include "core/classifier/teaching.h"

#include <string.h>

#include "core/classifier/families.h"
#include "core/nn/margin_loss.h"
#include "core/nn/trainer.h"

/* A member's examples lie in this order. The test examples are the same for all members. */
enum { TESTED = 2048, VALIDATED = 512, FIRST_TRAINED = TESTED + VALIDATED };
enum { DRAWN_AT_ONCE = 64, TESTED_AT_ONCE = IMAGE_BATCH / 2 };

#define LEARNING_RATE 3e-3
#define NEAR_CRITICAL 1.0 /* margin */
#define LABELLED_PIXEL_NOISE 0.01

static void course_codec(Codec *codec, Course *course) {
    Bytes labelled = {(const char *)course->labelled,
                      course->labelled_count * sizeof(LabelledImage)};
    codec_size(codec, &course->teacher, TAUGHT_BY_LABELS);
    codec_block(codec, &course->channels, sizeof course->channels);
    codec_size(codec, &course->members, MAX_MEMBERS);
    codec_size(codec, &course->examples, UINT32_MAX);
    codec_size(codec, &course->epochs, UINT32_MAX);
    codec_block(codec, &course->seed, sizeof course->seed);
    codec_bytes(codec, &labelled);
    codec_real(codec, &course->last_first_order);
    codec_real(codec, &course->first_crossover);
    course->labelled = (const LabelledImage *)labelled.data;
    course->labelled_count = labelled.size / sizeof(LabelledImage);
}

/* Labels say only that the critical mass lies between two of them. So each example puts it anywhere
 * there, and the classifier learns the gap as its error. Blending two images fills the gap. */
static double draw_labelled(const Course *course, Random *random, Image *image) {
    const LabelledImage *a = &course->labelled[random_below(random, course->labelled_count)],
                        *b = &course->labelled[random_below(random, course->labelled_count)];
    const double gap = course->first_crossover - course->last_first_order,
                 critical = course->last_first_order + gap * random_uniform(random),
                 share = a->image.shown == b->image.shown && fabs((a->mass - b->mass) / gap) < 1.001
                             ? random_uniform(random)
                             : 0;
    *image = a->image;
    for (size_t c = 0; c < course->channels.count; c++)
        for (size_t row = 0; image_shows(image, c) && row < IMAGE_ROWS; row++)
            for (size_t i = 0; i < IMAGE_COLUMNS; i++) {
                float *pixel = &image->pixel[c][row][i];
                *pixel += (float)(share * (b->image.pixel[c][row][i] - *pixel) +
                                  LABELLED_PIXEL_NOISE * (2 * random_uniform(random) - 1));
            }
    return (critical - a->mass - share * (b->mass - a->mass)) / gap;
}

typedef struct {
    float margin[TESTED];
    Estimate found[TESTED];
} Test;

/* The task draws its examples, trains, and takes the test. */
typedef struct {
    Course course;
    size_t index;
    Transformer network;
    Trainer trainer;
    size_t count, drawn, tested, image_size;
    uint8_t *packed;
    float *margin;
    uint32_t *order;
    size_t shuffled_epoch;
    Test test;
} Member;

static Random member_stream(const Member *member, RandomPurpose purpose, uint64_t index) {
    return random_stream(member->course.seed, purpose, (uint64_t)(member->index + 1) << 40 | index);
}

static void draw_example(Member *member, size_t i) {
    const Course *course = &member->course;
    Random random = i < TESTED ? random_stream(course->seed, RANDOM_FAMILIES, i)
                               : member_stream(member, RANDOM_FAMILIES, i);
    Image image;
    member->margin[i] = (float)margin_of_distance(
        course->teacher == TAUGHT_BY_LABELS
            ? draw_labelled(course, &random, &image)
            : family_draw(course->teacher, &course->channels, &random, &image));
    image_pack(&image, course->channels.count, member->packed + i * member->image_size);
}

/* Bit e of `mirrors` says whether to mirror example e. */
static bool batch_loss(const Member *member, Tape *tape, const uint32_t *examples, uint64_t mirrors,
                       double *loss, Error *err) {
    const uint8_t *packed[IMAGE_BATCH];
    bool mirrored[IMAGE_BATCH];
    float margin[IMAGE_BATCH], weight[IMAGE_BATCH];
    for (size_t e = 0; e < IMAGE_BATCH; e++) {
        packed[e] = member->packed + examples[e] * member->image_size;
        mirrored[e] = mirrors >> e & 1;
        margin[e] = member->margin[examples[e]];
        weight[e] = 1.0f / IMAGE_BATCH;
    }
    tape_clear(tape);
    Tensor *outputs = classifier_apply(&member->network, tape, packed, mirrored);
    return tape_finish(tape, op_margin_loss(tape, outputs, margin), weight, loss, err);
}

static bool training_loss(void *context, Tape *tape, size_t epoch, size_t step, double *loss,
                          Error *err) {
    Member *member = context;
    if (member->shuffled_epoch != epoch) {
        Random random = member_stream(member, RANDOM_SHUFFLE, epoch);
        for (size_t i = FIRST_TRAINED; i < member->count; i++)
            member->order[i] = (uint32_t)i;
        random_shuffle(&random, member->order + FIRST_TRAINED, member->count - FIRST_TRAINED);
        member->shuffled_epoch = epoch;
    }
    Random random = member_stream(member, RANDOM_SAMPLES, member->trainer.steps_done);
    return batch_loss(member, tape, member->order + FIRST_TRAINED + step * IMAGE_BATCH,
                      random_bits(&random), loss, err);
}

static bool mean_loss(const Member *member, Tape *tape, size_t first, double *mean, Error *err) {
    *mean = 0;
    for (size_t done = 0; done < VALIDATED; done += IMAGE_BATCH) {
        uint32_t examples[IMAGE_BATCH];
        double loss;
        for (size_t e = 0; e < IMAGE_BATCH; e++)
            examples[e] = (uint32_t)(first + done + e);
        TRY(batch_loss(member, tape, examples, 0, &loss, err));
        *mean += loss * IMAGE_BATCH / VALIDATED;
    }
    return true;
}

static bool score(void *context, Tape *tape, Score *score, Error *err) {
    return mean_loss(context, tape, FIRST_TRAINED, &score->train, err) &&
           mean_loss(context, tape, TESTED, &score->validation, err);
}

static bool member_start(Bytes input, size_t index, Bytes checkpoint, Arena *arena, void **state,
                         Error *err) {
    Member *member = *state = NEW(arena, Member, 1);
    const Course *course = &member->course;
    Codec codec = codec_reader(input, arena);
    course_codec(&codec, &member->course);
    TRY(codec_finish(&codec, err));
    const size_t trained = round_up(max_size(course->examples, VALIDATED), IMAGE_BATCH);
    member->index = index;
    member->count = FIRST_TRAINED + trained;
    member->image_size = course->channels.count * CHANNEL_PIXELS;
    member->packed = NEW(arena, uint8_t, member->count * member->image_size);
    member->margin = NEW(arena, float, member->count);
    member->order = NEW(arena, uint32_t, member->count);
    member->shuffled_epoch = SIZE_MAX;
    classifier_build_network(course->channels.count, &member->network);
    TRY(trainer_open(&member->trainer,
                     &(Objective){member, member->network.weight_count, trained / IMAGE_BATCH,
                                  training_loss, score},
                     &(Schedule){course->epochs, 0, LEARNING_RATE}, arena, err));
    Random random = member_stream(member, RANDOM_WEIGHTS, 0);
    transformer_initialise(&member->network, &random, member->trainer.weights);
    if (!checkpoint.size)
        return true;
    codec = codec_reader(checkpoint, arena);
    trainer_codec(&codec, &member->trainer);
    return codec_finish(&codec, err);
}

static bool take_test(Member *member, Error *err) {
    const size_t first = member->tested;
    Tape *tape = &member->trainer.tape;
    tape->weights = member->trainer.best;
    tape->gradient = NULL;
    member->tested += TESTED_AT_ONCE;
    memcpy(member->test.margin + first, member->margin + first, TESTED_AT_ONCE * sizeof(float));
    return member_judge(&member->network, tape, member->packed + first * member->image_size,
                        TESTED_AT_ONCE, member->test.found + first, err);
}

static bool member_step(void *state, TaskReport *report, Error *err) {
    const double drawing_share = 0.3;
    Member *member = state;
    Trainer *trainer = &member->trainer;
    const size_t steps = member->course.epochs * trainer->objective.steps_per_epoch;
    if (member->drawn < member->count) {
        for (size_t i = 0; i < DRAWN_AT_ONCE && member->drawn < member->count; i++)
            draw_example(member, member->drawn++);
    } else {
        TRY(trainer->steps_done < steps ? trainer_step(trainer, report, err)
                                        : take_test(member, err));
    }
    report->progress = drawing_share * (double)member->drawn / (double)member->count +
                       (1 - drawing_share) * (double)trainer->steps_done / (double)steps;
    report->finished = member->tested == TESTED;
    return true;
}

/* A checkpoint leaves out the examples, which are drawn again. */
static bool member_save(void *state, Buffer *output, Error *err) {
    Member *member = state;
    Codec codec = codec_writer(output);
    if (member->tested == TESTED) {
        codec_block(&codec, &member->test, sizeof member->test);
        codec_block(&codec, member->trainer.best, member->network.weight_count * sizeof(float));
    } else if (member->trainer.steps_done) {
        trainer_codec(&codec, &member->trainer);
    }
    return codec_finish(&codec, err);
}

const TaskType member_task = {"classifier", member_start, member_step, member_save};

static HeldOut grade(const Bytes *outputs, size_t members) {
    HeldOut result = {0};
    double pulls[TESTED];
    size_t near = 0;
    for (size_t i = 0; i < TESTED; i++) {
        const double truth = ((const Test *)outputs->data)->margin[i];
        Estimate by_member[MAX_MEMBERS];
        for (size_t m = 0; m < members; m++)
            by_member[m] = ((const Test *)outputs[m].data)->found[i];
        const Estimate found = members_combine(by_member, members);
        result.accuracy += ((found.value > 0) == (truth > 0)) / (double)TESTED;
        if (fabs(found.value) < NEAR_CRITICAL) {
            pulls[near] = (found.value - truth) / found.error;
            result.miss += square(found.value - truth);
            result.error_factor += square(pulls[near++]);
        }
    }
    result.miss = sqrt(result.miss / (double)near);
    result.error_factor = near ? sqrt(result.error_factor / (double)near) : 1;
    for (size_t i = 0; i < near; i++)
        result.coverage += (fabs(pulls[i]) <= 2 * result.error_factor) / (double)near;
    return result;
}

bool classifier_train(const Course *course, Mapper *mapper, Buffer *stored, Error *err) {
    SCRATCH(scratch);
    Course input = *course;
    Codec codec = codec_writer(CHECKED(buffer_new(scratch, err)));
    course_codec(&codec, &input);
    Bytes outputs[MAX_MEMBERS];
    TRY(codec_finish(&codec, err) && mapper->map(mapper, &member_task, buffer_bytes(codec.output),
                                                 course->members, scratch, outputs, err));
    Classifier classifier = {course->teacher, course->channels, .members = course->members,
                             .held_out = grade(outputs, course->members)};
    classifier_build_network(course->channels.count, &classifier.network);
    for (size_t m = 0; m < course->members; m++)
        classifier.weights[m] = (const float *)(outputs[m].data + sizeof(Test));
    return classifier_write(&classifier, stored, err);
}
