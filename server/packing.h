/* A folder or a file as the body of an upload: a tar that is made while it is sent. Files that the
 * server would skip, such as gauge configurations, go without their content. */
#pragma once

#include "core/table/source.h"

typedef struct Packing Packing;

/* An archive is sent as it is. `pattern` is the upload's, or NULL; `has_columns` tells that it
 * names them. */
bool packing_open(const char *path, const char *pattern, bool has_columns, Arena *arena,
                  Packing **packing, size_t *size, Error *err) MUST_CHECK;

SourceRead packing_read;
