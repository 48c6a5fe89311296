#include "api/ensemble_import.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numeric.h"

enum { MOST_STREAMS = 4096, END_ROWS = 4 };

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
    Staging *staging;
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

bool ensemble_import_open(Staging *staging, Notes *notes, Arena *arena, EnsembleImport **ensemble,
                          Error *err) {
    *ensemble = NEW(arena, EnsembleImport, 1);
    **ensemble = (EnsembleImport){staging, notes, arena, CHECKED(buffer_new(arena, err))};
    (*ensemble)->pieces = CHECKED(buffer_new(arena, err));
    return arena_defer(arena, release_streams, *ensemble, err);
}

static bool add_stream(EnsembleImport *ensemble, const Stream *stream, Error *err) {
    if (stream_count(ensemble) == MOST_STREAMS)
        return FAIL(ERROR_TOO_LARGE, "an ensemble holds at most %d streams", MOST_STREAMS);
    buffer_append(ensemble->streams, stream, sizeof *stream);
    return buffer_check(ensemble->streams, err);
}

bool ensemble_import_stored(EnsembleImport *ensemble, const StreamRow *stream, Error *err) {
    return add_stream(ensemble, &(Stream){*stream, .cut = {NAN, NAN}}, err);
}

bool ensemble_import_piece(EnsembleImport *ensemble, Piece *piece, const Table *table, Error *err) {
    const double *numbers = table_trajectories(table);
    piece->first = numbers ? numbers[0] : INFINITY;
    piece->last = numbers ? numbers[table->rows - 1] : INFINITY;
    buffer_append(ensemble->pieces, &piece, sizeof piece);
    return buffer_check(ensemble->pieces, err) &&
           stream_stage(ensemble->staging, table, ensemble->arena, &piece->staged, err);
}

static bool is_loaded(const Stream *stream) {
    return stream->history.table.rows;
}

static bool load(const EnsembleImport *ensemble, Stream *stream, Error *err) {
    return is_loaded(stream) || stream_load(ensemble->staging->db, &stream->row, &stream->memory,
                                            &stream->history.table, err);
}

/* Stages the loaded streams that have changed, and frees the memory of all. */
static bool unload_all(const EnsembleImport *ensemble, Error *err) {
    for (size_t s = 0; s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        if (stream->unstaged) {
            TRY(stream_stage(ensemble->staging, &stream->history.table, ensemble->arena,
                             &stream->row, err));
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
    Transaction *tx = BEGIN(ensemble->staging->db, DB_READ, scratch);
    const size_t length = (size_t)stream->row.length, rows = min_size(length, END_ROWS);
    return stream_slice(tx, &stream->row, 0, rows, ensemble->arena, &stream->head, err) &&
           stream_slice(tx, &stream->row, length - rows, rows, ensemble->arena, &stream->tail, err);
}

/* How a table stands to a stream that it does not name. */
typedef enum {
    APART,    /* it could be a continuation, or another chain */
    CLASHING, /* it is no continuation, and only the user can say that it is another chain */
    SAME,
    UNDECIDED,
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

/* The stream that the table belongs to; NULL for a new one. */
static bool find_home(const EnsembleImport *ensemble, const char *label, const Table *table,
                      Stream **home, Error *err) {
    Stream *named = *home = find_label(ensemble, label);
    const Stream *clashing = NULL;
    Kinship kinship = APART;
    TRY(!named || judge(ensemble, named, table, &kinship, err));
    for (size_t s = 0; kinship != SAME && s < stream_count(ensemble); s++) {
        Stream *stream = stream_at(ensemble, s);
        TRY(stream == named || judge(ensemble, stream, table, &kinship, err));
        *home = kinship == SAME ? stream : *home;
        clashing = kinship == CLASHING ? stream : clashing;
    }
    if (label || kinship == SAME)
        return true;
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
    if (chain->count > 1)
        TRY(stream_stage(ensemble->staging, &chain->history.table, ensemble->arena, &stream.row,
                         err));
    return chain_account(chain, stream.row.label, NULL, NULL, ensemble->notes, err) &&
           add_stream(ensemble, &stream, err);
}

static bool extend_stream(const EnsembleImport *ensemble, Stream *stream, Chain *chain,
                          Error *err) {
    TRY(load(ensemble, stream, err));
    const Table *stored = &stream->history.table;
    const Overlap overlap = join_compare(stored, &chain->history.table);
    TRY(join_check(stored, &chain->history.table, &overlap, stream->row.label, err));
    bool is_newer = !join_is_doubtful(&overlap);
    TRY(is_newer ||
        chain_has_left(ensemble->staging->db, chain, stored, overlap.branch, &is_newer, err));
    if (!is_newer)
        return FAIL(
            ERROR_CONFLICT,
            "stream %s holds other values for the same rows, and further rows that this "
            "would drop; if this is a restart, upload it with the files that it supersedes, "
            "or once it has passed the stream's end",
            stream->row.label);
    size_t first_new;
    TRY(chain_account(chain, stream->row.label, stored, &overlap, ensemble->notes, err) &&
        join_apply(&stream->history, &chain->history.table, &overlap, &stream->memory, &first_new,
                   err));
    join_cuts(&stream->cut, chain->cut, &overlap);
    stream->unstaged |= first_new != SIZE_MAX;
    stream->is_home = true;
    return true;
}

static bool place(EnsembleImport *ensemble, Chain *chain, Error *err) {
    const Table *table = &chain->history.table;
    const char *label = chain->pieces[0]->stream;
    Stream *home;
    TRY(find_home(ensemble, label, table, &home, err));
    TRY(home ? extend_stream(ensemble, home, chain, err) : start_stream(ensemble, chain, err));
    /* Numbered files without a stream come one by one, and the next may continue the same. */
    return (!label && table_trajectories(table)) || unload_all(ensemble, err);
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

bool ensemble_import_join(EnsembleImport *ensemble, Error *err) {
    Piece **pieces = (Piece **)ensemble->pieces->data;
    const size_t count = ensemble->pieces->size / sizeof *pieces;
    pieces_sort(pieces, count);
    for (size_t p = 0; p < count;) {
        SCRATCH(scratch);
        Chain chain;
        TRY(chain_gather(ensemble->staging->db, pieces + p, count - p, scratch, ensemble->notes,
                         &chain, err));
        p += chain.count;
        TRY(place(ensemble, &chain, err) || piece_fail(pieces[p - 1], err));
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

int64_t ensemble_import_id(const EnsembleImport *ensemble) {
    return stream_at(ensemble, 0)->row.ensemble;
}
