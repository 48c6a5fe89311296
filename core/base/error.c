#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *err, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->kind = kind;
}

void error_prefix(Error *err, const char *format, ...) {
    const Error cause = *err;
    char context[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(err, cause.kind, "%s: %s", context, cause.message);
}
