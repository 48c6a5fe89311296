/* An upload's files as pieces of chains, and the merging of those that name one stream. */
#pragma once

#include "api/stream_join.h"
#include "core/base/notes.h"
#include "db/datasets.h"

/* One file. */
typedef struct {
    const char *name;   /* NULL for a lone file */
    const char *stream; /* NULL if not stated */
    double discard;     /* NaN if not stated */
    double first, last; /* trajectory numbers; infinite without them */
    StreamRow staged;

    /* What became of it. */
    const char *home, *outcome;
    size_t from, to; /* the rows of its chain that it gave */
    size_t added, replaced, dropped;
} Piece;

/* Both put the file's name first. `piece_fail` is always false. */
void piece_warn(const Piece *piece, Notes *notes, const char *format, ...) PRINTF_LIKE(3);
bool piece_fail(const Piece *piece, Error *err);

/* Sorts into an order that does not depend on the upload's: by stream, those without one last, and
 * then by trajectory numbers and name. */
void pieces_sort(Piece **pieces, size_t count);

/* Pieces that are one chain by the user's word. */
typedef struct {
    Piece **pieces;
    size_t count;
    History history;
    StatedCut cut;
} Chain;

/* Merges the leading ones of `count` sorted pieces that name one stream, or else takes the first
 * alone. Of two branches, the one that begins later wins. */
bool chain_gather(Db *db, Piece **pieces, size_t count, Arena *arena, Notes *notes, Chain *chain,
                  Error *err) MUST_CHECK;

/* Whether the chain's own files hold the stored rows from `branch` on, which shows that the chain
 * has left them behind. The last row is passed over if others are held: it may be cut short. */
bool chain_has_left(Db *db, const Chain *chain, const Table *stored, size_t branch, bool *left,
                    Error *err) MUST_CHECK;

/* Fills in what each piece does to a stream, before the chain joins it. For a new stream, `stored`
 * and `overlap` are NULL. */
bool chain_account(const Chain *chain, const char *label, const Table *stored,
                   const Overlap *overlap, Notes *notes, Error *err) MUST_CHECK;
