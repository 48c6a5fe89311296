#include "server/slurm/array.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/log.h"
#include "db/digest.h"
#include "db/jobs.h"
#include "server/slurm/controller.h"
#include "server/slurm/folder.h"

enum { LOG_TAIL = 420, MOST_METRIC_NAMES = 64 };

#define LONGEST_SPOOL_FAULT 600.0 /* seconds */

/* Both intervals grow with the map's age, within these limits in seconds. */
#define FILE_POLL(age) clamp((age) / 50, 0.05, 5)
#define QUEUE_POLL(age) clamp((age) / 10, 0.5, 30)

typedef struct {
    size_t next_task, journal_read; /* the first task without an output, and bytes */
    double progress;
    bool missed; /* gone from the queue at the last look, and unfinished */
} Element;

struct SlurmArray {
    Submission submission;
    Bundle bundle;
    TaskSet *set;
    Arena *arena;
    Element *element;
    size_t *attempts, unfinished;
    bool *live, *wanted, locked, catching_up, waiting;
    bool unsure;       /* the last submission failed, but may have arrived */
    double last_sound; /* when the spool could last be used */
    double opened, next_file_poll, next_queue_poll;
    size_t metric_names;
    const char *metric_name[MOST_METRIC_NAMES];
};

static bool is_finished(const SlurmArray *array, size_t e) {
    return array->element[e].next_task == bundle_first_task(&array->bundle, e + 1);
}

static void close_lock(void *array) {
    close(((SlurmArray *)array)->submission.lock);
}

static bool prepare_folder(SlurmArray *array, Error *err) {
    SCRATCH(scratch);
    const char *folder = array->submission.folder;
    Buffer *stored = CHECKED(buffer_new(scratch, err));
    array->catching_up = folder_has(folder, "bundle");
    if (array->catching_up) {
        /* The elements stay as they were dealt, whatever the settings now say. */
        Bundle first;
        TRY(folder_read(folder, "bundle", 0, stored, err));
        Codec codec = codec_reader(buffer_bytes(stored), scratch);
        bundle_codec(&codec, &first);
        array->bundle.per_element = first.per_element;
        return codec_finish(&codec, err);
    }
    if (mkdir(folder, 0700) != 0 && errno != EEXIST)
        return FAIL(ERROR_INTERNAL, "%s: %s", folder, strerror(errno));
    Codec codec = codec_writer(stored);
    bundle_codec(&codec, &array->bundle);
    return codec_finish(&codec, err) &&
           folder_write(folder, BATCH_SCRIPT_NAME, (Bytes){BATCH_SCRIPT, strlen(BATCH_SCRIPT)},
                        err) &&
           folder_write(folder, "bundle", buffer_bytes(stored), err);
}

static bool recall_attempts(SlurmArray *array, Error *err) {
    SCRATCH(scratch);
    Buffer *stored = CHECKED(buffer_new(scratch, err));
    if (!folder_read(array->submission.folder, "attempts", 0, stored, err))
        return err->kind == ERROR_NOT_FOUND;
    memcpy(array->attempts, stored->data,
           min_size(stored->size, array->submission.elements * sizeof *array->attempts));
    return true;
}

