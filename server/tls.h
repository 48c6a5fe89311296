/* The server's certificate. There is one per process, since GnuTLS's callback takes no context. */
#pragma once

#include <gnutls/abstract.h>

#include "core/base/arena.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

/* Reads two PEM files, for the connections that open from now on. After a failure the earlier
 * certificate stays in use. The arena must outlive the HTTP server. */
bool tls_load(const char *chain_path, const char *key_path, Arena *arena, Error *err) MUST_CHECK;

gnutls_certificate_retrieve_function2 tls_current_certificate;
