/* Failure reporting. A function that can fail returns false and fills its last argument, `err`. */
#pragma once

#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_MALFORMED,   /* the input cannot be parsed */
    ERROR_INVALID,     /* it parses, but cannot be used */
    ERROR_UNSUPPORTED, /* the data holds no evidence for the answer */
    ERROR_UNAUTHORISED,
    ERROR_FORBIDDEN,
    ERROR_QUOTA,
    ERROR_NOT_FOUND,
    ERROR_WRONG_METHOD,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_INTERRUPTED,
    ERROR_DISK_FULL,
    ERROR_INTERNAL,
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[640];
} Error;

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_set(Error *err, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);

/* Puts "context: " before the message. */
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* Both are false, and fill the enclosing function's `err`: `return FAIL(kind, ...)`. */
#define FAIL(kind, ...) (error_set(err, kind, __VA_ARGS__), false)
#define FAIL_IN(...) (error_prefix(err, __VA_ARGS__), false)

/* Passes a failure up to the caller. */
#define TRY(succeeded)    \
    do {                  \
        if (!(succeeded)) \
            return false; \
    } while (0)
