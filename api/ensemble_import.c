#include "api/ensemble_import.h"

#include "api/ensemble_key.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"

enum { END_ROWS = 4 };

typedef struct {
    StreamRow row;
    bool changed; /* the row is not the stored one */
    bool is_home; /* to a file of this upload */
    StatedCut cut;

    Table head, tail; /* its first and last rows, once they have been read */
    Arena memory;     /* of `history` */
    History history;  /* has no rows unless the stream is loaded */
    bool unstaged;    /* `history` is ahead of `row` */
} Stream;

struct EnsembleImport {
    const Stager *stager;
    Db *db;
    Notes *notes;
    Arena *arena;
    Buffer *streams; /* of Stream */
    Buffer *pieces;  /* of Piece * */
};

static size_t stream_count(const EnsembleImport *ensemble) {
    return ensemble->streams->size / sizeof(Stream);
}

static Stream *stream_at(const EnsembleImport *ensemble, size_t position) {
    return (Stream *)ensemble->streams->data + position;
}

static void release_streams(void *ensemble) {
    for (size_t s = 0; s < stream_count(ensemble); s++)
        arena_release(&stream_at(ensemble, s)->memory);
}

bool ensemble_import_open(const Stager *stager, Notes *notes, EnsembleImport **ensemble,
                          Error *err) {
    Arena *arena = stager->arena;
    *ensemble = NEW(arena, EnsembleImport, 1);
    **ensemble = (EnsembleImport){stager, stager->staging->db, notes, arena,
                                  CHECKED(buffer_new(arena, err))};
    (*ensemble)->pieces = CHECKED(buffer_new(arena, err));
    return arena_defer(arena, release_streams, *ensemble, err);
}

static bool add_stream(EnsembleImport *ensemble, const Stream *stream, Error *err) {
    if (stream_count(ensemble) == MOST_ENSEMBLE_STREAMS)
        return FAIL(ERROR_TOO_LARGE, "an ensemble holds at most %d streams", MOST_ENSEMBLE_STREAMS);
    buffer_append(ensemble->streams, stream, sizeof *stream);
    return buffer_check(ensemble->streams, err);
}

bool ensemble_import_stored(EnsembleImport *ensemble, const StreamRow *stream, Error *err) {
    return add_stream(ensemble, &(Stream){*stream, .cut = {NAN, NAN}}, err);
}

bool ensemble_import_piece(EnsembleImport *ensemble, Piece *piece, Error *err) {
    buffer_append(ensemble->pieces, &piece, sizeof piece);
    return buffer_check(ensemble->pieces, err);
}

static bool is_loaded(const Stream *stream) {
    return stream->history.table.rows;
}

static bool load(const EnsembleImport *ensemble, Stream *stream, Error *err) {
    return is_loaded(stream) ||
           stream_load(ensemble->db, &stream->row, &stream->memory, &stream->history.table, err);
}

/* Stages the loaded streams that have changed, and frees the memory of all. */
static bool unload_all(const EnsembleImport *ensemble, Error *err) {
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        if (stream->unstaged) {
            TRY(stage_table(ensemble->stager, &stream->history.table, &stream->row, err));
            stream->unstaged = false;
            stream->changed = true;
            stream->head.rows = 0;
        }
        if (is_loaded(stream)) {
            arena_release(&stream->memory);
            stream->history = (History){0};
        }
    }
    return true;
}

static bool read_ends(const EnsembleImport *ensemble, Stream *stream, Error *err) {
    SCRATCH(scratch);
    Transaction *tx = BEGIN(ensemble->db, DB_READ, scratch);
    const size_t length = (size_t)stream->row.length, rows = min_size(length, END_ROWS);
    return stream_slice(tx, &stream->row, 0, rows, ensemble->arena, &stream->head, err) &&
           stream_slice(tx, &stream->row, length - rows, rows, ensemble->arena, &stream->tail, err);
}

