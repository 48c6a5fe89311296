/* `latflow serve`: the daemon. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <malloc.h>
#include <netdb.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/admin_token.h"
#include "server/http.h"
#include "server/options.h"
#include "server/runner.h"
#include "server/slurm/array.h"

typedef struct {
    const char *db, *listen, *config, *instruction_set;
    size_t workers, max_upload_mb;
    bool behind_proxy;
    Limits limits;
    Cluster cluster;
} Options;

static const Param options[] = {
    {PARAM(Options, db, PARAM_NAME),
     "The database file; the admin token goes beside it, in FILE.token.", .max = 4096,
     .fallback = "\"" DEFAULT_DATABASE "\""},
    {PARAM(Options, listen, PARAM_NAME), "HOST:PORT; port 0 takes a free one.", .max = 300,
     .fallback = "\"" DEFAULT_ADDRESS "\""},
    {PARAM(Options, workers, PARAM_SIZE), "Threads that compute jobs. Default: one per processor.",
     1, 1024},
    {PARAM(Options, config, PARAM_NAME),
     "A file of these settings, as `name = value` with _ for -.", .max = 4096},
    {PARAM(Options, max_upload_mb, PARAM_SIZE), "The largest file or archive taken, in MiB.", 1,
     1 << 20, "2048"},
    {"quota_jobs", PARAM_SIZE, offsetof(Options, limits.quota_jobs), sizeof(size_t),
     "Unfinished jobs per member.", 1, 1e6, "1000"},
    {"quota_storage_mb", PARAM_SIZE, offsetof(Options, limits.quota_storage_mb), sizeof(size_t),
     "MiB stored per member. Default: no limit.", 1, 1e9},
    {PARAM(Options, behind_proxy, PARAM_FLAG),
     "Allow listening beyond loopback, because a proxy provides TLS."},
    {PARAM(Options, instruction_set, PARAM_NAME),
     "avx512, avx2 or baseline. Default: the widest that runs here."},
    {0},
};

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void free_addresses(void *addresses) {
    freeaddrinfo(addresses);
}

static bool open_listener(const Options *given, Arena *arena, int *listener, const char **url,
                          Error *err) {
    const char *colon = strrchr(given->listen, ':');
    if (!colon || colon == given->listen || !colon[1] || strtol(colon + 1, NULL, 10) > UINT16_MAX)
        return FAIL(ERROR_INVALID, "expected HOST:PORT");
    const int length = (int)(colon - given->listen), bracket = *given->listen == '[';
    struct addrinfo *address;
    const int failure = getaddrinfo(
        PRINT(arena, "%.*s", length - 2 * bracket, given->listen + bracket), colon + 1,
        &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, &address);
    if (failure)
        return FAIL(ERROR_INVALID, "%s", gai_strerror(failure));
    TRY(arena_defer(arena, free_addresses, address, err));
    if (!is_loopback(address->ai_addr) && !given->behind_proxy)
        return FAIL(ERROR_INVALID, "tokens would cross the network in the clear; listen on "
                                   "loopback, or put a TLS proxy in front and pass --behind-proxy");
    *listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    char port[NI_MAXSERV];
    if (*listener < 0 || setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*listener, address->ai_addr, address->ai_addrlen) || listen(*listener, SOMAXCONN) ||
        getsockname(*listener, address->ai_addr, &address->ai_addrlen) ||
        getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, port, sizeof port,
                    NI_NUMERICSERV))
        return FAIL(ERROR_INVALID, "%s", strerror(errno));
    *url = PRINT(arena, "http://%.*s:%s", length, given->listen, port);
    return true;
}

static size_t processors(void) {
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? (size_t)CPU_COUNT(&usable) : 1;
}

/* Raises the limit on open files as far as allowed, and tells how many are left for clients. */
static bool claim_descriptors(size_t database_readers, size_t *for_clients, Error *err) {
    enum { PER_READER = 2, FOR_THE_REST = 40, FEWEST_FOR_CLIENTS = 16 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) != 0)
        return FAIL(ERROR_INTERNAL, "cannot raise the limit on open files: %s", strerror(errno));
    const size_t reserved = PER_READER * database_readers + FOR_THE_REST;
    if (limit.rlim_max < reserved + FEWEST_FOR_CLIENTS)
        return FAIL(ERROR_INVALID,
                    "the hard limit on open files (ulimit -Hn) is %zu, and at least %zu are needed",
                    (size_t)limit.rlim_max, reserved + FEWEST_FOR_CLIENTS);
    *for_clients = limit.rlim_max - reserved;
    return true;
}

static bool serve(const char *operand, const void *bound, Error *err) {
    Service service;
    SCRATCH(arena);
    const Options *given = bound;
    if (given->instruction_set && !kernels_select(given->instruction_set))
        return FAIL(ERROR_INVALID,
                    "instruction_set: '%s' is unknown, or does not run on this processor",
                    given->instruction_set);
    umask(077);
    /* Large blocks go back to the system when freed, so an idle daemon stays small. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);

    const size_t workers = given->workers ? given->workers : processors();
    const char *token_path = PRINT(arena, "%s.token", given->db), *url;
    const size_t heavy_turns = max_size(processors(), 2);
    size_t descriptors;
    TRY(claim_descriptors(heavy_turns + READING_TURNS + SUBMITTING_TURNS + workers + SPARE_JOBS,
                          &descriptors, err));
    int listener;
    TRY(open_listener(given, arena, &listener, &url, err) ||
        FAIL_IN("cannot listen on %s", given->listen));
    TRY(service_open(&service, given->db, heavy_turns, given->max_upload_mb << 20, arena, err) &&
        ensure_admin_token(service.db, token_path, arena, &(const char *){0}, err));
    service.cluster = given->cluster;
    service.limits = given->limits;
    TRY(!given->cluster.slurm_spool || spool_prepare(&service, given->db, arena, err) ||
        FAIL_IN("slurm_spool"));
    TRY(runner_start(&service, workers, arena, err) &&
        http_start(&service, listener, dirname(PRINT(arena, "%s", given->db)), descriptors, arena,
                   err));
    printf("latflow %s is serving %s with %zu workers\nThe admin token is in %s\n", LATFLOW_VERSION,
           url, workers, token_path);
    fflush(stdout);
    sigwait(&stops, &(int){0});
    return true;
}

const Command serve_command = {
    "serve",
    NULL,
    "Run the server until SIGINT or SIGTERM. Unfinished jobs go on at the next start.",
    options,
    sizeof(Options),
    serve};
