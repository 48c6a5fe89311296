/* Access tokens. Only their digests are stored. */
#pragma once

#include "db/db.h"

bool token_is_valid(Transaction *tx, const char *token, bool *valid, Error *err) MUST_CHECK;

/* Makes a new token, which replaces any other of that name. */
bool token_issue(Transaction *tx, const char *name, Arena *arena, const char **token, Error *err)
    MUST_CHECK;