/* How a table stands to a stream that it does not name. */
typedef enum {
    APART,    /* it could be a continuation, or another chain */
    CLASHING, /* it is no continuation, and only the user can say that it is another chain */
    UNDECIDED,
    /* From here on, they have rows in common. */
    SAME,
    OUTGROWN, /* the stream is an earlier state of it */
    ENCLOSED, /* it counts its rows, and has the stream's further on */
} Kinship;

static bool could_be_copy(const Overlap *overlap) {
    return !overlap->differing || overlap->only_last;
}

static Kinship unless_same(const Overlap *overlap, bool contradicts) {
    return overlap->lacks_columns || overlap->adds_columns || (overlap->numbered && contradicts)
               ? CLASHING
               : APART;
}

/* Most chains are told apart by their ends, so that adding many does not read each many times. */
static Kinship judge_by_ends(const Stream *stream, const Table *table) {
    const Overlap head = history_overlap(&stream->head, table, 0, NULL);
    if (head.numbered && !could_be_copy(&head))
        return CLASHING;
    const Overlap tail = history_overlap(
        &stream->tail, table, (ptrdiff_t)stream->tail.rows - (ptrdiff_t)table->rows, NULL);
    if (!head.numbered)
        return could_be_copy(&head) || could_be_copy(&tail) ? UNDECIDED : unless_same(&head, true);
    if ((head.starts_before && !head.ranges_meet) || (tail.starts_after && !tail.ranges_meet))
        return unless_same(&head, false);
    return could_be_copy(&tail) ? UNDECIDED : CLASHING;
}

static bool judge(const EnsembleImport *ensemble, Stream *stream, const Table *table,
                  Kinship *kinship, Error *err) {
    TRY(stream->unstaged || stream->head.rows || read_ends(ensemble, stream, err));
    *kinship = stream->unstaged ? UNDECIDED : judge_by_ends(stream, table);
    if (*kinship != UNDECIDED)
        return true;
    TRY(load(ensemble, stream, err));
    const Overlap overlap = join_compare(&stream->history.table, table);
    *kinship = join_is_same_chain(&stream->history.table, table, &overlap)
                   ? SAME
                   : unless_same(&overlap, overlap.differing || overlap.interleaved);
    return true;
}

static Stream *find_label(const EnsembleImport *ensemble, const char *label) {
    for (size_t s = 0; label && s < stream_count(ensemble); s++)
        if (strcmp(stream_at(ensemble, s)->row.label, label) == 0)
            return stream_at(ensemble, s);
    return NULL;
}

/* Whether the chain's files hold all of the stream, so that the stream is an earlier state of the
 * chain. The last row need not be held if a restart before it has superseded it. */
static bool has_outgrown(const EnsembleImport *ensemble, const Chain *chain, const Table *stored,
                         const Overlap *overlap, bool *outgrown, Error *err) {
    size_t from;
    bool holds_last;
    *outgrown = false;
    if (!overlap->numbered || overlap->lacks_columns || overlap->equal == stored->rows ||
        !chain_has_past(chain))
        return true;
    TRY(chain_holds(ensemble->db, chain, stored, &from, &holds_last, err));
    *outgrown = !from && (holds_last || overlap->branch + 1 < stored->rows);
    return true;
}

static bool is_outgrown(const EnsembleImport *ensemble, const Chain *chain, Stream *stream,
                        bool *outgrown, Error *err) {
    const Table *table = &chain->history.table;
    *outgrown = false;
    if (!chain_has_past(chain) || (!stream->unstaged && stream_count(ensemble) > 1 &&
                                   !history_overlap(&stream->head, table, 0, NULL).equal))
        return true;
    TRY(load(ensemble, stream, err));
    const Overlap overlap = join_compare(&stream->history.table, table);
    return has_outgrown(ensemble, chain, &stream->history.table, &overlap, outgrown, err);
}

