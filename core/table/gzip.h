/* libarchive reads gzip without looking at its checksums, so zlib checks them. */
#pragma once

#include "core/base/buffer.h"

/* The content is one or more whole members. */
bool gzip_check(Bytes content, Error *err) MUST_CHECK;