bool array_open(Service *service, const Resources *resources, int64_t job, const char *key,
                TaskSet *set, Arena *arena, SlurmArray **opened, Error *err) {
    const Cluster *cluster = &service->cluster;
    const char *folder = PRINT(arena, "%s/%lld-%.16s", cluster->slurm_spool, (long long)job, key),
               *name = PRINT(arena, "latflow-%lld-%.12s", (long long)job,
                             digest_of(&(Bytes){folder, strlen(folder)}, 1).hex);
    const size_t per_element =
        round_up(max_size(divide_up(set->count, cluster->slurm_max_tasks), 1), resources->cpus);
    SlurmArray *array = *opened = NEW(arena, SlurmArray, 1);
    *array = (SlurmArray){{service, name, folder, cluster->slurm_program, resources},
                          {LATFLOW_VERSION, kernels()->name, set->type->name, set->count,
                           per_element, resources->cpus, set->input},
                          set,
                          arena,
                          .opened = clock_seconds(CLOCK_MONOTONIC)};
    TRY(prepare_folder(array, err));
    const size_t elements = array->unfinished = array->submission.elements =
        bundle_elements(&array->bundle);
    array->element = NEW(arena, Element, elements);
    array->attempts = NEW(arena, size_t, elements);
    array->live = NEW(arena, bool, elements);
    array->wanted = NEW(arena, bool, elements);
    for (size_t e = 0; e < elements; e++)
        array->element[e].next_task = bundle_first_task(&array->bundle, e);
    array->submission.lock =
        open(PRINT(arena, "%s/" BATCH_SCRIPT_NAME, folder), O_RDWR | O_CLOEXEC);
    if (array->submission.lock < 0)
        return FAIL(ERROR_INTERNAL, "%s: %s", folder, strerror(errno));
    return arena_defer(arena, close_lock, array, err) && recall_attempts(array, err);
}

static bool add_metric(SlurmArray *array, const JournalEntry *entry, Harvest *harvest, Error *err) {
    SCRATCH(scratch);
    const char *name = PRINT(scratch, "%.*s", (int)sizeof entry->name, entry->name);
    const size_t known = find_name(array->metric_name, array->metric_names, name);
    if (known == MOST_METRIC_NAMES)
        return true;
    if (known == array->metric_names)
        array->metric_name[array->metric_names++] = PRINT(array->arena, "%s", name);
    buffer_append(&harvest->metrics,
                  &(Metric){entry->task, entry->step, array->metric_name[known], entry->value},
                  sizeof(Metric));
    return true;
}

/* Time from before a restart of the daemon is left out, since most of it has been counted. */
static bool read_journal(SlurmArray *array, size_t e, Harvest *harvest, Error *err) {
    SCRATCH(scratch);
    Element *element = &array->element[e];
    Buffer *fresh = CHECKED(buffer_new(scratch, err));
    if (!folder_read(array->submission.folder, numbered_file(e, "journal").text,
                     element->journal_read, fresh, err))
        return err->kind == ERROR_NOT_FOUND;
    for (size_t i = 0; i < fresh->size / sizeof(JournalEntry); i++) {
        const JournalEntry *entry = (const JournalEntry *)fresh->data + i;
        element->journal_read += sizeof *entry;
        if (*entry->name) {
            TRY(add_metric(array, entry, harvest, err));
            continue;
        }
        element->progress = clamp(entry->value, 0, 1);
        harvest->cpu_seconds += array->catching_up ? 0 : entry->cpu_seconds;
    }
    return true;
}

static bool read_outputs(SlurmArray *array, size_t e, Harvest *harvest, Error *err) {
    Codec states = codec_writer(&harvest->states);
    for (size_t *task = &array->element[e].next_task; !is_finished(array, e); ++*task) {
        Slot *slot = &array->set->slots[*task];
        if (slot->status == SLOT_FINISHED)
            continue;
        slot->saved.size = 0;
        if (!folder_read(array->submission.folder, numbered_file(*task, "out").text, 0,
                         &slot->saved, err))
            return err->kind == ERROR_NOT_FOUND;
        slot->status = SLOT_FINISHED;
        harvested_codec(&states, &(Harvested){*task, true, buffer_bytes(&slot->saved)});
    }
    array->unfinished--;
    return true;
}

static bool read_failure(const SlurmArray *array, size_t e, Error *err) {
    SCRATCH(scratch);
    Buffer *stored = CHECKED(buffer_new(scratch, err));
    if (!folder_read(array->submission.folder, numbered_file(e, "failure").text, 0, stored, err))
        return err->kind == ERROR_NOT_FOUND;
    return FAIL(ERROR_INVALID, "%.*s", (int)stored->size, stored->data);
}

