/* Adds measurement files to a dataset, all or nothing. Each file is staged as it is read; then the
 * files are joined into streams, and one small transaction makes those visible. The caller holds
 * the service's data lock. */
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
    const char *dataset;
    bool create;      /* if it is new */
    json_t *settings; /* the fields to change, together with the files */
} ImportTarget;

typedef struct Import Import;

/* What was staged but not published is deleted with the arena. */
bool import_open(Db *db, const ImportTarget *target, Arena *arena, Import **import, Error *err)
    MUST_CHECK;
bool import_file(Import *import, const ImportFile *file, Error *err) MUST_CHECK;

/* The report is owned by the arena. */
bool import_publish(Import *import, json_t **report, Error *err) MUST_CHECK;
