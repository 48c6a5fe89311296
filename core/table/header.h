/* What stands above the rows of a text table: titles, comments and the header. */
#pragma once

#include "core/base/notes.h"
#include "core/base/params.h"
#include "core/table/records.h"

typedef struct {
    Names names; /* empty if there is no header */
    size_t line;
} Header;

/* Finds the header, and moves `records` to the first row, even if that is damaged. Without `given`
 * names there must be one clear header; if there is none, the error is ERROR_UNSUPPORTED. */
bool header_find(Records *records, Names given, Arena *arena, Header *header, Notes *notes,
                 Error *err) MUST_CHECK;

bool header_is_repeated(Names names, const Records *records);

/* Whether the record is a header too, but of other columns or of these in another order. */
bool header_is_contradicted(Names names, const Records *records);
