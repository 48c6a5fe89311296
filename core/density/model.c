#include "core/density/model.h"

#include <gsl/gsl_cdf.h>

const char *phases_fault(const FamilyEvidence *evidence) {
    if (!evidence->stuck && !evidence->apart)
        return NULL;
    return evidence->stuck
               ? "neither tunnel back and forth nor start from both phases at each coupling near "
                 "the transition, so the phases' weights are unknown; add chains from hot and cold "
                 "starts"
               : "neither tunnel back and forth nor sample the valley between the phases, so their "
                 "weights are unknown; run longer or smaller lattices near the transition";
}

bool evidence_new(const Schema *schema, const Grid *grid, Arena *arena, Evidence *evidence,
                  Error *err) {
    evidence->site = NEW(arena, SiteEvidence, grid->sites);
    evidence->family = NEW(arena, FamilyEvidence, grid->families);
    evidence->misfit = NEW(arena, Misfit, schema->observables);
    NoiseLaw *noise = NEW(arena, NoiseLaw, grid->families * schema->observables);
    for (size_t f = 0; f < grid->families; f++)
        evidence->family[f].noise = noise + f * schema->observables;
    return true;
}

void evidence_codec(Codec *codec, const Schema *schema, const Grid *grid, Evidence *evidence) {
    if (!codec->output &&
        !codec_require(codec, codec_ok(codec) &&
                                  evidence_new(schema, grid, codec->arena, evidence, &(Error){0})))
        return;
    codec_block(codec, evidence->site, grid->sites * sizeof(SiteEvidence));
    for (FamilyEvidence *family = evidence->family; family < evidence->family + grid->families;
         family++) {
        codec_flag(codec, &family->two_phases);
        codec_flag(codec, &family->stuck);
        codec_flag(codec, &family->apart);
        codec_flag(codec, &family->valley_unsampled);
        codec_size(codec, &family->tunnellings, UINT32_MAX);
        codec_block(codec, family->noise, schema->observables * sizeof(NoiseLaw));
    }
    codec_block(codec, evidence->misfit, schema->observables * sizeof(Misfit));
}

static void model_codec(Codec *codec, Model *model) {
    const char *method = codec->output ? model->method->choice.name : NULL;
    codec_text(codec, &method);
    if (!codec->output)
        model->method = density_method(method);
    schema_codec(codec, &model->schema);
    CODEC_LIST(codec, model->part, model->parts);
    if (!codec_require(codec, model->method && model->parts &&
                                  (model->schema.has_action || !model->method->uses_action)))
        return;
    for (ModelPart *part = model->part; part < model->part + model->parts && codec_ok(codec);
         part++) {
        grid_codec(codec, &model->schema, &part->grid);
        evidence_codec(codec, &model->schema, &part->grid, &part->evidence);
        CODEC_LIST(codec, part->fit, part->fits);
        codec_require(codec, part->fits > 0);
        for (size_t f = 0; f < part->fits; f++) {
            FitPlan *plan = &part->fit[f].plan;
            codec_size(codec, &plan->role, FIT_LEFT_OUT);
            codec_size(codec, &plan->parameter, MAX_PARAMETERS - 1);
            codec_size(codec, &plan->fold, MAX_ENSEMBLES);
            codec_bytes(codec, &part->fit[f].stored);
            codec_require(codec, (plan->role == FIT_CENTRAL) == (f == 0));
        }
    }
}

bool fit_load(const DensityMethod *method, const Schema *schema, const Grid *grid,
              const void *central, Arena *arena, Fit *fit, Error *err) {
    Codec codec = codec_reader(fit->stored, arena);
    fit->loaded = method->read(&codec, schema, grid, central);
    codec_require(&codec, fit->loaded != NULL);
    return codec_finish(&codec, err);
}

double replica_weight(size_t replicas) {
    const double freedom = (double)max_size(replicas, 1);
    return square(gsl_cdf_tdist_Pinv(gsl_cdf_ugaussian_P(2), freedom) / 2) / freedom;
}

bool model_read(Bytes stored, Arena *arena, const Model **result, Error *err) {
    Model *model = NEW(arena, Model, 1);
    Codec codec = codec_reader(stored, arena);
    model_codec(&codec, model);
    TRY(codec_finish(&codec, err));
    for (ModelPart *part = model->part; part < model->part + model->parts; part++) {
        for (Fit *fit = part->fit; fit < part->fit + part->fits; fit++) {
            TRY(fit_load(model->method, &model->schema, &part->grid, part->fit->loaded, arena, fit,
                         err));
            part->resampled += fit->plan.role == FIT_RESAMPLED;
            part->folds[fit->plan.parameter] += fit->plan.role == FIT_LEFT_OUT;
        }
        part->replica_weight = replica_weight(part->resampled);
    }
    *result = model;
    return true;
}

bool model_write(const Model *model, Buffer *out, Error *err) {
    Codec codec = codec_writer(out);
    model_codec(&codec, (Model *)model);
    return codec_finish(&codec, err);
}
