/* An upload's files as pieces of chains, and the merging of those that name one stream. */
#pragma once

#include "api/stream_join.h"
#include "core/table/reader.h"
#include "db/datasets.h"

/* One file. */
typedef struct {
    const char *name;         /* NULL for a lone file */
    const char *stream;       /* NULL if not stated */
    bool guessed;             /* the stream is only the file's folder */
    bool from_path, by_names; /* as in ImportFile */
    double discard;           /* NaN if not stated */
    const Reader *reader;
    const char *condensate; /* its normalisation, or NULL */
    bool counted;           /* its trajectory numbers only count its rows */
    double first, last;     /* trajectory numbers; infinite without real ones */
    StreamRow staged;
    bool borrowed;  /* `staged` has a stored stream's blob */
    StreamRow left; /* the rows that restarts within it superseded; may have no length */

    /* What became of it. */
    const char *home, *outcome;
    size_t side;     /* files that hold other columns of the same rows are on other sides than 0 */
    size_t from, to; /* the rows of its chain that it gave */
    size_t added, replaced, dropped[DROP_REASONS];
} Piece;

/* Both put the file's name first. `piece_fail` is always false. */
void piece_warn(const Piece *piece, Notes *notes, const char *format, ...) PRINTF_LIKE(3);
bool piece_fail(const Piece *piece, Error *err);

/* Refuses a table that contradicts a stream when only its folder says that it belongs there. */
bool piece_check_guess(const Piece *piece, const Overlap *overlap, Error *err) MUST_CHECK;

/* Gives counted rows their place in the stored ones. */
void piece_count_on(const Piece *piece, const Table *stored, Table *added, Notes *notes);

/* Sorts into an order that does not depend on the upload's: by stream, those without one last, and
 * then by trajectory numbers and name. Logs with one start whose names differ only in their numbers
 * go by name. */
void pieces_sort(Piece **pieces, size_t count);

/* Refuses sorted pieces of one ensemble whose paths may mean two ensembles, or give the files of
 * two folders one stream. */
bool pieces_check_paths(Piece *const *pieces, size_t count, Error *err) MUST_CHECK;

/* Refuses a piece whose path or label differs from another in what looks like a parameter. */
bool piece_check_alike(const Piece *piece, const char *own, const char *other, Error *err)
    MUST_CHECK;

/* Pieces that are one chain by the user's word. */
typedef struct {
    Piece **pieces;
    size_t count;
    History history; /* has no rows until the chain is gathered */
    StatedCut cut;
} Chain;

/* The leading ones of `count` sorted pieces that name one stream, or else the first alone. */
Chain chain_begin(Piece **pieces, size_t count);

/* Merges the pieces. Of two branches, the one that begins later wins. Files with columns of their
 * own are joined on the trajectory number. */
bool chain_gather(Db *db, Chain *chain, Arena *arena, Notes *notes, Error *err) MUST_CHECK;

/* Whether its files may hold rows that the gathered chain does not. */
bool chain_has_past(const Chain *chain);

/* Finds from which row on the chain's files hold all the stored rows, superseded ones included,
 * but for the last, which may be cut short. */
bool chain_holds(Db *db, const Chain *chain, const Table *stored, size_t *from, bool *holds_last,
                 Error *err) MUST_CHECK;

/* Fills in what each piece does to a stream, before the chain joins it. For a new stream, `stored`
 * and `overlap` are NULL, and a lone piece need not be gathered. */
bool chain_account(const Chain *chain, const char *label, const Table *stored,
                   const Overlap *overlap, Notes *notes, Error *err) MUST_CHECK;

/* The same for a chain whose rows are the stream's. */
void chain_account_copy(const Chain *chain, const char *label, Notes *notes);
