/* Copies of the database. Each is checked, and appears whole or not at all; none replaces a file.
 */
#pragma once

#include "db/db.h"

/* One snapshot of a database that a daemon may be serving meanwhile. */
bool db_backup(const char *database, const char *backup, Error *err) MUST_CHECK;

/* Makes `database`, which no daemon may hold, from a backup. */
bool db_restore(const char *backup, const char *database, Error *err) MUST_CHECK;
