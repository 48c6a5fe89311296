#include "db/analyses.h"

#include "db/sql.h"

bool analysis_list(Transaction *tx, const char *kinds, const char *model, int64_t before,
                   size_t limit, Arena *arena, AnalysisRow **rows, size_t *count, Error *err) {
    *rows = sql_rows(tx,
                     "SELECT id, kind, state, spec FROM jobs"
                     " WHERE (?1 IS NULL OR kind IN (SELECT value FROM json_each(?1)))"
                     " AND state NOT IN ('failed', 'cancelled')"
                     " AND (?2 IS NULL OR json_extract(spec, '$.model') = ?2) AND id < ?3"
                     " ORDER BY id DESC LIMIT ?4",
                     ARGUMENTS(sql_text(kinds), sql_text(model),
                               sql_integer(before ? before : INT64_MAX), sql_integer(limit)),
                     "ittt", arena, count, err);
    return *rows;
}
