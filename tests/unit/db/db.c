#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "db/blobs.h"
#include "db/jobs.h"
#include "db/queue.h"
#include "db/sql.h"
#include "tests/unit/testing.h"

static void remove_files(void *path) {
    char lock[64];
    snprintf(lock, sizeof lock, "%s.lock", (const char *)path);
    unlink(lock);
    unlink(path);
}

static bool temporary_path(Arena *arena, char **path, Error *err) {
    *path = PRINT(arena, P_tmpdir "/latflow-test-XXXXXX");
    close(mkstemp(*path));
    return arena_defer(arena, remove_files, *path, err);
}

static bool open_and_run(const char *path, const char *sql, int64_t *first, Error *err) {
    SCRATCH(arena);
    Db *db;
    TRY(db_open(path, arena, &db, err));
    Transaction *tx = BEGIN(db, DB_WRITE, arena);
    return sql_run(tx, sql, NULL, first, err) && db_commit(tx, err);
}

CASE(db, blobs_read_back_across_chunks_and_orphans_go_at_the_next_start) {
    enum { SIZE = 5 * CHUNK_SIZE + 77 };
    char *path, *data = NEW(arena, char, SIZE), *read = NEW(arena, char, SIZE);
    TRY(temporary_path(arena, &path, err));
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (char)(i % 127);
    int64_t id, count;
    {
        SCRATCH(session);
        Db *db;
        TRY(db_open(path, session, &db, err));
        Staging never_ended = {db, CHECKED(buffer_new(session, err))};
        TRY(blob_stage(&never_ended, (Bytes[]){{data, 10}, {data, SIZE}}, 2, &id, err));
        TRY(blob_read(BEGIN(db, DB_READ, session), id, 1, CHUNK_SIZE - 5, SIZE - CHUNK_SIZE + 5,
                      read, err));
        EXPECT(memcmp(read, data + CHUNK_SIZE - 5, SIZE - CHUNK_SIZE + 5) == 0);
        expect_refusal(db_open(path, session, &db, err), err, "another latflow");
    }
    TRY(open_and_run(path, "SELECT count(*) FROM chunks", &count, err));
    EXPECT(count == 0);
    return true;
}

CASE(db, a_running_job_is_queued_again_and_an_uncommitted_one_never_was) {
    char *path;
    const NewJob job = {"train", "{}"};
    int64_t id, queued;
    TRY(temporary_path(arena, &path, err));
    {
        SCRATCH(session);
        Db *db;
        TRY(db_open(path, session, &db, err));
        Transaction *tx = BEGIN(db, DB_WRITE, session);
        TRY(job_add(tx, &job, &id, err) && queue_claim(tx, id, "test", &(bool){0}, err) &&
            queue_recover(tx, err) && db_commit(tx, err));
        TRY(job_add(BEGIN(db, DB_WRITE, session), &job, &id, err));
    }
    TRY(open_and_run(path, "SELECT count(*) FROM jobs WHERE state = 'queued'", &queued, err));
    EXPECT(queued == 1);
    return true;
}

CASE(db, refuses_newer_and_foreign_files) {
    const char *const cases[][2] = {{"PRAGMA user_version = 99", "version 99"},
                                    {"PRAGMA application_id = 7", "not a latflow database"}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        char *path;
        TRY(temporary_path(arena, &path, err) && open_and_run(path, cases[c][0], NULL, err));
        expect_refusal(open_and_run(path, "SELECT 1", NULL, err), err, cases[c][1]);
    }
    return true;
}
