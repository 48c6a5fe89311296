/* Access tokens. Only their digests are stored. A token's name is its user's: a new token under a
 * revoked name takes over that name's datasets, models and jobs. */
#pragma once

#include "db/db.h"

/* Each may do all that the one before may. */
typedef enum { ROLE_VIEWER, ROLE_MEMBER, ROLE_ADMIN } Role;
extern const char *const role_names[]; /* ended by NULL */

typedef struct {
    int64_t id;
    const char *name;
    int64_t role;
    const char *created, *expires; /* NULL for never */
    int64_t expired;
} TokenRow;

/* Fails with ERROR_UNAUTHORISED unless the token is known and has not expired. */
bool token_identify(Transaction *tx, const char *token, Arena *arena, TokenRow **row, Error *err)
    MUST_CHECK;

/* Makes a token under a name that is not in use. `days` is NaN for one that never expires. */
bool token_issue(Transaction *tx, const char *name, Role role, double days, Arena *arena,
                 const char **token, TokenRow **row, Error *err) MUST_CHECK;

bool token_revoke(Transaction *tx, const char *name, bool *existed, Error *err) MUST_CHECK;
bool token_list(Transaction *tx, int64_t after, size_t limit, Arena *arena, TokenRow **rows,
                size_t *count, Error *err) MUST_CHECK;
