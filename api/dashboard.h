/* The dashboard's files, which web/bundle.js writes into a C file. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    const char *name, *content_type;
    Bytes content;
} Asset;

extern const Bytes dashboard_page;

/* Compressed with gzip, and ended by an entry without a name. */
extern const Asset dashboard_assets[];