/* Rows that are only counted may repeat a stream's under other numbers. */
static bool judge_chain(const EnsembleImport *ensemble, const Chain *chain, Stream *stream,
                        Kinship *kinship, Error *err) {
    const Table *table = &chain->history.table, *stored = &stream->history.table;
    bool outgrown, continues = false, encloses = false;
    TRY(judge(ensemble, stream, table, kinship, err));
    if (*kinship == SAME)
        return true;
    TRY(is_outgrown(ensemble, chain, stream, &outgrown, err));
    if (chain->pieces[0]->counted)
        TRY(load(ensemble, stream, err) && join_begins_within(stored, table, &continues, err) &&
            join_begins_within(table, stored, &encloses, err));
    *kinship = outgrown ? OUTGROWN : continues ? SAME : encloses ? ENCLOSED : *kinship;
    return true;
}

/* The chain repeats rows of `other`. That does no harm only if its home has all its rows already.
 */
static bool check_stored_once(const EnsembleImport *ensemble, const Chain *chain, Stream *home,
                              const Stream *other, Error *err) {
    const Table *table = &chain->history.table;
    TRY(!home || load(ensemble, home, err));
    return (home && join_compare(&home->history.table, table).equal == table->rows) ||
           FAIL(ERROR_CONFLICT,
                "this chain would be stream %s, but also holds rows of stream %s, which would then "
                "be stored twice; if that is a part of this chain, delete stream %s and import "
                "again",
                home                       ? home->row.label
                : chain->pieces[0]->stream ? chain->pieces[0]->stream
                                           : "new",
                other->row.label, other->row.label);
}

/* The stream that the chain belongs to; NULL for a new one. */
static bool find_home(const EnsembleImport *ensemble, const Chain *chain, Stream **home,
                      Error *err) {
    SCRATCH(scratch);
    const Table *table = &chain->history.table;
    const char *label = chain->pieces[0]->stream;
    const Stream *clashing = NULL, *named = *home = find_label(ensemble, label);
    Kinship *kinship = NEW(scratch, Kinship, stream_count(ensemble) + 1);
    bool has_same = false;
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        TRY(judge_chain(ensemble, chain, stream, &kinship[s], err));
        if (kinship[s] == SAME ? !has_same || stream == named : kinship[s] == OUTGROWN && !*home)
            *home = stream;
        has_same |= kinship[s] == SAME;
        clashing = kinship[s] == CLASHING ? stream : clashing;
    }
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        const Stream *stream = stream_at(ensemble, s);
        if (kinship[s] == ENCLOSED || (kinship[s] >= SAME && stream != *home))
            TRY(check_stored_once(ensemble, chain, *home, stream, err));
    }
    if (label || *home)
        return true;
    /* A program's condensate file belongs beside the only stream. */
    if (stream_count(ensemble) == 1 && chain->pieces[0]->reader->is_output &&
        history_are_side_by_side(&stream_at(ensemble, 0)->head, table))
        clashing = NULL;
    if (clashing)
        return FAIL(
            ERROR_CONFLICT,
            "this ensemble already has stream %s, with overlapping trajectory numbers or other "
            "columns; give a new `stream` for another chain, or stream=%s to continue that one",
            clashing->row.label, clashing->row.label);
    if (stream_count(ensemble) == 1 && table_trajectories(table))
        *home = stream_at(ensemble, 0);
    return true;
}

static long next_number(const EnsembleImport *ensemble) {
    long next = 0;
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        const long number = strtol(stream_at(ensemble, s)->row.label, NULL, 10);
        next = number >= next && number < INT32_MAX ? number + 1 : next;
    }
    return next;
}

static bool start_stream(EnsembleImport *ensemble, const Chain *chain, Error *err) {
    const Piece *first = chain->pieces[0];
    Stream stream = {first->staged, .changed = true, .is_home = true, .cut = chain->cut};
    stream.row.label =
        first->stream ? first->stream : PRINT(ensemble->arena, "%ld", next_number(ensemble));
    if (chain->count > 1 || first->borrowed)
        TRY(stage_table(ensemble->stager, &chain->history.table, &stream.row, err));
    return chain_account(chain, stream.row.label, NULL, NULL, ensemble->notes, err) &&
           add_stream(ensemble, &stream, err);
}

