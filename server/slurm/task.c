/* `latflow task`: one element of a job array, on a compute node. Its working folder (folder.h) is
 * all that it reads and writes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/service.h"
#include "core/portable_tasks.h"
#include "server/options.h"
#include "server/pool.h"
#include "server/slurm/folder.h"

#define COLLECTING_SECONDS 0.1

typedef struct {
    Bundle bundle;
    size_t element, first, end;
    TaskSet set;
    int journal;
    double began, next_entry, unreported_seconds;
} Work;

static bool read_bundle(Work *work, Arena *arena, Error *err) {
    Bundle *bundle = &work->bundle;
    Buffer *stored = CHECKED(buffer_new(arena, err));
    TRY(folder_read(".", "bundle", 0, stored, err));
    Codec codec = codec_reader(buffer_bytes(stored), arena);
    bundle_codec(&codec, bundle);
    TRY(codec_finish(&codec, err));
    static const DueJob only_job = {.owner = ""};
    work->set = (TaskSet){portable_task(bundle->type), bundle->input, bundle->tasks,
                          NEW(arena, Slot, bundle->tasks), .job = &only_job};
    if (strcmp(bundle->version, LATFLOW_VERSION) != 0 || !work->set.type)
        return FAIL(ERROR_INVALID, "the server runs latflow %s, and this node " LATFLOW_VERSION,
                    bundle->version);
    if (!kernels_select(bundle->instruction_set))
        fprintf(stderr, "latflow: this node lacks %s, so its results differ in rounding\n",
                bundle->instruction_set);
    work->first = bundle_first_task(bundle, work->element);
    work->end = bundle_first_task(bundle, work->element + 1);
    return true;
}

static void release_work(void *opened) {
    Work *work = opened;
    for (size_t t = work->first; t < work->end; t++)
        buffer_free(&work->set.slots[t].saved);
    buffer_free(&work->set.metrics);
    close(work->journal);
}

static bool resume(Work *work, Arena *arena, Error *err) {
    struct stat status;
    work->journal = open(numbered_file(work->element, "journal").text,
                         O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (work->journal < 0 || fstat(work->journal, &status) != 0 ||
        ftruncate(work->journal, status.st_size - status.st_size % (off_t)sizeof(JournalEntry)) !=
            0)
        return FAIL(ERROR_INTERNAL, "cannot write the journal: %s", strerror(errno));
    TRY(arena_defer(arena, release_work, work, err));
    for (size_t t = 0; t < work->bundle.tasks; t++) {
        Slot *slot = &work->set.slots[t];
        const bool own = t >= work->first && t < work->end;
        if (own && !folder_has(".", numbered_file(t, "out").text)) {
            if (folder_read(".", numbered_file(t, "saved").text, 0, &slot->saved, err))
                fprintf(stderr, "latflow: part %zu goes on from its checkpoint\n", t);
            else
                TRY(err->kind == ERROR_NOT_FOUND);
            continue;
        }
        slot->status = SLOT_FINISHED;
        slot->progress = own;
    }
    return true;
}

/* Progress is reported less and less often, so a long run's journal stays short. */
static bool write_journal(Work *work, const Harvest *harvest, bool last, Error *err) {
    SCRATCH(scratch);
    Buffer *entries = CHECKED(buffer_new(scratch, err));
    for (size_t i = 0; i < harvest->metrics.size / sizeof(Metric); i++) {
        const Metric *metric = (const Metric *)harvest->metrics.data + i;
        JournalEntry entry = {"", metric->task, metric->step, metric->value};
        snprintf(entry.name, sizeof entry.name, "%s", metric->name);
        buffer_append(entries, &entry, sizeof entry);
    }
    const double now = clock_seconds(CLOCK_MONOTONIC),
                 share = (double)(work->end - work->first) / (double)work->bundle.tasks;
    work->unreported_seconds += harvest->cpu_seconds;
    if (last || now > work->next_entry) {
        if (!folder_has(".", "bundle"))
            return FAIL(ERROR_INTERRUPTED, "the job has ended");
        buffer_append(entries,
                      &(JournalEntry){.value = harvest->progress / share,
                                      .cpu_seconds = work->unreported_seconds},
                      sizeof(JournalEntry));
        work->unreported_seconds = 0;
        work->next_entry = now + clamp((now - work->began) / 50, 0.2, 10);
    }
    return buffer_check(entries, err) &&
           (!entries->size ||
            (write(work->journal, entries->data, entries->size) == (ssize_t)entries->size &&
             fdatasync(work->journal) == 0) ||
            FAIL(ERROR_INTERNAL, "cannot write the journal: %s", strerror(errno)));
}

static bool write_states(const Harvest *harvest, Error *err) {
    SCRATCH(scratch);
    TRY(buffer_check(&harvest->states, err));
    for (Codec states = codec_reader(buffer_bytes(&harvest->states), scratch);
         states.unread.size;) {
        Harvested state;
        harvested_codec(&states, &state);
        TRY(folder_write(".", numbered_file(state.task, state.finished ? "out" : "saved").text,
                         state.bytes, err));
    }
    return true;
}

static bool collect(Work *work, Pool *pool, double seconds, bool *ended, Error *err) {
    Harvest harvest;
    pool_collect(pool, &work->set, seconds, &harvest);
    const bool written =
        write_journal(work, &harvest, harvest.ended, err) && write_states(&harvest, err);
    buffer_free(&harvest.metrics);
    buffer_free(&harvest.states);
    *ended = harvest.ended;
    return written;
}

/* Slurm sends SIGTERM before it ends a task, which leaves time for a checkpoint. */
static bool run_task(const char *operand, const void *options, Error *err) {
    Work work = {.element = strtoul(operand, NULL, 10), .began = clock_seconds(CLOCK_MONOTONIC)};
    SCRATCH(arena);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    Pool *pool;
    TRY(read_bundle(&work, arena, err) && resume(&work, arena, err) &&
        pool_start(work.bundle.workers, arena, &pool, err));
    work.set.keeps_every_output = true;
    bool ended = false, written = true, stopped = false;
    pool_add(pool, &work.set);
    while (written && !ended && !stopped) {
        written = collect(&work, pool, COLLECTING_SECONDS, &ended, err);
        stopped = !ended && sigtimedwait(&stops, NULL, &(struct timespec){0}) == SIGTERM;
    }
    pool_withdraw(pool, &work.set, stopped);
    TRY(written && (!stopped || collect(&work, pool, 0, &ended, err)));
    const Error *failure = &work.set.failure;
    /* A fault of the node, such as a lack of memory, is worth another attempt; any other is not. */
    if (failure->kind && failure->kind != ERROR_INTERNAL)
        TRY(folder_write(".", numbered_file(work.element, "failure").text,
                         (Bytes){failure->message, strlen(failure->message)}, err));
    return stopped ? FAIL(ERROR_INTERRUPTED, "stopped by Slurm, with a checkpoint")
                   : !failure->kind || FAIL(failure->kind, "%s", failure->message);
}

const Command task_command = {"task",
                              "ELEMENT",
                              "Run one task of a Slurm array. The server submits these itself.",
                              (const Param[]){{0}},
                              1,
                              run_task};
