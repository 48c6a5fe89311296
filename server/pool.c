#include "server/pool.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/service.h"
#include "server/crash.h"

#define SLICE_SECONDS 0.05
#define LONGEST_LAG_SECONDS 0.5
#define CHECKPOINT_SECONDS 10.0
#define CHECKPOINT_BYTES_PER_SECOND 4e6 /* so that large ones take a few percent of the time */
#define WORTH_STORING_SECONDS 0.5

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t work_added, slice_ended;
    TaskSet *sets;
    bool stopping;
    size_t workers;
    pthread_t *threads;
};

void lower_thread_priority(void) {
    setpriority(PRIO_PROCESS, (id_t)gettid(), 10);
}

/* Started tasks come first, so a set never holds more states than there are workers. */
static Slot *open_slot(TaskSet *set) {
    while (set->first_open < set->count && set->slots[set->first_open].status == SLOT_FINISHED)
        set->first_open++;
    for (Slot *slot = set->slots + set->first_open; !set->halted && slot < set->slots + set->count;
         slot++)
        if (slot->status == SLOT_WAITING || slot->status == SLOT_READY)
            return slot;
    return NULL;
}

/* One turn of one task, outside the lock. */
typedef struct {
    TaskReport report;
    TaskSet *set;
    Slot *slot;
    Buffer metrics, saved;
    bool has_saved;
    double seconds;
} Slice;

static void record_metric(TaskReport *report, const char *name, size_t step, double value) {
    Slice *slice = (Slice *)report;
    if (isfinite(value))
        buffer_append(&slice->metrics,
                      &(Metric){(size_t)(slice->slot - slice->set->slots), step, name, value},
                      sizeof(Metric));
}

static bool run_slice(Slice *slice, Error *err) {
    const TaskSet *set = slice->set;
    Slot *slot = slice->slot;
    const double began = clock_seconds(CLOCK_MONOTONIC);
    if (!slot->state)
        TRY(set->type->start(set->input, (size_t)(slot - set->slots), buffer_bytes(&slot->saved),
                             &slot->arena, &slot->state, err));
    do
        TRY(set->type->step(slot->state, &slice->report, err));
    while (!slice->report.finished && clock_seconds(CLOCK_MONOTONIC) - began < SLICE_SECONDS);
    const double interval =
        fmax(CHECKPOINT_SECONDS, (double)slot->saved.size / CHECKPOINT_BYTES_PER_SECOND);
    slice->has_saved = slice->report.finished || slot->unsaved_seconds > interval;
    TRY(!slice->has_saved || set->type->save(slot->state, &slice->saved, err));
    if (slice->report.finished)
        arena_release(&slot->arena);
    return true;
}

static void book_slice(Slice *slice, const Error *failure) {
    TaskSet *set = slice->set;
    Slot *slot = slice->slot;
    set->running--;

    set->cpu_seconds += slice->seconds;
    buffer_append(&set->metrics, slice->metrics.data, slice->metrics.size);
    slot->status = slice->report.finished && !failure ? SLOT_FINISHED : SLOT_READY;
    slot->progress = slot->status == SLOT_FINISHED ? 1 : slice->report.progress;
    slot->unsaved_seconds += slice->seconds;
    if (failure && !set->failure.kind) {
        set->halted = true;
        set->failure = *failure;
    } else if (!failure && slice->has_saved) {
        const Buffer older = slot->saved;
        slot->saved = slice->saved;
        slice->saved = older;
        slot->worth_storing =
            (set->keeps_every_output && slot->status == SLOT_FINISHED) ||
            (slot->saved.size && (older.size || slot->unsaved_seconds > WORTH_STORING_SECONDS));
        slot->unsaved_seconds = 0;
    }
    buffer_free(&slice->metrics);
    buffer_free(&slice->saved);
}

static bool same_user(const TaskSet *a, const TaskSet *b) {
    return strcmp(a->job->owner, b->job->owner) == 0;
}

static bool is_needier(const TaskSet *set, const TaskSet *other) {
    return same_user(set, other) ? set->share < other->share : set->user_share < other->user_share;
}

/* Two steps of priority double a job's part. Whoever cannot use their time, for want of tasks, does
 * not save it up. */
static void charge(Pool *pool, TaskSet *served, double seconds) {
    const double user_share = served->user_share, share = served->share;
    for (TaskSet *set = pool->sets; set; set = set->next)
        if (same_user(set, served)) {
            set->user_share += seconds;
            set->share = fmax(set->share, share - LONGEST_LAG_SECONDS);
        } else {
            set->user_share = fmax(set->user_share, user_share - LONGEST_LAG_SECONDS);
        }
    served->share += seconds * exp2(-0.5 * (double)served->job->priority);
}

