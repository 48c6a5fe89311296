#include "db/schema.h"

#include "core/base/numeric.h"

enum { APPLICATION_ID = 0x4C415446 }; /* "LATF" */

/* A blob goes when the row that holds it lets go. */
#define OWNS_BLOB(table)                                               \
    "CREATE INDEX " table "_blob ON " table " (blob);"                 \
    "CREATE TRIGGER " table "_deleted AFTER DELETE ON " table          \
    " BEGIN DELETE FROM blobs WHERE id = old.blob; END;"               \
    "CREATE TRIGGER " table "_replaced AFTER UPDATE OF blob ON " table \
    " WHEN old.blob IS NOT new.blob BEGIN DELETE FROM blobs WHERE id = old.blob; END;"

/* Entry n takes the file from version n to n + 1. A released entry never changes. */
// clang-format off
static const char *const MIGRATIONS[] = {
    "CREATE TABLE blobs (id INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER NOT NULL) STRICT;"
    "CREATE TABLE chunks ("
    "  blob INTEGER NOT NULL REFERENCES blobs ON DELETE CASCADE,"
    "  part INTEGER NOT NULL, position INTEGER NOT NULL, data BLOB NOT NULL,"
    "  PRIMARY KEY (blob, part, position)) STRICT;"

    "CREATE TABLE datasets ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, settings TEXT NOT NULL,"
    "  revision INTEGER NOT NULL DEFAULT 1, created TEXT NOT NULL, owner TEXT NOT NULL) STRICT;"
    "CREATE TABLE ensembles ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,"
    "  parameters TEXT NOT NULL, UNIQUE (dataset, parameters)) STRICT;"
    "CREATE TABLE streams ("
    "  ensemble INTEGER NOT NULL REFERENCES ensembles ON DELETE CASCADE, label TEXT NOT NULL,"
    "  discard INTEGER NOT NULL, length INTEGER NOT NULL, columns TEXT NOT NULL,"
    "  digest TEXT NOT NULL, blob INTEGER NOT NULL REFERENCES blobs,"
    "  PRIMARY KEY (ensemble, label)) STRICT;"
    OWNS_BLOB("streams")

    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, state TEXT NOT NULL,"
    "  owner TEXT NOT NULL, by_admin INTEGER NOT NULL, priority INTEGER NOT NULL,"
    "  on_cluster INTEGER NOT NULL, memory_mb INTEGER NOT NULL,"
    "  unchecked INTEGER NOT NULL DEFAULT 0, crashes INTEGER NOT NULL DEFAULT 0,"
    "  parent INTEGER REFERENCES jobs ON DELETE CASCADE, awaits_children INTEGER NOT NULL DEFAULT 0,"
    "  progress REAL NOT NULL DEFAULT 0, cpu_seconds REAL NOT NULL DEFAULT 0, build TEXT,"
    "  created TEXT NOT NULL, started TEXT, finished TEXT, dataset INTEGER, revision INTEGER,"
    "  spec TEXT NOT NULL, error TEXT, result TEXT) STRICT;"
    "CREATE INDEX jobs_state ON jobs (state);"
    "CREATE INDEX jobs_parent ON jobs (parent, state, progress) WHERE parent IS NOT NULL;"
    "CREATE INDEX jobs_unfinished ON jobs (owner, parent) WHERE finished IS NULL;"
    "CREATE TABLE job_order ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, earlier INTEGER NOT NULL,"
    "  PRIMARY KEY (job, earlier)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE job_keys ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, owner TEXT NOT NULL,"
    "  key TEXT NOT NULL, digest TEXT NOT NULL, UNIQUE (owner, key)) STRICT;"
    "CREATE TABLE metrics ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  stage INTEGER NOT NULL, task INTEGER NOT NULL, name TEXT NOT NULL, step INTEGER NOT NULL,"
    "  value REAL NOT NULL, UNIQUE (job, stage, task, name, step)) STRICT;"
    "CREATE INDEX metrics_job ON metrics (job);"
    "CREATE TABLE saved_tasks ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, input TEXT NOT NULL,"
    "  task INTEGER NOT NULL, finished INTEGER NOT NULL,"
    "  blob INTEGER NOT NULL REFERENCES blobs, PRIMARY KEY (job, input, task)) STRICT;"
    OWNS_BLOB("saved_tasks")
    "CREATE TABLE job_files ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, name TEXT NOT NULL,"
    "  columns TEXT, length INTEGER NOT NULL, blob INTEGER NOT NULL REFERENCES blobs,"
    "  PRIMARY KEY (job, name)) STRICT;"
    OWNS_BLOB("job_files")

    /* A deleted model keeps its row, without a blob, so that its version is never given again. */
    "CREATE TABLE models ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, version INTEGER NOT NULL,"
    "  owner TEXT NOT NULL,"
    "  dataset INTEGER, revision INTEGER, provenance TEXT NOT NULL, created TEXT NOT NULL,"
    "  blob INTEGER REFERENCES blobs, UNIQUE (name, version)) STRICT;"
    OWNS_BLOB("models")

    "CREATE TABLE tokens ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,"
    "  role INTEGER NOT NULL CHECK (role BETWEEN 0 AND 2), digest TEXT NOT NULL UNIQUE,"
    "  created TEXT NOT NULL, expires TEXT) STRICT;",
};

static const char RECOVERY[] =
    "DELETE FROM blobs WHERE id NOT IN (SELECT blob FROM streams UNION SELECT blob FROM saved_tasks"
    "  UNION SELECT blob FROM job_files UNION SELECT blob FROM models WHERE blob IS NOT NULL);";
// clang-format on

bool schema_check(Transaction *tx, Error *err) {
    int64_t application, version, objects;
    TRY(sql_run(tx, "PRAGMA application_id", NULL, &application, err) &&
        sql_run(tx, "PRAGMA user_version", NULL, &version, err) &&
        sql_run(tx, "SELECT count(*) FROM sqlite_schema", NULL, &objects, err));
    if (objects && application != APPLICATION_ID)
        return FAIL(ERROR_INVALID, "this is not a latflow database");
    if (version < 0 || version > (int64_t)COUNT_OF(MIGRATIONS))
        return FAIL(
            ERROR_INVALID,
            "the database has version %lld, and this latflow reads up to %zu; upgrade latflow",
            (long long)version, COUNT_OF(MIGRATIONS));
    return true;
}

bool schema_migrate(Transaction *tx, Error *err) {
    SCRATCH(scratch);
    int64_t version;
    TRY(sql_run(tx, "PRAGMA user_version", NULL, &version, err));
    for (size_t step = (size_t)version; step < COUNT_OF(MIGRATIONS); step++)
        TRY(sql_script(tx->handle,
                       PRINT(scratch, "%s PRAGMA application_id = %d; PRAGMA user_version = %zu;",
                             MIGRATIONS[step], APPLICATION_ID, step + 1),
                       err));
    return sql_script(tx->handle, RECOVERY, err);
}