static bool check_newer(const EnsembleImport *ensemble, const Stream *stream, const Chain *chain,
                        const Overlap *overlap, Error *err) {
    const Table *stored = &stream->history.table;
    size_t from;
    bool holds_last;
    if (!join_is_doubtful(overlap))
        return true;
    TRY(chain_holds(ensemble->db, chain, stored, &from, &holds_last, err));
    return (from <= overlap->branch && (holds_last || overlap->branch + 1 < stored->rows)) ||
           FAIL(ERROR_CONFLICT,
                "stream %s holds other values for the same rows, and further rows that this "
                "would drop; if this is a restart, upload it with the files that it supersedes, "
                "or once it has passed the stream's end",
                stream->row.label);
}

/* The chain has other columns of the stream's rows. */
static bool widen_stream(const EnsembleImport *ensemble, Stream *stream, const Chain *chain,
                         Error *err) {
    const Table stored = stream->history.table, *added = &chain->history.table;
    Table paired;
    Piece *piece = chain->pieces[0];
    TRY(history_pair(&stored, added, &stream->memory, &paired, err));
    if (2 * paired.rows <= min_size(stored.rows, added->rows))
        return FAIL(ERROR_CONFLICT,
                    "stream %s has other columns, and only %zu trajectory numbers in common",
                    stream->row.label, paired.rows);
    for (size_t p = 0; p < chain->count; p++) {
        chain->pieces[p]->home = stream->row.label;
        chain->pieces[p]->outcome = "extended";
    }
    piece->replaced = stored.rows - paired.rows;
    piece->dropped[DROPPED_UNPAIRED] += added->rows - paired.rows;
    piece_warn(piece, ensemble->notes,
               "stream %s gains these columns, and keeps the %zu of its %zu rows that have them",
               stream->row.label, paired.rows, stored.rows);
    stream->history = (History){paired};
    stream->unstaged = true;
    return true;
}

static bool extend_stream(const EnsembleImport *ensemble, Stream *stream, Chain *chain,
                          Error *err) {
    TRY(load(ensemble, stream, err));
    const Piece *piece = chain->pieces[0];
    const char *label = stream->row.label;
    Table *stored = &stream->history.table, *added = &chain->history.table;
    stream->is_home = true;
    if (history_are_side_by_side(stored, added))
        return widen_stream(ensemble, stream, chain, err);
    if (piece->stream)
        piece_count_on(piece, stored, added, ensemble->notes);
    Overlap overlap = join_compare(stored, added);
    size_t first_new = 0;
    bool outgrown;
    TRY(has_outgrown(ensemble, chain, stored, &overlap, &outgrown, err));
    overlap.lost = outgrown ? stored->rows - overlap.equal : overlap.lost;
    TRY(outgrown || (piece_check_guess(piece, &overlap, err) &&
                     join_check(stored, added, &overlap, label, err) &&
                     check_newer(ensemble, stream, chain, &overlap, err)));
    TRY(chain_account(chain, label, stored, &overlap, ensemble->notes, err));
    TRY(outgrown ? history_copy(added, &stream->memory, &stream->history, err)
                 : join_apply(&stream->history, added, &overlap, &stream->memory, &first_new, err));
    join_cuts(&stream->cut, chain->cut, &overlap);
    stream->unstaged |= first_new != SIZE_MAX;
    return true;
}

/* A stream with just the rows of a lone piece; the one that it names comes first. */
static Stream *find_copy(const EnsembleImport *ensemble, const Piece *piece) {
    Stream *copy = NULL;
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        if (!stream->unstaged && strcmp(stream->row.digest, piece->staged.digest) == 0 &&
            (!copy || (piece->stream && strcmp(stream->row.label, piece->stream) == 0)))
            copy = stream;
    }
    return copy;
}

