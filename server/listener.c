#include "server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool check_exposure(const struct sockaddr *address, bool is_encrypted, Error *err) {
    return is_encrypted || is_loopback(address) ||
           FAIL(ERROR_INVALID,
                "tokens would cross the network in the clear; listen on loopback, give "
                "--tls-certificate and --tls-key, or put a TLS proxy in front and pass "
                "--behind-proxy");
}

static void free_addresses(void *addresses) {
    freeaddrinfo(addresses);
}

static bool open_socket(const char *text, bool is_encrypted, int *opened, Error *err) {
    SCRATCH(scratch);
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || !colon[1] || strtol(colon + 1, NULL, 10) > UINT16_MAX)
        return FAIL(ERROR_INVALID, "expected HOST:PORT");
    const int length = (int)(colon - text), bracket = *text == '[';
    struct addrinfo *address;
    const int failure = getaddrinfo(
        PRINT(scratch, "%.*s", length - 2 * bracket, text + bracket), colon + 1,
        &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, &address);
    if (failure)
        return FAIL(ERROR_INVALID, "%s", gai_strerror(failure));
    TRY(arena_defer(scratch, free_addresses, address, err) &&
        check_exposure(address->ai_addr, is_encrypted, err));
    *opened = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*opened < 0 || setsockopt(*opened, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(*opened, address->ai_addr, address->ai_addrlen) || listen(*opened, SOMAXCONN))
        return FAIL(ERROR_INVALID, "%s", strerror(errno));
    return true;
}

static bool adopt(Listener *listener, bool is_encrypted, Arena *arena, Error *err) {
    socklen_t size = sizeof(struct sockaddr_storage);
    struct sockaddr *address = CHECKED(arena_array(arena, 1, size, err));
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (fcntl(listener->socket, F_SETFL, O_NONBLOCK) ||
        getsockname(listener->socket, address, &size) ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return FAIL(ERROR_INVALID, "%s", strerror(errno));
    listener->on_loopback = is_loopback(address);
    listener->address =
        PRINT(arena, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return check_exposure(address, is_encrypted, err);
}

bool listener_open(const char *address, bool is_encrypted, Arena *arena, Listener *listener,
                   Error *err) {
    const int passed = sd_listen_fds(true);
    listener->socket = SD_LISTEN_FDS_START;
    if (passed && (passed != 1 || sd_is_socket_inet(listener->socket, 0, SOCK_STREAM, 1, 0) <= 0))
        return FAIL(ERROR_INVALID,
                    "the socket unit must have one ListenStream, with a TCP address");
    return ((passed || open_socket(address, is_encrypted, &listener->socket, err)) &&
            adopt(listener, is_encrypted, arena, err)) ||
           FAIL_IN("cannot listen on %s", passed ? "the socket unit's address" : address);
}
