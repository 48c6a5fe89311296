#include "db/tokens.h"

#include <sodium.h>
#include <string.h>

#include "db/digest.h"
#include "db/sql.h"

#define TOKEN_COLUMNS "id, name, role, created, expires, expires NOT NULL AND expires <= " NOW
#define TOKEN_LAYOUT "ititti"

const char *const role_names[] = {"viewer", "member", "admin", NULL};

static Digest digest_of_token(const char *token) {
    return digest_of(&(Bytes){token, strlen(token)}, 1);
}

bool token_identify(Transaction *tx, const char *token, Arena *arena, TokenRow **row, Error *err) {
    const Digest digest = digest_of_token(token);
    size_t count;
    *row = CHECKED(sql_rows(tx, "SELECT " TOKEN_COLUMNS " FROM tokens WHERE digest = ?",
                            ARGUMENTS(sql_text(digest.hex)), TOKEN_LAYOUT, arena, &count, err));
    if (!count)
        return FAIL(ERROR_UNAUTHORISED, "the token is not valid");
    return !(*row)->expired || FAIL(ERROR_UNAUTHORISED, "the token expired at %s", (*row)->expires);
}

bool token_issue(Transaction *tx, const char *name, Role role, double days, Arena *arena,
                 const char **token, TokenRow **row, Error *err) {
    unsigned char secret[24];
    randombytes_buf(secret, sizeof secret);
    *token = sodium_bin2hex(NEW(arena, char, 2 * sizeof secret + 1), 2 * sizeof secret + 1, secret,
                            sizeof secret);
    const Digest digest = digest_of_token(*token);
    size_t count;
    /* NaN binds as NULL. */
    *row = CHECKED(sql_rows(
        tx,
        "INSERT OR IGNORE INTO tokens (name, role, digest, created, expires) VALUES (?, ?, "
        "?, " NOW ", strftime(" TIME_FORMAT ", julianday('now') + ?)) "
        "RETURNING " TOKEN_COLUMNS,
        ARGUMENTS(sql_text(name), sql_integer(role), sql_text(digest.hex), sql_real(days)),
        TOKEN_LAYOUT, arena, &count, err));
    return count || FAIL(ERROR_CONFLICT, "there is a token '%s' already; revoke it first", name);
}

bool token_revoke(Transaction *tx, const char *name, bool *existed, Error *err) {
    int64_t found;
    TRY(sql_run(tx, "DELETE FROM tokens WHERE name = ? RETURNING 1", ARGUMENTS(sql_text(name)),
                &found, err));
    *existed = found;
    return true;
}

bool token_list(Transaction *tx, int64_t after, size_t limit, Arena *arena, TokenRow **rows,
                size_t *count, Error *err) {
    *rows = sql_rows(tx, "SELECT " TOKEN_COLUMNS " FROM tokens WHERE id > ? ORDER BY id LIMIT ?",
                     ARGUMENTS(sql_integer(after), sql_integer(limit)), TOKEN_LAYOUT, arena, count,
                     err);
    return *rows;
}
