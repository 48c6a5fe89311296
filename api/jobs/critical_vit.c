/* `critical-mass` by a vision transformer that tells first order from a crossover. */
#include "api/classifier_reply.h"
#include "api/jobs/critical_mass.h"
#include "core/classifier/teaching.h"
#include "core/transition/kurtosis.h"

typedef struct {
    Reals first_order, crossover;
} Labels;

typedef struct {
    const char *classifier, *name;
    Labels labels;
    size_t networks, examples, epochs;
} Settings;

static const Param label_fields[] = {
    {PARAM(Labels, first_order, PARAM_REALS), "Simulated masses.", .required = true},
    {PARAM(Labels, crossover, PARAM_REALS), "Simulated masses.", .required = true},
    {0},
};

/* All but the first are for training. */
static const Param settings[] = {
    {PARAM(Settings, classifier, PARAM_NAME),
     "A stored classifier, NAME or NAME@VERSION, to use without training."},
    {PARAM(Settings, name, PARAM_NAME), "The new classifier's name; MODEL-vit if left out."},
    {PARAM(Settings, labels, PARAM_OBJECT),
     "Masses of known order, to train on in place of generated families.", .fields = label_fields},
    {PARAM(Settings, networks, PARAM_SIZE), "Trained apart, and averaged; 4 if left out.", 2,
     MAX_MEMBERS},
    {PARAM(Settings, examples, PARAM_SIZE),
     "Images for each network; if left out 24000, or 4000 with labels.", 512, 200000},
    {PARAM(Settings, epochs, PARAM_SIZE), "Passes over them; 8 if left out.", 1, 1000},
    {0},
};

static bool has_labels(const Settings *chosen) {
    return chosen->labels.first_order.count || chosen->labels.crossover.count;
}

static bool open_studio(const CriticalProblem *problem, Studio *studio, Error *err) {
    *studio = (Studio){&problem->chart, problem->opened.stored, problem->line.column,
                       problem->line.may_extrapolate};
    return studio_choose_channels(studio, err);
}

static NameList describe_ratios(const Channels *channels) {
    NameList list = {0};
    for (size_t c = 0, used = 0; c < channels->count; c++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%.4g", c ? ":" : "",
                                 channels->volume[c]);
    return list;
}

static bool open_stored(Service *service, const char *reference, size_t class,
                        const Channels *channels, Arena *arena, OpenModel *opened, Error *err) {
    TRY(model_cache_open_any(&service->models, service->db, reference, arena, opened, err) ||
        FAIL_IN("classifier"));
    const Classifier *classifier = opened->classifier;
    if (!classifier)
        return FAIL(ERROR_INVALID, "classifier: '%s' is a density model", reference);
    if (classifier->teacher != TAUGHT_BY_LABELS && classifier->teacher != class)
        return FAIL(ERROR_INVALID, "classifier: '%s' was trained for %s, and universality is %s",
                    reference, teacher_name(classifier->teacher), teacher_name(class));
    return classifier_suits(classifier, channels) ||
           FAIL(ERROR_INVALID,
                "classifier: '%s' was trained for volumes in the ratios %s, and these are %s; "
                "select others with `sizes`, or leave it out to train another",
                reference, describe_ratios(&classifier->channels).text,
                describe_ratios(channels).text);
}

static bool check_reuse(Service *service, const CriticalProblem *problem, const Studio *studio,
                        const char *reference, json_t *spec, Error *err) {
    SCRATCH(scratch);
    OpenModel opened;
    for (const Param *setting = settings + 1; setting->name; setting++)
        if (json_object_get(spec, setting->name) &&
            !json_is_null(json_object_get(spec, setting->name)))
            return FAIL(ERROR_INVALID, "%s: a stored `classifier` is not trained again",
                        setting->name);
    TRY(open_stored(service, reference, problem->class, &studio->channels, scratch, &opened, err));
    SET(spec, "classifier",
        json_sprintf("%s@%lld", opened.row->name, (long long)opened.row->version));
    return true;
}

/* The chart's index of a simulated mass. */
static bool find_mass(const Chart *chart, double mass, size_t *index, Error *err) {
    for (size_t cell = 0; cell < chart->masses * chart->sizes; cell++)
        if (chart->simulated[cell] && same_value(chart->mass[ *index = cell / chart->sizes], mass))
            return true;
    return FAIL(ERROR_INVALID, "labels: %s=%.10g is not one of the simulated masses in use",
                chart->schema->parameter[chart->mass_parameter].name, mass);
}

