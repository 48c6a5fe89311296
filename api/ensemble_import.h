/* One ensemble's share of an upload: finds the stream that each chain belongs to, and stages each
 * changed stream once. Call the functions in the order given here. */
#pragma once

#include "api/pieces.h"

typedef struct EnsembleImport EnsembleImport;

/* All that these functions are given, but tables, must last as long as the arena. */
bool ensemble_import_open(Staging *staging, Notes *notes, Arena *arena, EnsembleImport **ensemble,
                          Error *err) MUST_CHECK;
bool ensemble_import_stored(EnsembleImport *ensemble, const StreamRow *stream, Error *err)
    MUST_CHECK;

/* Stages the piece's table. */
bool ensemble_import_piece(EnsembleImport *ensemble, Piece *piece, const Table *table, Error *err)
    MUST_CHECK;

/* Fills in what became of each piece. */
bool ensemble_import_join(EnsembleImport *ensemble, Error *err) MUST_CHECK;

/* Makes the changed streams part of the dataset. */
bool ensemble_import_put(EnsembleImport *ensemble, Transaction *tx, int64_t dataset, Error *err)
    MUST_CHECK;
int64_t ensemble_import_id(const EnsembleImport *ensemble);
