#include "db/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "db/schema.h"

static bool system_failure(const char *path, Error *err) {
    return FAIL(ERROR_INVALID, "%s: %s", path, strerror(errno));
}

static bool check_absent(const char *path, Error *err) {
    return access(path, F_OK) != 0 ||
           FAIL(ERROR_CONFLICT, "%s exists already; move it away first", path);
}

static void close_connection(void *tx) {
    sql_close(((Transaction *)tx)->handle);
}

static bool open_to_read(const char *path, Arena *arena, Transaction **opened, Error *err) {
    Transaction *tx = *opened = NEW(arena, Transaction, 1);
    int64_t version;
    TRY(access(path, R_OK) == 0 || system_failure(path, err));
    return (arena_defer(arena, close_connection, tx, err) &&
            sql_connect(path, SQLITE_OPEN_READONLY, &tx->handle, err) && schema_check(tx, err) &&
            sql_run(tx, "PRAGMA user_version", NULL, &version, err) &&
            (version || FAIL(ERROR_INVALID, "the file is empty"))) ||
           FAIL_IN("%s", path);
}

static bool check_integrity(const char *path, Error *err) {
    SCRATCH(scratch);
    Transaction *tx;
    size_t count;
    TRY(open_to_read(path, scratch, &tx, err));
    const char **verdict =
        CHECKED(sql_rows(tx, "PRAGMA integrity_check(1)", NULL, "t", scratch, &count, err));
    return strcmp(*verdict, "ok") == 0 ||
           FAIL(ERROR_INVALID, "the database is damaged: %s", *verdict);
}

static bool sync_path(const char *path, Error *err) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool synced = (file >= 0 && fsync(file) == 0) || system_failure(path, err);
    if (file >= 0)
        close(file);
    return synced;
}

static void remove_file(void *path) {
    unlink(path);
}

bool db_backup(const char *database, const char *backup, Error *err) {
    SCRATCH(scratch);
    Transaction *source;
    TRY(check_absent(backup, err) && open_to_read(database, scratch, &source, err));
    /* SQLite could take a relative path for a URI. */
    char *partial = PRINT(scratch, "%s%s.partial-XXXXXX", *backup == '/' ? "" : "./", backup);
    const int file = mkostemp(partial, O_CLOEXEC);
    TRY(file >= 0 || system_failure(backup, err));
    close(file);
    TRY(arena_defer(scratch, remove_file, partial, err));
    TRY((sql_run(source, "VACUUM INTO ?", ARGUMENTS(sql_text(partial)), NULL, err) &&
         check_integrity(partial, err)) ||
        FAIL_IN("cannot copy %s to %s", database, backup));
    return sync_path(partial, err) && check_absent(backup, err) &&
           (rename(partial, backup) == 0 || system_failure(backup, err)) &&
           sync_path(dirname(partial), err);
}

/* Another database's journal would be applied to the new file. */
bool db_restore(const char *backup, const char *database, Error *err) {
    SCRATCH(scratch);
    return (db_lock(database, scratch, err) || FAIL_IN("%s", database)) &&
           check_absent(database, err) && check_absent(PRINT(scratch, "%s-wal", database), err) &&
           db_backup(backup, database, err);
}
