/* The REST interface, as the HTTP server sees it: a request in, a response out. */
#pragma once

#include "api/service.h"
#include "db/tokens.h"

typedef struct {
    const char *key, *value;
} Pair;

typedef struct {
    const char *method, *path;
    const char *authorization, *last_event_id, *idempotency_key; /* headers, or NULL */
    const char *address;                                         /* the client's */
    size_t query_count;
    const Pair *query;
    bool (*client_has_left)(void *connection);
    void *connection;
} Request;

enum { MAX_HEADERS = 16 };

/* A larger body is a read-only mapping of a file, so its pages can be given back. */
enum { LARGEST_BODY_IN_MEMORY = 1 << 20 };

typedef struct {
    unsigned status;
    const char *content_type;
    size_t header_count;
    Pair headers[MAX_HEADERS];
    Bytes body;
    /* If set, the body is produced piece by piece instead: each call appends one. It may block. */
    bool (*produce)(void *state, Buffer *out, bool *done, Error *err);
    void *state;
    size_t produced_size; /* if it is known; otherwise 0 */
} Response;

/* One exchange. The caller sets the first three fields; all else comes from the arena. */
typedef struct {
    Service *service;
    Request request;
    Arena *arena;

    const struct Route *route;
    const TokenRow *caller;    /* NULL on a public route */
    const char *target;        /* the path's variable part */
    void *query, *fields;      /* as the route's tables describe them */
    struct json_t *parameters; /* the query's other keys, where the route takes any */
    struct json_t *json;       /* a JSON body */
    Bytes body;
    Response response;
    Error problem; /* of a refused call */
} Call;

/* Checks everything that comes before the body, and tells how large that may be. */
bool api_admit(Call *call, size_t *largest_body, Error *err) MUST_CHECK;

/* Fills the response of an admitted call. `body` is 8-byte aligned, and outlives the arena. */
void api_answer(Call *call, Bytes body);

/* Fills the response with an RFC 9457 problem. */
void api_refuse(Call *call, const Error *problem);
