/* Adds measurement files to a dataset, all or nothing. Each file is stored as it is read, and one
 * small transaction at the end makes them all visible. The caller holds the service's data lock. */
#pragma once

#include "api/json.h"
#include "core/base/params.h"
#include "db/datasets.h"

typedef struct {
    const char *name; /* for messages; NULL for a lone file */
    Bytes content;
    json_t *parameters;
    const char *stream; /* NULL if not stated */
    double discard;     /* NaN if not stated */
    Names columns;
} ImportFile;

typedef struct {
    Db *db;
    Arena *arena;
    int64_t dataset;
    json_t *parameter_names;     /* an ensemble's parameters, as the model for all */
    json_t *streams_by_ensemble; /* canonical parameters -> positions in `streams` */
    Buffer *streams;             /* of PendingStream */
    Buffer *staged;              /* of blob ids */
    json_t *files;               /* what became of each */
    Notes notes;
} Import;

/* What was staged but not published is deleted with the arena. */
bool import_open(Import *import, Db *db, const char *dataset, Arena *arena, Error *err) MUST_CHECK;
bool import_file(Import *import, const ImportFile *file, Error *err) MUST_CHECK;

/* The report is owned by the arena. */
bool import_publish(Import *import, json_t **report, Error *err) MUST_CHECK;
