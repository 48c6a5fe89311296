#include "core/density/training.h"

#include "core/density/folds.h"

typedef struct {
    size_t count;
    FitOrder *orders;
} Orders;

/* The long fits come first, so that the workers finish together. */
static bool plan_fits(const Batch *batch, const Recipe *recipe, Arena *arena, Orders *plan,
                      Error *err) {
    const DensityMethod *method = recipe->method;
    FitOrder *orders =
                 NEW(arena, FitOrder, recipe->replicas + MAX_CONDITIONS * method->most_folds + 1),
             *next = orders;
    *next++ =
        (FitOrder){.plan = {FIT_CENTRAL}, .draws = method->draws_replicas ? recipe->replicas : 1};
    if (method->draws_replicas && !recipe->skip_losses)
        *next++ = (FitOrder){.plan = {FIT_SCORED}};
    for (size_t r = 1; r < recipe->replicas && !method->draws_replicas; r++)
        *next++ = (FitOrder){.plan = {FIT_RESAMPLED}, .draws = 1};
    size_t conditions[MAX_CONDITIONS];
    const size_t axes = method->uses_action ? batch->grid.axes : MAX_CONDITIONS;
    const size_t count =
        recipe->replicas > 1 ? min_size(grid_conditions(&batch->grid, conditions), axes) : 0;
    for (size_t c = 0; c < count; c++) {
        size_t folds;
        TRY(folds_count(&batch->grid, conditions[c], method->most_folds, &folds, err));
        for (size_t fold = 0; fold < folds; fold++)
            *next++ =
                (FitOrder){.plan = {FIT_LEFT_OUT, conditions[c], fold}, .folds = folds, .draws = 1};
    }
    *plan = (Orders){(size_t)(next - orders), orders};
    for (FitOrder *order = orders; order < next; order++) {
        order->method = method;
        order->settings = recipe->settings;
    }
    return true;
}

static bool fit_part(const Batch *batch, const Recipe *recipe, Mapper *mapper, Arena *arena,
                     ModelPart *part, FitSummary *summary, Error *err) {
    Orders plan;
    TRY(plan_fits(batch, recipe, arena, &plan, err));
    FitOutcome *outcomes = NEW(arena, FitOutcome, plan.count);
    TRY(run_fits(batch, plan.orders, plan.count, recipe->seed, mapper, arena, outcomes, err));
    *part = (ModelPart){batch->grid, outcomes[0].evidence,
                        .fit = NEW(arena, Fit, plan.count + recipe->replicas)};
    *summary = outcomes[0].summary;
    for (size_t i = 0; i < plan.count; i++) {
        const FitOrder *order = &plan.orders[i];
        for (size_t draw = 0; draw < order->draws; draw++)
            part->fit[part->fits++] =
                (Fit){draw ? (FitPlan){FIT_RESAMPLED} : order->plan, outcomes[i].stored[draw]};
        summary->rows_trained += i ? outcomes[i].summary.rows_trained : 0;
        for (Split s = 0; order->plan.role == FIT_SCORED && s < SPLITS; s++)
            summary->loss[s] = outcomes[i].summary.loss[s];
    }
    return true;
}

static void note_phases(const Schema *schema, const ModelPart *part, Notes *notes) {
    for (size_t f = 0; f < part->grid.families; f++)
        if (phases_fault(&part->evidence.family[f]))
            notes_add(
                notes, "the model refuses queries that rest on %s, where the chains %s",
                schema_describe(schema, grid_family_site(&part->grid, f), part->grid.scan).text,
                phases_fault(&part->evidence.family[f]));
}

void add_losses(double total[SPLITS], const double loss[SPLITS], const Batch *batch,
                const Collection *collection) {
    const double share = (double)ensembles_rows(batch->ensembles, batch->grid.sites) /
                         (double)ensembles_rows(collection->ensembles, collection->count);
    for (Split s = 0; s < SPLITS; s++)
        total[s] += share * loss[s];
}

bool train_model(const Collection *collection, const Recipe *recipe, Mapper *mapper, Arena *arena,
                 Buffer *stored, TrainingReport *report, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Batch *batches;
    Model model = {recipe->method, *collection->schema};
    TRY(collection_split(collection, scratch, &batches, &model.parts, err));
    model.part = NEW(scratch, ModelPart, model.parts);
    *report = (TrainingReport){.parts = model.parts, .part = NEW(arena, PartReport, model.parts)};
    for (size_t p = 0; p < model.parts && recipe->method->uses_action; p++) {
        TRY(action_check(&batches[p], &report->part[p].action, err));
        if (!report->part[p].action.checked)
            notes_add(notes, "the action is unchecked: too few histograms of neighbouring "
                             "couplings overlap to test it");
    }
    const Mapper whole = *mapper;
    for (size_t p = 0; p < model.parts; p++) {
        FitSummary *summary = &report->part[p].summary;
        mapper_narrow(mapper, &whole, (double)p / (double)model.parts,
                      (double)(p + 1) / (double)model.parts);
        TRY(fit_part(&batches[p], recipe, mapper, scratch, &model.part[p], summary, err));
        for (size_t i = 0; i < model.schema.parameters; i++)
            report->part[p].apart[i] =
                model.schema.parameter[i].apart ? batches[p].grid.at[i] : NAN;
        for (size_t f = 0; f < batches[p].grid.families; f++)
            report->tunnellings += model.part[p].evidence.family[f].tunnellings;
        report->rows_trained += summary->rows_trained;
        add_losses(report->loss, summary->loss, &batches[p], collection);
        notes_merge(notes, &summary->notes);
        note_phases(&model.schema, &model.part[p], notes);
    }
    return model_write(&model, stored, err);
}
