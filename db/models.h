/* Stored models. A name has numbered versions, and a version never changes. */
#pragma once

#include "db/db.h"

typedef struct {
    int64_t id;
    const char *name;
    int64_t version;
    int64_t stale; /* its dataset has changed or gone since */
    const char *created;
    int64_t blob;
    const char *owner;
} ModelRow;

typedef struct {
    const char *name, *provenance;
    int64_t dataset, revision; /* 0 for a model that came as a file */
    Bytes content;
} NewModel;

/* A new version of a name in use belongs to that name's owner. */
bool model_add(Transaction *tx, const NewModel *model, int64_t *version, Error *err) MUST_CHECK;

/* `reference` is NAME for the latest version, or NAME@VERSION. */
bool model_find(Transaction *tx, const char *reference, Arena *arena, ModelRow **row, Error *err)
    MUST_CHECK;
bool model_provenance(Transaction *tx, int64_t id, Arena *arena, const char **provenance,
                      Error *err) MUST_CHECK;
bool model_list(Transaction *tx, int64_t after, size_t limit, Arena *arena, ModelRow **rows,
                size_t *count, Error *err) MUST_CHECK;
bool model_delete(Transaction *tx, int64_t id, Error *err) MUST_CHECK;
