/* The listening socket. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    int socket;
    bool on_loopback;
    const char *address; /* HOST:PORT, with the port that it got */
} Listener;

/* Takes the socket that systemd passed, or else listens on HOST:PORT. Unless the traffic
 * `is_encrypted`, only loopback is allowed. */
bool listener_open(const char *address, bool is_encrypted, Arena *arena, Listener *listener,
                   Error *err) MUST_CHECK;
