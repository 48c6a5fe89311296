/* A chain's rows in the order of their trajectory numbers: restarts within a file, and the joining
 * of two files. A table without trajectory numbers counts its rows from the start. */
#pragma once

#include "core/table/table.h"

/* Where the numbers jump back, the later branch wins. Fails if that would lose most of the rows,
 * as it would with two chains in one file. */
bool history_follow_restarts(Table *table, size_t *dropped, Error *err) MUST_CHECK;

typedef struct {
    bool interleaved;         /* the ranges of the numbers overlap */
    bool reaches_end;         /* the added table goes at least as far as the stored one */
    size_t shared, differing; /* rows with a number in both, and those among them that differ */
} Overlap;

/* Both of these take tables with the same columns in the same order. */
Overlap history_overlap(const Table *stored, const Table *added);

/* Every trajectory of either table; where both have one, the added row wins. */
bool history_merge(const Table *stored, const Table *added, Arena *arena, Table *merged, Error *err)
    MUST_CHECK;