static bool find_gap(const Labels *labels, Course *course, Error *err) {
    Axis first_order = axis_empty(1), crossover = axis_empty(1);
    axis_cover(&first_order, labels->first_order.values, labels->first_order.count);
    axis_cover(&crossover, labels->crossover.values, labels->crossover.count);
    const bool below = first_order.high < crossover.low;
    course->last_first_order = below ? first_order.high : first_order.low;
    course->first_crossover = below ? crossover.low : crossover.high;
    return ((below || crossover.high < first_order.low) &&
            !same_value(course->last_first_order, course->first_crossover)) ||
           FAIL(ERROR_INVALID,
                "labels: every first-order mass must lie on one side of every crossover");
}

/* Sets the label of each of the chart's masses, as a Reading's. */
static bool read_labels(const Chart *chart, const Labels *labels, int *label, Error *err) {
    const Reals *lists[] = {&labels->first_order, &labels->crossover};
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0, index; i < lists[l]->count; i++) {
            TRY(find_mass(chart, lists[l]->values[i], &index, err));
            label[index] = l ? -1 : 1;
        }
    return true;
}

/* A new version would hide a density model of that name. */
static bool check_name(Service *service, const char *name, Error *err) {
    SCRATCH(scratch);
    OpenModel opened;
    TRY(check_plain_name("name", name, err));
    if (!model_cache_open_any(&service->models, service->db, name, scratch, &opened, err))
        return err->kind == ERROR_NOT_FOUND;
    return opened.classifier ||
           FAIL(ERROR_INVALID, "name: '%s' is a density model; give the classifier another", name);
}

static bool check(Service *service, const CriticalProblem *problem, const void *bound, json_t *spec,
                  Error *err) {
    SCRATCH(scratch);
    const Settings *chosen = bound;
    Studio studio;
    if (problem->exponents_given)
        return FAIL(ERROR_INVALID,
                    "exponents: they do not fix a class's critical distribution, which vit needs; "
                    "leave them out and give `universality` or `labels`, or use kurtosis");
    if (problem->line.definition != BY_SKEWNESS)
        return FAIL(ERROR_INVALID, "definition: vit centres its images on zero skewness");
    TRY(open_studio(problem, &studio, err));
    if (chosen->classifier)
        return check_reuse(service, problem, &studio, chosen->classifier, spec, err);
    if (has_labels(chosen))
        TRY(read_labels(&problem->chart, &chosen->labels, NEW(scratch, int, problem->chart.masses),
                        err) &&
            find_gap(&chosen->labels, &(Course){0}, err));
    const char *name =
        chosen->name ? chosen->name : PRINT(scratch, "%s-vit", problem->opened.row->name);
    TRY(check_name(service, name, err));
    SET(spec, "name", json_string(name));
    if (!chosen->networks)
        SET(spec, "networks", json_integer(4));
    if (!chosen->examples)
        SET(spec, "examples", json_integer(has_labels(chosen) ? 4000 : 24000));
    if (!chosen->epochs)
        SET(spec, "epochs", json_integer(8));
    return true;
}

static bool gather_labelled(const Chart *chart, const Labels *labels, Verdict *verdict,
                            Arena *arena, Course *course, Error *err) {
    int *label = NEW(arena, int, chart->masses);
    LabelledImage *labelled = NEW(arena, LabelledImage, chart->masses);
    TRY(read_labels(chart, labels, label, err) && find_gap(labels, course, err));
    for (size_t m = 0; m < chart->masses; m++) {
        Reading *reading = &verdict->reading[m];
        if (!(reading->label = label[m]))
            continue;
        if (!image_is_readable(&reading->portrait.image))
            return FAIL(ERROR_UNSUPPORTED,
                        "labels: %s=%.10g has no image, which needs a transition on two sizes",
                        chart->schema->parameter[chart->mass_parameter].name, reading->mass);
        labelled[course->labelled_count].mass = reading->mass;
        labelled[course->labelled_count++].image = reading->portrait.image;
    }
    course->teacher = TAUGHT_BY_LABELS;
    course->labelled = labelled;
    return true;
}

