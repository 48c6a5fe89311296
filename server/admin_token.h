/* The token `admin`, which the daemon keeps in a file beside the database. */
#pragma once

#include "db/db.h"

/* Unless the file holds the valid token, replaces both; so whoever can delete the file can get a
 * new one. `issued` is the new token, or NULL. */
bool ensure_admin_token(Db *db, const char *path, Arena *arena, const char **issued, Error *err)
    MUST_CHECK;
