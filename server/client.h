/* Requests from the command line to a server: the one at LATFLOW_URL, or the local default. */
#pragma once

#include <stdio.h>

#include "api/json.h"

typedef struct {
    const char *url, *authorization;
    Arena *arena;
} Client;

/* The token is LATFLOW_TOKEN; for the default server it may be in the default token file. */
bool client_open(Client *client, Arena *arena, Error *err) MUST_CHECK;

/* Sends `body`, if not NULL, from its start. A refusal fails with the server's reason. `*reply` is
 * owned by the client's arena, and NULL if there is none. */
bool client_request(const Client *client, const char *method, const char *path, FILE *body,
                    json_t **reply, Error *err) MUST_CHECK;

/* The text as a value in a query; owned by the client's arena. */
bool client_escape(const Client *client, const char *text, const char **escaped, Error *err)
    MUST_CHECK;
