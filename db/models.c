#include "db/models.h"

#include "db/blobs.h"
#include "db/owners.h"
#include "db/sql.h"

#define SELECT_MODELS                                                                          \
    "SELECT id, name, version, dataset IS NOT NULL AND revision IS NOT (SELECT revision FROM " \
    "datasets WHERE id = m.dataset), created, blob, owner FROM models m WHERE blob IS NOT NULL "
#define MODEL_LAYOUT "itiitit"

bool model_add(Transaction *tx, const NewModel *model, int64_t *version, Error *err) {
    int64_t blob;
    return may_change_model(tx, model->name, err) && blob_store(tx, model->content, &blob, err) &&
           sql_run(tx,
                   "INSERT INTO models (name, version, dataset, revision, provenance, created, "
                   "blob, owner) VALUES (?1, (SELECT coalesce(max(version), 0) + 1 FROM models "
                   "WHERE name "
                   "= ?1), nullif(?2, 0), ?3, ?4, " NOW
                   ", ?5, coalesce((SELECT owner FROM models WHERE name = ?1 AND blob IS NOT "
                   "NULL), ?6)) RETURNING version",
                   ARGUMENTS(sql_text(model->name), sql_integer(model->dataset),
                             sql_integer(model->revision), sql_text(model->provenance),
                             sql_integer(blob), sql_text(acting_user().name)),
                   version, err);
}

bool model_find(Transaction *tx, const char *reference, Arena *arena, ModelRow **row, Error *err) {
    size_t count;
    *row = CHECKED(sql_rows(tx,
                            SELECT_MODELS
                            "AND name = substr(?1, 1, instr(?1 || '@', '@') - 1) AND ?1 IN (name, "
                            "name || '@' || version) ORDER BY version DESC LIMIT 1",
                            ARGUMENTS(sql_text(reference)), MODEL_LAYOUT, arena, &count, err));
    return count || FAIL(ERROR_NOT_FOUND, "there is no model '%s'", reference);
}

bool model_provenance(Transaction *tx, int64_t id, Arena *arena, const char **provenance,
                      Error *err) {
    size_t count;
    const char **rows =
        CHECKED(sql_rows(tx, "SELECT provenance FROM models WHERE id = ? AND blob IS NOT NULL",
                         ARGUMENTS(sql_integer(id)), "t", arena, &count, err));
    if (!count)
        return FAIL(ERROR_NOT_FOUND, "the model was deleted");
    *provenance = rows[0];
    return true;
}

bool model_list(Transaction *tx, int64_t after, size_t limit, Arena *arena, ModelRow **rows,
                size_t *count, Error *err) {
    *rows = sql_rows(tx, SELECT_MODELS "AND id > ? ORDER BY id LIMIT ?",
                     ARGUMENTS(sql_integer(after), sql_integer(limit)), MODEL_LAYOUT, arena, count,
                     err);
    return *rows;
}

bool model_delete(Transaction *tx, int64_t id, Error *err) {
    return may_change_model_id(tx, id, err) &&
           sql_run(tx, "UPDATE models SET blob = NULL, provenance = '{}' WHERE id = ?",
                   ARGUMENTS(sql_integer(id)), NULL, err);
}
