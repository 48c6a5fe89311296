/* The tables and their migrations. */
#pragma once

#include "db/sql.h"

/* Only reads. Fails unless the file is empty, or latflow's and no newer than this program. */
bool schema_check(Transaction *tx, Error *err) MUST_CHECK;

/* Brings the file to the current version, and clears away what a crash left. */
bool schema_migrate(Transaction *tx, Error *err) MUST_CHECK;