/* An element's last journal entries come before its last output, so they are read after it. */
static bool poll_files(SlurmArray *array, Harvest *harvest, Error *err) {
    for (size_t e = 0; e < array->submission.elements; e++)
        if (!is_finished(array, e))
            TRY(read_outputs(array, e, harvest, err) && read_journal(array, e, harvest, err) &&
                read_failure(array, e, err));
    array->catching_up = false;
    return true;
}

static bool give_up(const SlurmArray *array, size_t e, Error *err) {
    SCRATCH(scratch);
    Buffer *log = CHECKED(buffer_new(scratch, err));
    TRY(controller_read_log(&array->submission, e, log, err) || err->kind == ERROR_NOT_FOUND);
    const size_t shown = min_size(log->size, LOG_TAIL);
    return FAIL(ERROR_INVALID, "Slurm task %zu of `%s` ended without a result %zu times. %s%.*s", e,
                array->bundle.type, array->attempts[e],
                shown ? "Its log ends: " : "It left no log: can the nodes write to the spool?",
                (int)shown, shown ? log->data + log->size - shown : "");
}

/* A result can reach this machine after the queue has dropped its task, so an element counts as
 * lost only when it is missed twice. */
static void find_lost(SlurmArray *array) {
    for (size_t e = 0; e < array->submission.elements; e++) {
        const bool missed = !is_finished(array, e) && !array->live[e];
        array->wanted[e] =
            missed && (array->element[e].missed || !(array->attempts[e] || array->unsure));
        array->element[e].missed = missed && !array->wanted[e];
        /* The daemon may have stopped between submitting and counting. */
        array->attempts[e] = max_size(array->attempts[e], array->live[e]);
    }
}
static bool submit_lost(SlurmArray *array, Error *err) {
    const Submission *submission = &array->submission;
    find_lost(array);
    for (size_t first = 0; first < submission->elements; first += submission->array_size) {
        const size_t end = min_size(first + submission->array_size, submission->elements);
        size_t wanted = 0;
        for (size_t e = first; e < end; wanted += array->wanted[e++])
            if (array->wanted[e] && array->attempts[e] > submission->service->cluster.slurm_retries)
                return give_up(array, e, err);
        if (!wanted)
            continue;
        array->unsure = !controller_submit(submission, first, array->wanted, err);
        if (array->unsure)
            return err->kind != ERROR_CONFLICT;
        for (size_t e = first; e < end; e++)
            array->attempts[e] += array->wanted[e];
        TRY(folder_write(
            submission->folder, "attempts",
            (Bytes){(const char *)array->attempts, submission->elements * sizeof *array->attempts},
            err));
    }
    return true;
}

static bool poll_queue(SlurmArray *array, Harvest *harvest, Error *err) {
    Submission *submission = &array->submission;
    array->locked =
        array->locked || flock(submission->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!array->locked)
        return true;
    const bool reached = (submission->array_size || controller_read_limit(submission, err)) &&
                         controller_list(submission, array->live, err);
    if (!reached && !array->waiting && !service_is_closing(submission->service))
        LOG(LOG_WARNING, "waiting_for_slurm", "{s:s, s:o}", "array", submission->name, "error",
            json_message(err->message));
    array->waiting = !reached;
    if (!reached)
        return err->kind != ERROR_CONFLICT;
    return poll_files(array, harvest, err) && submit_lost(array, err);
}

static bool poll_once(SlurmArray *array, Harvest *harvest, Error *err) {
    const double now = clock_seconds(CLOCK_MONOTONIC), age = now - array->opened;

    TRY(poll_files(array, harvest, err));
    array->next_file_poll = clock_seconds(CLOCK_MONOTONIC) + FILE_POLL(age);
    if (now >= array->next_queue_poll && array->unfinished) {
        TRY(poll_queue(array, harvest, err));
        array->next_queue_poll = clock_seconds(CLOCK_MONOTONIC) + QUEUE_POLL(age);
    }
    return true;
}

