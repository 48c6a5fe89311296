#include "core/density/survey.h"

#include "core/stats/thermalisation.h"

const char *const thermalisation_names[] = {"cut", "keep", NULL};

enum { MOST_TASKS = 8 };
#define DISAGREEMENT_LEVEL 1e-4

typedef struct {
    double tau, mean, width, agreement;
    bool reliable, transient_kept;
    bool varies[MAX_OBSERVABLES + 1];
} Finding;

typedef struct {
    Collection collection;
    size_t thermalisation, tasks, next;
    Buffer *output; /* per ensemble: its Finding, then the streams' cuts */
} Survey;

static void survey_codec(Codec *codec, Survey *survey) {
    codec_size(codec, &survey->thermalisation, THERMALISATION_KEEP);
    codec_size(codec, &survey->tasks, MOST_TASKS);
    collection_codec(codec, &survey->collection);
}

static bool check_bounds(const Schema *schema, const Ensemble *ensemble, Error *err) {
    for (size_t o = 0; o < schema->observables; o++) {
        const Observable *observable = &schema->observable[o];
        Axis range = axis_empty(1);
        if (observable_is_bounded(observable))
            axis_cover(&range, ensemble->column[o].values, ensemble->streams.rows);
        if (range.low < observable->lower || range.high > observable->upper)
            return FAIL(ERROR_INVALID, "bounds: %s runs from %g to %g, outside its declared bounds",
                        observable->name, range.low, range.high);
    }
    return true;
}

static bool choose_cuts(const Survey *survey, const Ensemble *ensemble, size_t *cut,
                        Finding *finding, Error *err) {
    SCRATCH(scratch);
    Transient *found = NEW(scratch, Transient, ensemble->streams.count);
    for (size_t c = 0; c < schema_columns(survey->collection.schema); c++)
        TRY(find_transients(ensemble->column[c].values, &ensemble->streams, found, err));
    for (size_t s = 0; s < ensemble->streams.count; s++) {
        if (survey->thermalisation == THERMALISATION_KEEP)
            finding->transient_kept |= found[s].plain || found[s].drifting;
        else if (found[s].drifting)
            return FAIL(ERROR_INVALID,
                        "stream %s is not thermalised: it drifts throughout; remove it, raise its "
                        "discard, or set \"thermalisation\": \"keep\"",
                        ensemble->labels[s]);
        else if (found[s].plain)
            cut[s] = found[s].cut;
    }
    return true;
}

static bool examine(const Survey *survey, Ensemble ensemble, Error *err) {
    SCRATCH(scratch);
    const Schema *schema = survey->collection.schema;
    Finding finding = {.tau = 0.5, .reliable = true};
    size_t *cut = NEW(scratch, size_t, ensemble.streams.count);
    TRY(choose_cuts(survey, &ensemble, cut, &finding, err));
    TRY(ensemble_cut(schema, &ensemble, cut, scratch, err));
    TRY(check_bounds(schema, &ensemble, err));
    for (size_t c = 0; c < schema_columns(schema); c++) {
        Autocorrelation gamma;
        TRY(autocorrelation(ensemble.column[c].values, &ensemble.streams, 0, &gamma, err));
        finding.varies[c] = gamma.variance > 0;
        finding.reliable &= gamma.reliable;
        finding.tau = fmax(finding.tau, effective_tau(&gamma, ensemble.streams.rows));
        if (c == schema->lead) {
            finding.mean = gamma.mean;
            finding.width = sqrt(gamma.variance);
        }
    }
    TRY(chain_agreement(ensemble_lead(schema, &ensemble), &ensemble.streams, &finding.agreement,
                        err));
    Codec codec = codec_writer(survey->output);
    codec_block(&codec, &finding, sizeof finding);
    codec_block(&codec, cut, ensemble.streams.count * sizeof *cut);
    return true;
}

static bool survey_start(Bytes input, size_t index, Bytes checkpoint, Arena *arena, void **state,
                         Error *err) {
    Survey *survey = *state = NEW(arena, Survey, 1);
    Codec codec = codec_reader(input, arena);
    survey_codec(&codec, survey);
    survey->next = index;
    survey->output = CHECKED(buffer_new(arena, err));
    return codec_finish(&codec, err);
}

