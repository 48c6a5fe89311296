#include "server/crash.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "api/log.h"
#include "core/base/numeric.h"
#include "db/jobs.h"
#include "db/queue.h"

enum { HANDLER_STACK = 1 << 16, MOST_CRASHES_WITNESSED = 2 };

typedef struct {
    int64_t signal, job;
} Note;

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
static struct sigaction earlier_action[NSIG];
static int note_file = -1;
static _Thread_local volatile int64_t blamed;

void crash_blame(int64_t job) {
    blamed = job;
}

void run_guarded(void (*work)(void *), void *argument) {
    char stack[HANDLER_STACK];
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &before);
    work(argument);
    sigaltstack(&before, NULL);
}

/* A real fault recurs on return, and then takes its usual course. */
static void note_fault(int number, siginfo_t *info, void *context) {
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&noted) &&
        pwrite(note_file, &(Note){number, blamed}, sizeof(Note), 0) > 0)
        fsync(note_file);
    sigaction(number, &earlier_action[number], NULL);
    if (info->si_code <= 0)
        raise(number);
}

static bool judge_job(Transaction *tx, const Note *note, int64_t job, Error *err) {
    SCRATCH(scratch);
    const char *fault = strsignal((int)note->signal);
    int64_t crashes;
    TRY(queue_count_crash(tx, job, &crashes, err));
    if (!note->job && crashes < MOST_CRASHES_WITNESSED)
        return true;
    const char *cause =
        note->job
            ? PRINT(scratch, "the job crashed the server (%s), so it is not run again", fault)
            : PRINT(scratch,
                    "the server crashed %lld times while this job ran (%s), so it is not run again",
                    (long long)crashes, fault);
    LOG(LOG_ERROR, "job_ended", "{s:I, s:s, s:s}", "job", (json_int_t)job, "state", "failed",
        "error", cause);
    return job_end(tx, job, "failed", NULL, cause, &(bool){0}, err);
}

static bool judge(Db *db, const Note *note, Error *err) {
    SCRATCH(scratch);
    LOG(LOG_ERROR, "crashed", "{s:s, s:o}", "signal", strsignal((int)note->signal), "job",
        note->job ? json_integer(note->job) : json_null());
    Transaction *tx = BEGIN(db, DB_WRITE, scratch);
    int64_t *suspects = (int64_t[]){note->job};
    size_t count = 1;
    TRY(note->job || queue_list_seated(tx, scratch, &suspects, &count, err));
    for (size_t i = 0; i < count; i++)
        TRY(judge_job(tx, note, suspects[i], err));
    return db_commit(tx, err);
}

static void stop_watching(void *file) {
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigaction(FAULTS[i], &earlier_action[FAULTS[i]], NULL);
    close(*(int *)file);
}

bool crash_watch_start(Db *db, const char *path, Arena *arena, Error *err) {
    Note note = {0};
    note_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (note_file < 0 || pread(note_file, &note, sizeof note, 0) < 0)
        return FAIL(ERROR_INVALID, "%s: %s", path, strerror(errno));
    TRY(!note.signal || judge(db, &note, err));
    /* The empty note holds its place on the disk, which may be full by the time of a fault. */
    if (pwrite(note_file, &(Note){0}, sizeof note, 0) < 0)
        return FAIL(ERROR_INVALID, "%s: %s", path, strerror(errno));
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigaction(
            FAULTS[i],
            &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &earlier_action[FAULTS[i]]);
    return arena_defer(arena, stop_watching, &note_file, err);
}