/* The classifier is stored with the job's success. */
static bool train(Job *job, const Settings *chosen, const Course *course, OpenModel *trained,
                  Error *err) {
    Buffer *stored = CHECKED(buffer_new(job->arena, err));
    TRY(classifier_train(course, job->mapper, stored, err));
    const json_t *provenance =
        KEEP(job->arena, json_pack("{s:I, s:s, s:O}", "job", (json_int_t)job->id, "build",
                                   build_description().text, "spec", job->spec));
    *trained = (OpenModel){.stored = buffer_bytes(stored)};
    job->model = (NewModel){chosen->name, CHECKED(json_text(provenance, true, job->arena, err)),
                            .content = trained->stored};
    return open_model_read(trained, job->arena, err);
}

static void warn(const Studio *studio, const Verdict *verdict, const Classifier *classifier,
                 Notes *notes) {
    if (studio->first_size)
        notes_add(notes, "the images show only the %d largest sizes", MAX_CHANNELS);
    for (const Reading *r = verdict->reading; r < verdict->reading + verdict->count; r++)
        if (r->simulated && isnan(r->probability))
            notes_add(notes, "%s",
                      r->carried
                          ? "some masses have no probability: too many of the model's refits "
                            "give no image there"
                          : "some masses have no probability: an image needs a transition on "
                            "two sizes");
    if (classifier->teacher == TAUGHT_BY_LABELS)
        notes_add(notes, "the classifier knows only its labels, so am_c is no surer than the gap "
                         "between the nearest labelled masses");
}

/* The classifier takes the class on trust, so the kurtosis tests it. */
static bool test_class(const CriticalProblem *problem, CriticalPoint *point, Notes *notes,
                       Error *err) {
    SCRATCH(scratch);
    KurtosisAnalysis analysis;
    if (!problem->chart.part->resampled)
        return true;
    TRY(kurtosis_analyse(&problem->chart, &problem->universality, 0, scratch, &analysis, NULL,
                         err));
    const Estimate other = analysis.point.mass;
    const double pull =
        fabs(point->mass.value - other.value) / hypot(point->mass.error, other.error);
    if (analysis.class_rejected) {
        notes_add(notes, "the kurtosis contradicts the class that the classifier assumes, so only "
                         "its own bounds are given; check `universality`");
        *point = analysis.point;
    } else if (pull > 2) {
        notes_add(notes,
                  "am_c differs from that of the kurtosis fit by %.1f errors; check `universality`",
                  pull);
    }
    return true;
}

static bool run(Job *job, const CriticalProblem *problem, const void *bound, CriticalPoint *point,
                Error *err) {
    SCRATCH(scratch);
    const Settings *chosen = bound;
    json_t *described = KEEP(job->arena, json_object());
    Studio studio;
    Verdict verdict;
    OpenModel opened;
    job_phase(job, 0.3, 0.33);
    TRY(open_studio(problem, &studio, err) &&
        verdict_open(&verdict, &studio, job->mapper, scratch, &job->notes, err));
    if (chosen->classifier) {
        TRY(open_stored(job->service, chosen->classifier, problem->class, &studio.channels, scratch,
                        &opened, err) &&
            add_model_identity(described, opened.row, err));
    } else {
        Course course = {problem->class,   studio.channels, chosen->networks,
                         chosen->examples, chosen->epochs,  job->seed};
        TRY(!has_labels(chosen) ||
            gather_labelled(&problem->chart, &chosen->labels, &verdict, scratch, &course, err));
        job_phase(job, 0.33, 0.8);
        TRY(train(job, chosen, &course, &opened, err));
        job->model_identity = described;
    }
    job_phase(job, chosen->classifier ? 0.33 : 0.8, 1);
    TRY(verdict_reach(&verdict, &studio, opened.classifier, job->mapper, &job->notes, err));
    warn(&studio, &verdict, opened.classifier, &job->notes);
    *point = verdict.point;
    TRY(opened.classifier->teacher == TAUGHT_BY_LABELS ||
        test_class(problem, point, &job->notes, err));
    SET(job->result, "classifier", json_incref(described));
    return add_classifier(described, opened.classifier, err) &&
           add_verdict(job->result, &studio, &verdict, err);
}

const CriticalMethod vit_method = {
    {CLASSIFIER_METHOD, "A vision transformer on images of the density around the transition.",
     settings, sizeof(Settings)},
    check,
    run};
