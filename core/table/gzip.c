#include "core/table/gzip.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

#include "core/base/numeric.h"

enum { GZIP_WRAPPER = 16, OUTPUT_SIZE = 1 << 18 };

static void release_stream(void *stream) {
    inflateEnd(stream);
}

bool gzip_check(Bytes content, Error *err) {
    SCRATCH(scratch);
    Bytef *output = NEW(scratch, Bytef, OUTPUT_SIZE);
    z_stream *stream = NEW(scratch, z_stream, 1);
    TRY(inflateInit2(stream, GZIP_WRAPPER + MAX_WBITS) == Z_OK || OUT_OF_MEMORY());
    TRY(arena_defer(scratch, release_stream, stream, err));
    stream->next_in = (const Bytef *)content.data;
    const Bytef *end = stream->next_in + content.size;
    for (;;) {
        stream->avail_in = (uInt)min_size((size_t)(end - stream->next_in), UINT_MAX);
        stream->next_out = output;
        stream->avail_out = OUTPUT_SIZE;
        const int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_STREAM_END && stream->next_in == end)
            return true;
        if (status == Z_STREAM_END)
            inflateReset(stream);
        else if (status != Z_OK)
            return FAIL(ERROR_INVALID, "the gzip file is damaged: %s",
                        stream->msg ? stream->msg : "it ends early");
    }
}
