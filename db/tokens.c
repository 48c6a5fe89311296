#include "db/tokens.h"

#include <sodium.h>
#include <string.h>

#include "db/digest.h"
#include "db/sql.h"

static Digest digest_of_token(const char *token) {
    return digest_of(&(Bytes){token, strlen(token)}, 1);
}

bool token_is_valid(Transaction *tx, const char *token, bool *valid, Error *err) {
    const Digest digest = digest_of_token(token);
    int64_t found;
    TRY(sql_run(tx, "SELECT 1 FROM tokens WHERE digest = ?", ARGUMENTS(sql_text(digest.hex)),
                &found, err));
    *valid = found;
    return true;
}

bool token_issue(Transaction *tx, const char *name, Arena *arena, const char **token, Error *err) {
    unsigned char secret[24];
    randombytes_buf(secret, sizeof secret);
    *token = sodium_bin2hex(NEW(arena, char, 2 * sizeof secret + 1), 2 * sizeof secret + 1, secret,
                            sizeof secret);
    const Digest digest = digest_of_token(*token);
    return sql_run(tx, "INSERT OR REPLACE INTO tokens VALUES (?, ?, " NOW ")",
                   ARGUMENTS(sql_text(name), sql_text(digest.hex)), NULL, err);
}
