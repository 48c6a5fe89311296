#include "api/classifier_reply.h"

#include "api/jobs/critical_mass.h"

const char *teacher_name(size_t teacher) {
    return teacher == TAUGHT_BY_LABELS ? "labels" : class_names[teacher];
}

bool add_classifier(json_t *object, const Classifier *classifier, Error *err) {
    const HeldOut *held_out = &classifier->held_out;
    SET(object, "method", json_string(CLASSIFIER_METHOD));
    SET(object, "trained_on", json_string(teacher_name(classifier->teacher)));
    SET(object, "volume_ratios",
        json_numbers(classifier->channels.volume, classifier->channels.count));
    SET(object, "networks", json_number((double)classifier->members));
    SET(object, "weights", json_number((double)classifier->network.weight_count));
    SET(object, "held_out",
        json_pack("{s:o, s:o, s:o, s:o}", "accuracy", json_number(held_out->accuracy), "miss",
                  json_number(held_out->miss), "error_factor", json_number(held_out->error_factor),
                  "coverage", json_number(held_out->coverage)));
    return true;
}

static json_t *json_channel(const Studio *studio, const Portrait *portrait, size_t channel) {
    const Axis axis = image_axis(&portrait->image, &studio->channels, portrait->frame, channel);
    const Frame *frame = &portrait->frame[channel];
    double coupling[IMAGE_ROWS], values[IMAGE_COLUMNS];
    json_t *density = json_array();
    for (size_t r = 0; r < IMAGE_ROWS; r++) {
        const size_t row = frame->width > 0 ? r : IMAGE_ROWS - 1 - r;
        coupling[r] = frame_row_coupling(frame, row);
        for (size_t i = 0; i < IMAGE_COLUMNS; i++)
            values[i] = image_density(&axis, portrait->image.pixel[channel][row][i]);
        json_array_append_new(density, json_numbers(values, IMAGE_COLUMNS));
    }
    for (size_t i = 0; i < IMAGE_COLUMNS; i++)
        values[i] = axis_position(&axis, (double)i + 0.5);
    return json_pack("{s:o, s:o, s:o, s:o}", "size",
                     json_number(studio->chart->size[studio->first_size + channel]), "coupling",
                     json_numbers(coupling, IMAGE_ROWS), "observable",
                     json_numbers(values, IMAGE_COLUMNS), "density", density);
}

static json_t *json_reading(const Studio *studio, const Reading *reading) {
    json_t *image = json_array();
    for (size_t c = 0; c < studio->channels.count; c++)
        if (image_shows(&reading->portrait.image, c))
            json_array_append_new(image, json_channel(studio, &reading->portrait, c));
    const Estimate margin = {reading->margin.value,
                             hypot(reading->margin.error, reading->model_error)};
    return json_pack("{s:o, s:b, s:o, s:o, s:o}", "mass", json_number(reading->mass), "simulated",
                     reading->simulated, "probability", json_number(reading->probability), "margin",
                     json_estimate(margin), "image", image);
}

bool add_verdict(json_t *object, const Studio *studio, const Verdict *verdict, Error *err) {
    SCRATCH(scratch);
    json_t *masses = KEEP(scratch, json_array());
    double *margin = NEW(scratch, double, verdict->count);
    for (size_t m = 0; m < verdict->count; m++) {
        const Reading *reading = &verdict->reading[m];
        margin[m] = reading->margin.value;
        if (reading->simulated || reading->carried)
            APPEND(masses, json_reading(studio, reading));
    }
    SET(object, "error_budget",
        isnan(verdict->point.mass.value)
            ? json_null()
            : json_pack("{s:o, s:o}", "density", json_number(verdict->model_error), "classifier",
                        json_number(verdict->classifier_error)));
    SET(object, "masses", json_incref(masses));
    SET(object, "curve",
        json_pack("{s:o, s:o}", "mass", json_numbers(studio->chart->mass, verdict->count), "margin",
                  json_numbers(margin, verdict->count)));
    return true;
}