static void work(void *argument) {
    Pool *pool = argument;
    lower_thread_priority();
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        TaskSet *neediest = NULL;
        for (TaskSet *set = pool->sets; set; set = set->next)
            if ((!neediest || is_needier(set, neediest)) && open_slot(set))
                neediest = set;
        crash_blame(neediest ? neediest->job->id : 0);
        if (!neediest) {
            pthread_cond_wait(&pool->work_added, &pool->lock);
            continue;
        }
        Slot *slot = open_slot(neediest);
        Slice slice = {{slot->progress, false, record_metric}, neediest, slot};
        slot->status = SLOT_RUNNING;
        neediest->running++;
        pthread_mutex_unlock(&pool->lock);

        Error failure;
        const double before = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        const bool succeeded = run_slice(&slice, &failure);
        slice.seconds = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before;

        pthread_mutex_lock(&pool->lock);
        charge(pool, neediest, slice.seconds);
        book_slice(&slice, succeeded ? NULL : &failure);
        if (slot->status == SLOT_FINISHED || neediest->halted)
            pthread_cond_broadcast(&pool->slice_ended);
        else
            pthread_cond_signal(&pool->work_added);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void *run_worker(void *pool) {
    pthread_setname_np(pthread_self(), "worker");
    run_guarded(work, pool);
    return NULL;
}

static void stop_pool(void *argument) {
    Pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_added);
    pthread_mutex_unlock(&pool->lock);
    while (pool->workers)
        pthread_join(pool->threads[--pool->workers], NULL);
}

bool pool_start(size_t workers, Arena *arena, Pool **started, Error *err) {
    Pool *pool = *started = NEW(arena, Pool, 1);
    *pool = (Pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                   .threads = NEW(arena, pthread_t, workers)};
    condition_init(&pool->slice_ended);
    TRY(arena_defer(arena, stop_pool, pool, err));
    for (; pool->workers < workers; pool->workers++) {
        const int failure = pthread_create(&pool->threads[pool->workers], NULL, run_worker, pool);
        if (failure)
            return FAIL(ERROR_INTERNAL, "cannot start a worker: %s", strerror(failure));
    }
    return true;
}

/* A newcomer starts just ahead of its user's other sets, or a new user ahead of the others. */
void pool_add(Pool *pool, TaskSet *set) {
    pthread_mutex_lock(&pool->lock);
    const TaskSet *ahead = NULL;
    for (const TaskSet *other = pool->sets; other; other = other->next)
        if (!ahead || (same_user(other, set) == same_user(ahead, set) ? is_needier(other, ahead)
                                                                      : same_user(other, set)))
            ahead = other;
    set->user_share = ahead ? ahead->user_share : 0;
    set->share = ahead && same_user(ahead, set) ? ahead->share : 0;
    set->next = pool->sets;
    pool->sets = set;
    pthread_cond_broadcast(&pool->work_added);
    pthread_mutex_unlock(&pool->lock);
}

static bool has_ended(TaskSet *set) {
    open_slot(set);
    return set->halted || set->first_open == set->count;
}

void harvested_codec(Codec *codec, Harvested *state) {
    codec_size(codec, &state->task, SIZE_MAX);
    codec_flag(codec, &state->finished);
    codec_bytes(codec, &state->bytes);
}

void pool_collect(Pool *pool, TaskSet *set, double seconds, Harvest *harvest) {
    const struct timespec deadline = clock_moment(clock_seconds(CLOCK_MONOTONIC) + seconds);
    pthread_mutex_lock(&pool->lock);
    while (!has_ended(set) &&
           pthread_cond_timedwait(&pool->slice_ended, &pool->lock, &deadline) != ETIMEDOUT)
        continue;
    *harvest = (Harvest){has_ended(set), 0, set->cpu_seconds, set->metrics};
    set->cpu_seconds = 0;
    set->metrics = (Buffer){0};
    Codec states = codec_writer(&harvest->states);
    for (size_t i = 0; i < set->count; i++) {
        Slot *slot = &set->slots[i];
        harvest->progress += slot->progress / (double)set->count;
        if (!slot->worth_storing)
            continue;
        harvested_codec(&states,
                        &(Harvested){i, slot->status == SLOT_FINISHED, buffer_bytes(&slot->saved)});
        slot->worth_storing = false;
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_withdraw(Pool *pool, TaskSet *set, bool checkpoint) {
    pthread_mutex_lock(&pool->lock);
    set->halted = true;
    while (set->running)
        pthread_cond_wait(&pool->slice_ended, &pool->lock);
    TaskSet **link = &pool->sets;
    while (*link != set)
        link = &(*link)->next;
    *link = set->next;
    pthread_mutex_unlock(&pool->lock);
    for (Slot *slot = set->slots; slot < set->slots + set->count; slot++) {
        if (checkpoint && !set->failure.kind && slot->status == SLOT_READY) {
            slot->saved.size = 0;
            slot->worth_storing =
                set->type->save(slot->state, &slot->saved, &(Error){0}) && slot->saved.size;
        }
        arena_release(&slot->arena);
    }
}
