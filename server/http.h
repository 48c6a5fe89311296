/* The HTTP server. Each connection has a thread, so waits and event streams simply block. */
#pragma once

#include "api/service.h"

typedef struct {
    int listener;
    bool uses_tls;   /* with the certificate of `tls_load` */
    bool is_exposed; /* clients connect directly, from other hosts */
    const char *spool_folder;
    size_t descriptors;
} HttpSettings;

/* Serves on a listening socket, which it takes over, until the arena is released. Large bodies are
 * spooled in `spool_folder`. Connections and spools together stay within `descriptors`. */
bool http_start(Service *service, const HttpSettings *settings, Arena *arena, Error *err)
    MUST_CHECK;