static bool survey_step(void *state, TaskReport *report, Error *err) {
    Survey *survey = state;
    const Ensemble *ensemble = &survey->collection.ensembles[survey->next];
    if (!examine(survey, *ensemble, err))
        return FAIL_IN("the ensemble at %s",
                       schema_describe(survey->collection.schema, ensemble->at, NO_PARAMETER).text);
    survey->next += survey->tasks;
    report->finished = survey->next >= survey->collection.count;
    return true;
}

static bool survey_save(void *state, Buffer *output, Error *err) {
    const Survey *survey = state;
    if (survey->next >= survey->collection.count)
        buffer_append(output, survey->output->data, survey->output->size);
    return buffer_check(survey->output, err) && buffer_check(output, err);
}

static const TaskType survey_task = {"survey", survey_start, survey_step, survey_save};

static bool adopt(const Schema *schema, const Finding *finding, const size_t *cut,
                  Ensemble *ensemble, Arena *arena, Notes *notes, Error *err) {
    const NameList where = schema_describe(schema, ensemble->at, NO_PARAMETER);
    if (ensemble->streams.rows < FEWEST_ROWS_FOR_ERRORS)
        return FAIL(ERROR_INVALID,
                    "the ensemble at %s has %zu rows, and at least %d are needed; lower its "
                    "discard or delete it",
                    where.text, ensemble->streams.rows, FEWEST_ROWS_FOR_ERRORS);
    for (size_t c = 0; c < schema_columns(schema); c++)
        if (!finding->varies[c])
            return FAIL(ERROR_INVALID,
                        "%s is constant in the ensemble at %s, so it has no density to learn",
                        c < schema->observables ? schema->observable[c].name : "the action",
                        where.text);
    for (size_t s = 0; s < ensemble->streams.count; s++)
        if (cut[s])
            notes_add(
                notes,
                "stream %s at %s is not thermalised at its start; %zu more rows were left out",
                ensemble->labels[s], where.text, cut[s]);
    if (finding->transient_kept)
        notes_add(notes, "the ensemble at %s is not thermalised, and was used as it is",
                  where.text);
    if (finding->agreement < DISAGREEMENT_LEVEL)
        notes_add(notes, "the streams at %s disagree (p = %.1g); their scatter sets the errors",
                  where.text, finding->agreement);
    ensemble->tau = finding->tau;
    ensemble->mean = finding->mean;
    ensemble->width = finding->width;
    return ensemble_cut(schema, ensemble, cut, arena, err);
}

bool survey_collection(Collection *collection, Thermalisation thermalisation, Mapper *mapper,
                       Arena *arena, size_t ***cuts, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Survey survey = {*collection, thermalisation, min_size(collection->count, MOST_TASKS)};
    Codec input = codec_writer(CHECKED(buffer_new(scratch, err)));
    survey_codec(&input, &survey);
    TRY(codec_finish(&input, err));
    Bytes outputs[MOST_TASKS];
    TRY(mapper->map(mapper, &survey_task, buffer_bytes(input.output), survey.tasks, scratch,
                    outputs, err));

    *cuts = NEW(arena, size_t *, collection->count);
    size_t short_ensembles = 0;
    for (size_t e = 0; e < collection->count; e++) {
        Ensemble *ensemble = &collection->ensembles[e];
        size_t *cut = (*cuts)[e] = NEW(arena, size_t, ensemble->streams.count);
        Finding finding;
        Codec codec = codec_reader(outputs[e % survey.tasks], scratch);
        codec_block(&codec, &finding, sizeof finding);
        codec_block(&codec, cut, ensemble->streams.count * sizeof *cut);
        outputs[e % survey.tasks] = codec.unread;
        TRY(adopt(collection->schema, &finding, cut, ensemble, arena, notes, err));
        short_ensembles += !finding.reliable;
    }
    if (short_ensembles)
        notes_add(notes,
                  "%zu of %zu ensembles hold fewer than %g independent samples, so their tau_int "
                  "is only a lower bound",
                  short_ensembles, collection->count, FEWEST_RELIABLE_SAMPLES);
    return true;
}
