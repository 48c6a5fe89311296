#include "api/pieces.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"

void piece_warn(const Piece *piece, Notes *notes, const char *format, ...) {
    char text[MAX_NOTE_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notes_add(notes, "%s%s%s", piece->name ? piece->name : "", piece->name ? ": " : "", text);
}

bool piece_fail(const Piece *piece, Error *err) {
    return piece->name && FAIL_IN("%s", piece->name);
}

static int compare_names(const char *a, const char *b) {
    return a && b ? strverscmp(a, b) : !a - !b;
}

static int compare_pieces(const void *left, const void *right) {
    const Piece *a = *(Piece *const *)left, *b = *(Piece *const *)right;
    const int by_stream = compare_names(a->stream, b->stream);
    if (by_stream)
        return by_stream;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->last != b->last)
        return a->last < b->last ? -1 : 1;
    return compare_names(a->name, b->name);
}

void pieces_sort(Piece **pieces, size_t count) {
    if (count)
        qsort(pieces, count, sizeof *pieces, compare_pieces);
}

static void warn_of_copy(const Piece *piece, const char *label, const Overlap *overlap,
                         Notes *notes) {
    if (overlap->added_is_cut)
        piece_warn(piece, notes, "the last row is cut short, so stream %s keeps its own", label);
    if (overlap->adds_columns)
        piece_warn(piece, notes, "stream %s gains the columns that it lacked", label);
}

static bool add_piece(Db *db, Chain *chain, Piece *piece, Arena *arena, Notes *notes, Error *err) {
    SCRATCH(scratch);
    Table table;
    TRY(stream_load(db, &piece->staged, scratch, &table, err));
    const Overlap overlap = join_compare(&chain->history.table, &table);
    TRY(join_check(&chain->history.table, &table, &overlap, piece->stream, err) &&
        join_apply(&chain->history, &table, &overlap, arena, &piece->from, err));
    join_cuts(&chain->cut, (StatedCut){piece->discard, NAN}, &overlap);
    warn_of_copy(piece, piece->stream, &overlap, notes);
    piece->dropped += overlap.lost;
    if (overlap.lost)
        piece_warn(piece, notes,
                   "this restarts stream %s; %zu rows of earlier files from before the restart "
                   "were dropped",
                   piece->stream, overlap.lost);
    return true;
}

bool chain_gather(Db *db, Piece **pieces, size_t count, Arena *arena, Notes *notes, Chain *chain,
                  Error *err) {
    const Piece *first = pieces[0];
    *chain = (Chain){pieces, 1, .cut = {first->discard, NAN}};
    TRY(stream_load(db, &first->staged, arena, &chain->history.table, err));
    for (; first->stream && chain->count < count; chain->count++) {
        Piece *piece = pieces[chain->count];
        if (compare_names(piece->stream, first->stream) != 0)
            break;
        TRY(add_piece(db, chain, piece, arena, notes, err) || piece_fail(piece, err));
    }
    for (size_t p = chain->count, end = chain->history.table.rows; p-- > 0;) {
        pieces[p]->to = end;
        end = pieces[p]->from = min_size(pieces[p]->from, end);
    }
    return true;
}

bool chain_has_left(Db *db, const Chain *chain, const Table *stored, size_t branch, bool *left,
                    Error *err) {
    SCRATCH(scratch);
    bool *held = NEW(scratch, bool, stored->rows);
    for (size_t p = 0; p < chain->count; p++) {
        SCRATCH(file);
        Table table;
        TRY(stream_load(db, &chain->pieces[p]->staged, file, &table, err));
        history_overlap(stored, &table, 0, held);
    }
    *left = held[branch];
    for (size_t row = branch; row + 1 < stored->rows; row++)
        *left &= held[row];
    return true;
}

/* Sets the rows that the piece adds, and tells whether it has other values for some. */
static bool compare_piece(const Chain *chain, Piece *piece, const Table *stored, ptrdiff_t shift,
                          bool *differs, Error *err) {
    SCRATCH(scratch);
    Table given;
    TRY(history_slice(&chain->history.table, piece->from, piece->to, scratch, &given, err));
    const Overlap own = history_overlap(stored, &given, shift + (ptrdiff_t)piece->from, NULL);
    piece->added -= own.equal + own.differing;
    *differs = own.differing;
    return true;
}

bool chain_account(const Chain *chain, const char *label, const Table *stored,
                   const Overlap *overlap, Notes *notes, Error *err) {
    Piece *branching = NULL, *last = chain->pieces[chain->count - 1];
    for (size_t p = 0; p < chain->count; p++) {
        Piece *piece = chain->pieces[p];
        const bool gives = piece->to > piece->from, is_first = gives && !piece->from;
        bool differs = false;
        piece->home = label;
        piece->added = piece->to - piece->from;
        TRY(!stored || !gives ||
            compare_piece(chain, piece, stored, overlap->shift, &differs, err));
        if (is_first && !stored)
            piece->outcome = "added";
        else if (piece->added || differs || (is_first && overlap->adds_columns))
            piece->outcome = "extended";
        else
            piece->outcome = "duplicate";
        if (differs && !branching)
            branching = piece;
    }
    if (!stored)
        return true;
    warn_of_copy(last, label, overlap, notes);
    if (overlap->lost) {
        branching = branching ? branching : last;
        branching->replaced = overlap->lost;
        piece_warn(branching, notes, "%zu stored rows of stream %s were replaced by other values",
                   overlap->lost, label);
    }
    if (last->stream && strcmp(last->stream, label) != 0)
        piece_warn(last, notes,
                   "this is the same chain as stream %s, so it is not stored again as stream %s",
                   label, last->stream);
    return true;
}
