/* What has been computed, or is being computed, about a model. */
#include "db/analyses.h"
#include "api/route.h"

typedef struct {
    Page page;
    Names kind;
    const char *model;
} Query;

static const Param list_query[] = {
    {PARAM_GROUP(Query, page, page_fields)},
    {PARAM(Query, kind, PARAM_NAMES), "Only jobs of these kinds.", .max = 32},
    {PARAM(Query, model, PARAM_NAME), "Only jobs that read this model, as NAME@VERSION."},
    {0},
};

static json_t *describe_analysis(const void *analysis) {
    const AnalysisRow *row = analysis;
    return json_pack("{s:I, s:s, s:s, s:o}", "id", (json_int_t)row->id, "kind", row->kind, "state",
                     row->state, "spec", json_loads(row->spec, 0, NULL));
}

static bool list_analyses(Call *call, Error *err) {
    SCRATCH(scratch);
    const Query *query = call->query;
    if (query->model && !strchr(query->model, '@'))
        return FAIL(ERROR_INVALID, "model: name the version, such as %.80s@1", query->model);
    const json_t *listed = KEEP(scratch, json_strings(query->kind.values, query->kind.count));
    const char *kinds = query->kind.count ? CHECKED(json_text(listed, false, scratch, err)) : NULL;
    AnalysisRow *rows;
    size_t count;
    return analysis_list(BEGIN(call->service->db, DB_READ, scratch), kinds, query->model,
                         (int64_t)query->page.cursor, query->page.limit + 1, scratch, &rows, &count,
                         err) &&
           reply_page(call, &query->page, rows, count, sizeof *rows, describe_analysis, err);
}

const Route analysis_routes[] = {
    {"GET", "/v1/analyses", list_analyses,
     "Find jobs by kind and model, newest first. Failed and cancelled ones are left out.",
     SHAPE(list_query, Query)},
    {0},
};
