/* Issuing, listing and revoking tokens. */
#include "api/log.h"
#include "api/route.h"
#include "db/owners.h"

typedef struct {
    const char *name;
    size_t role;
    double days;
} NewToken;

static const Param token_fields[] = {
    {PARAM(NewToken, name, PARAM_NAME), "Its user, who owns what it creates.", .required = true},
    {PARAM(NewToken, role, PARAM_CHOICE),
     "A viewer reads, a member also creates and changes their own things, an admin does all.",
     .required = true, .choices = role_names},
    {PARAM(NewToken, days, PARAM_REAL), "Until it expires; it never does if left out.", 1e-6,
     36500},
    {0},
};

static json_t *describe_token(const void *token) {
    const TokenRow *row = token;
    return json_pack("{s:s, s:s, s:s, s:s?, s:b}", "name", row->name, "role", role_names[row->role],
                     "created", row->created, "expires", row->expires, "expired",
                     row->expired != 0);
}

static bool post_token(Call *call, Error *err) {
    SCRATCH(scratch);
    const NewToken *wanted = call->fields;
    TRY(check_plain_name("name", wanted->name, err));
    if (strcmp(wanted->name, ADMIN_NAME) == 0)
        return FAIL(ERROR_CONFLICT, "name: '" ADMIN_NAME "' is the server's own token, which "
                                    "`latflow token reset` replaces on its host");
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    const char *token;
    TokenRow *row;
    TRY(token_issue(tx, wanted->name, wanted->role, wanted->days, scratch, &token, &row, err) &&
        db_commit(tx, err));
    LOG(LOG_INFO, "token_issued", "{s:s, s:s, s:s}", "name", row->name, "role",
        role_names[row->role], "user", call->caller->name);
    json_t *reply = KEEP(scratch, describe_token(row));
    SET(reply, "token", json_string(token));
    return reply_json(call, json_incref(reply), err);
}

static bool list_tokens(Call *call, Error *err) {
    SCRATCH(scratch);
    const Page *page = call->query;
    TokenRow *rows;
    size_t count;
    return token_list(BEGIN(call->service->db, DB_READ, scratch), (int64_t)page->cursor,
                      page->limit + 1, scratch, &rows, &count, err) &&
           reply_page(call, page, rows, count, sizeof *rows, describe_token, err);
}

static bool delete_token(Call *call, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    bool existed;
    TRY(token_revoke(tx, call->target, &existed, err));
    return existed ? db_commit(tx, err)
                   : FAIL(ERROR_NOT_FOUND, "there is no token of that name; /v1/tokens lists them");
}

static bool get_caller(Call *call, Error *err) {
    SCRATCH(scratch);
    const TokenRow *caller = call->caller;
    const Limits *limits = &call->service->limits;
    const bool bound = caller->role != ROLE_ADMIN;
    Transaction *tx = BEGIN(call->service->db, DB_READ, scratch);
    int64_t jobs, bytes;
    TRY(owner_jobs(tx, caller->name, &jobs, err) && owner_bytes(tx, caller->name, &bytes, err));
    json_t *reply = KEEP(scratch, describe_token(caller));
    SET(reply, "usage",
        json_pack("{s:I, s:f}", "jobs", (json_int_t)jobs, "storage_mb", (double)bytes / (1 << 20)));
    SET(reply, "quota",
        json_pack("{s:o, s:o}", "jobs", json_number(bound ? (double)limits->quota_jobs : NAN),
                  "storage_mb",
                  json_number(bound && limits->quota_storage_mb ? (double)limits->quota_storage_mb
                                                                : NAN)));
    return reply_json(call, json_incref(reply), err);
}

const Route token_routes[] = {
    {"POST", "/v1/tokens", post_token, "Issue a token. Only this reply shows it.",
     .fields = SHAPE(token_fields, NewToken), .body = BODY_JSON, .status = 201, .for_admins = true},
    {"GET", "/v1/tokens", list_tokens, "List the tokens' names, roles and expiries.",
     SHAPE(page_fields, Page), .for_admins = true},
    {"DELETE", "/v1/tokens/{name}", delete_token,
     "Revoke a token. Its datasets, models and jobs stay.", .status = 204, .for_admins = true},
    {"GET", "/v1/whoami", get_caller, "The caller's name, role, usage and quota."},
    {0},
};
