#include "db/db.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "db/schema.h"

enum { MOST_IDLE_READERS = 4, BUSY_MILLISECONDS = 30000 };

struct Db {
    const char *path;
    int lock_file;
    pthread_mutex_t writing, pooling;
    sqlite3 *writer, *idle[MOST_IDLE_READERS];
    size_t idle_count;
};

/* The caller closes `*handle` even on failure. */
static bool connect_to(const char *path, int flags, sqlite3 **handle, Error *err) {
    if (sqlite3_open_v2(path, handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return sql_failure(*handle, err);
    sqlite3_busy_timeout(*handle, BUSY_MILLISECONDS);
    return sql_script(*handle, "PRAGMA foreign_keys = ON; PRAGMA cache_size = -1000", err);
}

static void end_transaction(void *transaction) {
    Transaction *tx = transaction;
    Db *db = tx->db;
    if (!tx->handle)
        return;
    if (!sqlite3_get_autocommit(tx->handle))
        sqlite3_exec(tx->handle, "ROLLBACK", NULL, NULL, NULL);
    if (tx->access == DB_READ) {
        pthread_mutex_lock(&db->pooling);
        const bool kept = db->idle_count < MOST_IDLE_READERS;
        if (kept)
            db->idle[db->idle_count++] = tx->handle;
        pthread_mutex_unlock(&db->pooling);
        if (!kept)
            sqlite3_close(tx->handle);
    } else {
        pthread_mutex_unlock(&db->writing);
    }
    tx->handle = NULL;
}

static bool take_connection(Transaction *tx, Error *err) {
    Db *db = tx->db;
    if (tx->access != DB_READ) {
        pthread_mutex_lock(&db->writing);
        tx->handle = db->writer;
        return true;
    }
    pthread_mutex_lock(&db->pooling);
    sqlite3 *handle = db->idle_count ? db->idle[--db->idle_count] : NULL;
    pthread_mutex_unlock(&db->pooling);
    if (!handle && !connect_to(db->path, SQLITE_OPEN_READONLY, &handle, err)) {
        sqlite3_close(handle);
        return false;
    }
    tx->handle = handle;
    return true;
}

Transaction *db_begin(Db *db, Access access, Arena *arena, Error *err) {
    static const char *const opening[] = {"BEGIN", "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
                                          "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"};
    Transaction *tx = arena_array(arena, 1, sizeof *tx, err);
    if (!tx)
        return NULL;
    *tx = (Transaction){db, NULL, access};
    return arena_defer(arena, end_transaction, tx, err) && take_connection(tx, err) &&
                   sql_script(tx->handle, opening[access], err)
               ? tx
               : NULL;
}

bool db_commit(Transaction *tx, Error *err) {
    const bool committed = sql_script(tx->handle, "COMMIT", err);
    end_transaction(tx);
    return committed;
}

bool db_shrink(Db *db, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(db, DB_SCRATCH, scratch);
    int64_t free_pages;
    TRY(sql_run(tx, "PRAGMA freelist_count", NULL, &free_pages, err));
    /* Only a checkpoint shortens the file, and it needs the writer outside a transaction. */
    return !free_pages ||
           sql_script(tx->handle,
                      "PRAGMA incremental_vacuum; COMMIT; PRAGMA wal_checkpoint(PASSIVE)", err);
}

static void close_database(void *database) {
    Db *db = database;
    while (db->idle_count)
        sqlite3_close(db->idle[--db->idle_count]);
    sqlite3_close(db->writer);
    close(db->lock_file);
}

/* The lock is on a file of its own: closing a descriptor of the database would drop SQLite's locks.
 */
static bool open_database(Db *db, Arena *arena, Error *err) {
    SCRATCH(scratch);
    db->lock_file = open(PRINT(scratch, "%s.lock", db->path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (db->lock_file < 0)
        return FAIL(ERROR_INVALID, "%s", strerror(errno));
    TRY(arena_defer(arena, close_database, db, err));
    if (flock(db->lock_file, LOCK_EX | LOCK_NB) != 0)
        return FAIL(ERROR_CONFLICT, "another latflow is serving this database");
    TRY(connect_to(db->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &db->writer, err));
    TRY(schema_check(&(Transaction){db, db->writer}, err));
    TRY(sql_script(db->writer,
                   "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA "
                   "journal_mode = WAL; PRAGMA journal_size_limit = 33554432",
                   err));
    Transaction *tx = BEGIN(db, DB_WRITE, scratch);
    return schema_migrate(tx, err) && db_commit(tx, err);
}

bool db_open(const char *path, Arena *arena, Db **opened, Error *err) {
    Db *db = *opened = NEW(arena, Db, 1);
    *db = (Db){PRINT(arena, "%s", path), .writing = PTHREAD_MUTEX_INITIALIZER,
               .pooling = PTHREAD_MUTEX_INITIALIZER};
    return open_database(db, arena, err) || FAIL_IN("%s", path);
}
