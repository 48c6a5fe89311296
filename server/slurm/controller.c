#include "server/slurm/controller.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/slurm/folder.h"

enum { MOST_ARGUMENTS = 24, POLL_MILLISECONDS = 100 };
#define LONGEST_COMMAND_SECONDS 300.0

static const char *const PASSED_VARIABLES[] = {"PATH", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF",
                                               "SLURM_CONF_SERVER"};

/* Words in squeue's reasons that waiting does not cure, and in sbatch's errors that it does. */
static const char *const NEVER_STARTS[] = {"PartitionTimeLimit",
                                           "PartitionNodeLimit",
                                           "PartitionConfig",
                                           "BadConstraints",
                                           "Invalid",
                                           "PerJob"};
static const char *const PASSING[] = {"MaxSubmit", "timed out", "Unable to contact", "temporarily"};

static bool mentions(const char *text, const char *const *words, size_t count) {
    while (count && !strstr(text, words[count - 1]))
        count--;
    return count;
}

static bool spawn(const char *const *arguments, int input, int output, pid_t *child, Error *err) {
    SCRATCH(scratch);
    char *environment[COUNT_OF(PASSED_VARIABLES) + 1] = {0}, **next = environment;
    for (size_t v = 0; v < COUNT_OF(PASSED_VARIABLES); v++)
        if (getenv(PASSED_VARIABLES[v]))
            *next++ = PRINT(scratch, "%s=%s", PASSED_VARIABLES[v], getenv(PASSED_VARIABLES[v]));
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int failure = posix_spawnp(child, arguments[0], &actions, &attributes,
                                     (char *const *)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !failure || FAIL(failure == ENOENT ? ERROR_CONFLICT : ERROR_INTERNAL,
                            "cannot run %s: %s", arguments[0], strerror(failure));
}

/* False if it had to give up before the end. */
static bool drain(Service *service, int pipe, Buffer *output) {
    const double deadline = clock_seconds(CLOCK_MONOTONIC) + LONGEST_COMMAND_SECONDS;
    while (!service_is_closing(service) && clock_seconds(CLOCK_MONOTONIC) < deadline) {
        char block[4096];
        if (poll(&(struct pollfd){pipe, POLLIN}, 1, POLL_MILLISECONDS) < 1)
            continue;
        const ssize_t size = read(pipe, block, sizeof block);
        if (size <= 0)
            return size == 0;
        buffer_append(output, block, (size_t)size);
    }
    return false;
}

/* `*printed` holds both of the command's outputs. */
static bool run(const Submission *submission, const char *const *arguments, Arena *arena,
                char **printed, Error *err) {
    Buffer *output = CHECKED(buffer_new(arena, err));
    int ends[2], status = -1;
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(ERROR_INTERNAL, "cannot run %s: %s", arguments[0], strerror(errno));
    const bool started = spawn(arguments, submission->lock, ends[1], &child, err);
    close(ends[1]);
    if (started && !drain(submission->service, ends[0], output))
        kill(child, SIGKILL);
    close(ends[0]);
    TRY(started);
    waitpid(child, &status, 0);
    buffer_append(output, "", 1);
    TRY(buffer_check(output, err));
    *printed = output->data;
    return status == 0 || FAIL(ERROR_INVALID, "%s failed: %.400s", arguments[0], output->data);
}

bool controller_read_limit(Submission *submission, Error *err) {
    SCRATCH(scratch);
    char *printed;
    TRY(run(submission, (const char *[]){"scontrol", "show", "config", NULL}, scratch, &printed,
            err));
    const char *line = strstr(printed, "\nMaxArraySize"), *equals = line ? strchr(line, '=') : NULL;
    submission->array_size = equals ? strtoul(equals + 1, NULL, 10) : 0;
    return submission->array_size ||
           FAIL(ERROR_CONFLICT, "the cluster takes no job arrays: its MaxArraySize is 0");
}

static const char *array_name(const Submission *submission, size_t first, Arena *arena,
                              Error *err) {
    return arena_print(arena, err, "%s.%zu", submission->name, first);
}

bool controller_list(const Submission *submission, bool *live, Error *err) {
    SCRATCH(scratch);
    char *printed;
    /* A task on a dead node can stay COMPLETING for long, so that state counts as gone. */
    TRY(run(submission,
            (const char *[]){"squeue", "--me", "--all", "--array", "--noheader",
                             "--format=%j %K %r", "--states=PD,R,S,CF,ST,RQ,RH,RD,RS,SI", NULL},
            scratch, &printed, err));
    memset(live, 0, submission->elements * sizeof *live);
    const size_t length = strlen(submission->name);
    for (char *line; (line = strsep(&printed, "\n"));) {
        if (strncmp(line, submission->name, length) != 0 || line[length] != '.')
            continue;
        const size_t first = strtoul(line + length + 1, &line, 10),
                     element = first + strtoul(line, &line, 10);
        if (mentions(line, NEVER_STARTS, COUNT_OF(NEVER_STARTS)))
            return FAIL(ERROR_CONFLICT, "Slurm will never start the tasks, for the reason%.100s",
                        line);
        if (element < submission->elements)
            live[element] = true;
    }
    return true;
}

/* As ranges: 0-7,9. */
static void print_indices(const bool *wanted, size_t count, Buffer *out) {
    for (size_t i = 0, listed = 0; i < count; i++) {
        const bool opens = wanted[i] && (i == 0 || !wanted[i - 1]),
                   closes = wanted[i] && (i + 1 == count || !wanted[i + 1]);
        if (opens || closes)
            buffer_print(out, "%s%zu", !opens ? "-" : listed++ ? "," : "--array=", i);
    }
}

bool controller_submit(const Submission *submission, size_t first, const bool *wanted, Error *err) {
    SCRATCH(scratch);
    const Resources *resources = submission->resources;
    Buffer *indices = CHECKED(buffer_new(scratch, err));
    print_indices(wanted + first, min_size(submission->array_size, submission->elements - first),
                  indices);
    TRY(buffer_check(indices, err));
    if (!indices->size)
        return true;
    /* Retries are counted by the daemon, so Slurm must not make its own. */
    const char *arguments[MOST_ARGUMENTS] = {"sbatch",
                                             "--no-requeue",
                                             "--nodes=1",
                                             "--output=%x-%a.log",
                                             "--open-mode=append",
                                             indices->data,
                                             "--job-name",
                                             CHECKED(array_name(submission, first, scratch, err)),
                                             "--chdir",
                                             submission->folder,
                                             PRINT(scratch, "--time=%zu", resources->minutes),
                                             PRINT(scratch, "--cpus-per-task=%zu",
                                                   resources->cpus)},
               **next = arguments;
    while (*next)
        next++;
    if (resources->partition)
        *next++ = PRINT(scratch, "--partition=%s", resources->partition);
    if (resources->account)
        *next++ = PRINT(scratch, "--account=%s", resources->account);
    if (resources->memory_mb)
        *next++ = PRINT(scratch, "--mem=%zuM", resources->memory_mb);
    *next++ = PRINT(scratch, "%s/" BATCH_SCRIPT_NAME, submission->folder);
    *next++ = submission->program;
    *next = PRINT(scratch, "%zu", first);
    if (run(submission, arguments, scratch, &(char *){0}, err))
        return true;
    if (err->kind == ERROR_INVALID && !mentions(err->message, PASSING, COUNT_OF(PASSING)))
        err->kind = ERROR_CONFLICT;
    return false;
}

bool controller_cancel(const Submission *submission, Error *err) {
    SCRATCH(scratch);
    for (size_t first = 0; submission->array_size && first < submission->elements;
         first += submission->array_size)
        TRY(run(submission,
                (const char *[]){"scancel", "--name",
                                 CHECKED(array_name(submission, first, scratch, err)), NULL},
                scratch, &(char *){0}, err));
    return true;
}

bool controller_read_log(const Submission *submission, size_t element, Buffer *log, Error *err) {
    SCRATCH(scratch);
    const size_t index = element % submission->array_size;
    return folder_read(submission->folder,
                       PRINT(scratch, "%s-%zu.log",
                             CHECKED(array_name(submission, element - index, scratch, err)), index),
                       0, log, err);
}
