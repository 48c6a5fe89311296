/* The HTTP server. Each connection has a thread, so waits and event streams simply block. */
#pragma once

#include "api/service.h"

/* Serves on a listening socket, which it takes over, until the arena is released. Large bodies are
 * spooled in `spool_folder`. Connections and spools together stay within `descriptors`. */
bool http_start(Service *service, int listener, const char *spool_folder, size_t descriptors,
                Arena *arena, Error *err) MUST_CHECK;
