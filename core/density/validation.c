#include "core/density/validation.h"

#include "core/density/estimate.h"

static bool predict(Probe *probe, const Ensemble *ensemble, size_t observable,
                    Prediction *prediction, Notes *notes, Error *err) {
    Location location;
    PointMoments moments;
    if (!model_locate(probe->model, ensemble->at, true, &location, err)) {
        if (!probe->model->method->keeps_rows)
            notes_add(notes, "%s has no prediction where %s", probe->model->method->choice.name,
                      err->message);
        return err->kind == ERROR_UNSUPPORTED;
    }
    TRY(estimate_moments(probe, &location, observable, &moments, notes, err));
    *prediction = (Prediction){true, location.extrapolated, .log_likelihood = NAN};
    for (Statistic s = MEAN; s < STATISTICS; s++)
        prediction->statistic[s] = moments.statistic[s];
    return !probe->model->method->log_density ||
           probe_score(probe, &location, ensemble, NULL, &prediction->log_likelihood, err);
}

static bool share_family(const Schema *schema, const Ensemble *a, const Ensemble *b) {
    for (size_t p = 0; p < schema->parameters; p++)
        if (p != schema->coupling && a->at[p] != b->at[p])
            return false;
    return true;
}

/* A method that keeps rows needs only the families in which it is to predict. */
static bool is_useful(const Collection *all, const bool *wanted, const Recipe *recipe, size_t e) {
    bool useful = !recipe->method->keeps_rows;
    for (size_t h = 0; !useful && h < all->count; h++)
        useful = wanted[h] && share_family(all->schema, &all->ensembles[h], &all->ensembles[e]);
    return useful;
}

bool predict_held_out(const Collection *collection, const bool *held_out, const bool *wanted,
                      const Recipe *recipe, size_t observable, Mapper *mapper,
                      Prediction *predictions, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Collection rest = {collection->schema, 0, NEW(scratch, Ensemble, collection->count)};
    for (size_t e = 0; e < collection->count; e++)
        if (!held_out[e] && is_useful(collection, wanted, recipe, e))
            rest.ensembles[rest.count++] = collection->ensembles[e];
    if (!rest.count)
        return true;
    Buffer *stored = CHECKED(buffer_new(scratch, err));
    TrainingReport report;
    if (!train_model(&rest, recipe, mapper, scratch, stored, &report, NULL, err)) {
        notes_add(notes, "%s failed on a fold: %s", recipe->method->choice.name, err->message);
        return err->kind == ERROR_INVALID;
    }
    const Model *model;
    Probe probe;
    TRY(model_read(buffer_bytes(stored), scratch, &model, err) &&
        probe_open(&probe, model, scratch, err));
    for (size_t e = 0; e < collection->count; e++)
        if (wanted[e])
            TRY(predict(&probe, &collection->ensembles[e], observable, &predictions[e], notes,
                        err));
    return true;
}

double pull_between(Estimate predicted, Estimate reference) {
    return (predicted.value - reference.value) / hypot(predicted.error, reference.error);
}

Verdict judge_predictions(const Prediction *predictions, const Prediction *references, size_t count,
                          bool extrapolated) {
    Verdict verdict = {0};
    double pulls[STATISTICS] = {0};
    for (size_t e = 0; e < count; e++) {
        const Prediction *predicted = &predictions[e], *reference = &references[e];
        if (!predicted->answered || !reference->answered || reference->extrapolated ||
            predicted->extrapolated != extrapolated)
            continue;
        verdict.points++;
        verdict.log_likelihood += predicted->log_likelihood;
        verdict.rms_error +=
            square(predicted->statistic[MEAN].value - reference->statistic[MEAN].value) /
            reference->statistic[VARIANCE].value;
        for (Statistic s = MEAN; s < STATISTICS; s++) {
            const double pull = pull_between(predicted->statistic[s], reference->statistic[s]);
            if (!isfinite(pull))
                continue;
            pulls[s]++;
            verdict.rms_pull[s] += square(pull);
            verdict.coverage[s] += fabs(pull) <= 2;
        }
    }
    verdict.log_likelihood /= (double)verdict.points;
    verdict.rms_error = sqrt(verdict.rms_error / (double)verdict.points);
    for (Statistic s = MEAN; s < STATISTICS; s++) {
        verdict.rms_pull[s] = sqrt(verdict.rms_pull[s] / pulls[s]);
        verdict.coverage[s] /= pulls[s];
    }
    return verdict;
}