/* Shared file systems have passing faults, which must not cost the checkpoints. */
static bool poll_patiently(SlurmArray *array, Harvest *harvest, Error *err) {
    const double now = clock_seconds(CLOCK_MONOTONIC);
    if (poll_once(array, harvest, err)) {
        array->last_sound = now;
        return true;
    }
    array->next_file_poll = now + 1;
    return err->kind == ERROR_INTERNAL &&
           now < fmax(array->last_sound, array->opened) + LONGEST_SPOOL_FAULT;
}

void array_collect(SlurmArray *array, double seconds, Harvest *harvest) {
    Service *service = array->submission.service;
    TaskSet *set = array->set;
    Error problem;
    *harvest = (Harvest){0};
    service_wait(service, NEWS_OF_QUEUE, service_changes(service, NEWS_OF_QUEUE),
                 fmin(array->next_file_poll, clock_seconds(CLOCK_MONOTONIC) + seconds));
    if (clock_seconds(CLOCK_MONOTONIC) >= array->next_file_poll &&
        !poll_patiently(array, harvest, &problem) && !service_is_closing(service))
        set->failure = problem;
    harvest->ended = set->failure.kind || !array->unfinished;
    for (size_t e = 0; e < array->submission.elements; e++)
        harvest->progress += (is_finished(array, e) ? 1 : array->element[e].progress) /
                             (double)array->submission.elements;
}

void array_withdraw(SlurmArray *array, bool pausing) {
    Error problem;
    if (pausing)
        return;
    if (array->unfinished && !controller_cancel(&array->submission, &problem))
        LOG(LOG_WARNING, "slurm_tasks_not_cancelled", "{s:s, s:o}", "array", array->submission.name,
            "error", json_message(problem.message));
    folder_remove(array->submission.folder);
}

static void close_listing(void *listing) {
    closedir(listing);
}

static bool clear_ended(Service *service, int64_t ended_job, Error *err) {
    SCRATCH(scratch);
    const char *own = service->cluster.slurm_spool;
    DIR *listing = opendir(own);
    TRY(arena_defer(scratch, close_listing, listing, err));
    for (const struct dirent *entry; (entry = readdir(listing));) {
        SCRATCH(one);
        JobRow *job;
        const int64_t id = strtoll(entry->d_name, NULL, 10);
        if (id <= 0 || (ended_job && id != ended_job))
            continue;
        const bool found = job_find(BEGIN(service->db, DB_READ, one), id, one, &job, err);
        TRY(found || err->kind == ERROR_NOT_FOUND);
        if (!found || job_has_ended(job) || strchr(entry->d_name, '~'))
            folder_remove(PRINT(one, "%s/%s", own, entry->d_name));
    }
    return true;
}

void spool_clear(Service *service, int64_t job) {
    Error problem;
    if (!clear_ended(service, job, &problem))
        LOG(LOG_WARNING, "spool_not_cleared", "{s:o}", "error", json_message(problem.message));
}

static const char *absolute(const char *path, Arena *arena, Error *err) {
    char *resolved = realpath(path, NULL);
    if (!resolved)
        error_set(err, ERROR_INVALID, "%s: %s", path, strerror(errno));
    return resolved && arena_defer(arena, free, resolved, err) ? resolved : NULL;
}

bool spool_prepare(Service *service, const char *database, Arena *arena, Error *err) {
    Cluster *cluster = &service->cluster;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *owner = PRINT(arena, "%s:%s", host, CHECKED(absolute(database, arena, err))),
               *own = PRINT(arena, "%s/%.12s", CHECKED(absolute(cluster->slurm_spool, arena, err)),
                            digest_of(&(Bytes){owner, strlen(owner)}, 1).hex);
    if (mkdir(own, 0700) != 0 && errno != EEXIST)
        return FAIL(ERROR_INVALID, "%s: %s", own, strerror(errno));
    cluster->slurm_spool = own;
    if (!cluster->slurm_program)
        cluster->slurm_program = CHECKED(absolute("/proc/self/exe", arena, err));
    return clear_ended(service, 0, err);
}