/* A lone piece is not read back if it is a copy, or the ensemble's first. */
static bool place(EnsembleImport *ensemble, Chain *chain, Error *err) {
    SCRATCH(scratch);
    const Piece *piece = chain->pieces[0];
    Stream *home = chain->count == 1 ? find_copy(ensemble, piece) : NULL;
    if (home) {
        chain_account_copy(chain, home->row.label, ensemble->notes);
        join_cuts(&home->cut, chain->cut, &(Overlap){0});
        home->is_home = true;
        return true;
    }
    if (chain->count == 1 && !stream_count(ensemble) && !piece->borrowed)
        return start_stream(ensemble, chain, err);
    TRY(chain_gather(ensemble->db, chain, scratch, ensemble->notes, err));
    TRY((find_home(ensemble, chain, &home, err) &&
         (home ? extend_stream(ensemble, home, chain, err) : start_stream(ensemble, chain, err))) ||
        piece_fail(chain->pieces[chain->count - 1], err));
    /* Numbered files without a stream come one by one, and the next may continue the same. */
    return (!piece->stream && table_trajectories(&chain->history.table)) ||
           unload_all(ensemble, err);
}

static void settle_cut(const EnsembleImport *ensemble, Stream *stream) {
    StreamRow *row = &stream->row;
    const int64_t discard = (int64_t)join_settle_cut(stream->cut, (size_t)row->discard);
    stream->changed |= discard != row->discard;
    row->discard = discard;
    if (stream->cut.later > (double)discard)
        notes_add(
            ensemble->notes,
            "stream %s of %s keeps discard=%lld: the %.0f came with a file that does not hold "
            "its first row",
            row->label, row->parameters, (long long)discard, stream->cut.later);
    if (!stream_rows(row))
        notes_add(ensemble->notes, "discard leaves no rows of stream %s of %s", row->label,
                  row->parameters);
}

/* A new label must not differ from a stored one in what looks like a parameter. */
static bool check_labels(const EnsembleImport *ensemble, Piece **pieces, size_t count, Error *err) {
    for (size_t p = 0; p < count; p += chain_begin(pieces + p, count - p).count) {
        const char *label = pieces[p]->stream;
        const size_t stored = label && !find_label(ensemble, label) ? stream_count(ensemble) : 0;
        for (size_t s = 0; s < stored; s++)
            TRY(piece_check_alike(pieces[p], label, stream_at(ensemble, s)->row.label, err) ||
                piece_fail(pieces[p], err));
    }
    return true;
}

bool ensemble_import_join(EnsembleImport *ensemble, Error *err) {
    Piece **pieces = (Piece **)ensemble->pieces->data;
    const size_t count = ensemble->pieces->size / sizeof *pieces;
    pieces_sort(pieces, count);
    TRY(pieces_check_paths(pieces, count, err) && check_labels(ensemble, pieces, count, err));
    for (size_t p = 0; p < count;) {
        Chain chain = chain_begin(pieces + p, count - p);
        p += chain.count;
        TRY(place(ensemble, &chain, err));
    }
    TRY(unload_all(ensemble, err));
    for (size_t s = 0; s < stream_count(ensemble); s++)
        if (stream_at(ensemble, s)->is_home)
            settle_cut(ensemble, stream_at(ensemble, s));
    return true;
}

bool ensemble_import_put(EnsembleImport *ensemble, Transaction *tx, int64_t dataset, Error *err) {
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        TRY(!stream->changed || stream_put(tx, dataset, &stream->row, err));
    }
    return true;
}

bool ensemble_import_is_touched(const EnsembleImport *ensemble) {
    return ensemble->pieces->size;
}

bool ensemble_import_view(const EnsembleImport *ensemble, Arena *arena, EnsembleView *view,
                          Error *err) {
    *view = (EnsembleView){ensemble_import_id(ensemble),
                           PARSE(arena, stream_at(ensemble, 0)->row.parameters), 0,
                           stream_count(ensemble), NEW(arena, StreamRow, stream_count(ensemble))};
    for (size_t s = 0; s < view->streams; s++) {
        view->stream[s] = stream_at(ensemble, s)->row;
        view->rows += stream_rows(&view->stream[s]);
    }
    return true;
}

int64_t ensemble_import_id(const EnsembleImport *ensemble) {
    return stream_at(ensemble, 0)->row.ensemble;
}
