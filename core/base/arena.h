/* Ownership by scope. Whatever is allocated from an arena, or deferred to it, is released with it,
 * newest first. A function that takes an arena returns results that live as long as that arena.
 * A zeroed Arena is empty. One thread at a time. */
#pragma once

#include <stddef.h>

#include "core/base/error.h"

typedef struct {
    struct ArenaEntry *newest;
    size_t bytes; /* of its own arrays */
} Arena;

void arena_release(Arena *arena);

/* Zeroed and aligned to a cache line; NULL when memory is short. */
void *arena_array(Arena *arena, size_t count, size_t size, Error *err) MUST_CHECK;

/* Calls `release(object)` with the arena, or at once on failure. A NULL object is a failure. */
bool arena_defer(Arena *arena, void (*release)(void *), void *object, Error *err) MUST_CHECK;

char *arena_print(Arena *arena, Error *err, const char *format, ...) PRINTF_LIKE(3) MUST_CHECK;

/* Declares `Arena *name`, released at the end of the block. */
#define SCRATCH(name)                                                   \
    __attribute__((cleanup(arena_release))) Arena name##_storage = {0}; \
    Arena *const name = &name##_storage

/* The pointer's value; if it is NULL the enclosing function returns false. */
#define CHECKED(pointer) CHECKED_AS(pointer, JOINED(checked_, __COUNTER__))
#define CHECKED_AS(pointer, name)     \
    __extension__({                   \
        __auto_type name = (pointer); \
        if (!name)                    \
            return false;             \
        name;                         \
    })
#define JOINED(a, b) JOINED_TOKENS(a, b)
#define JOINED_TOKENS(a, b) a##b

#define NEW(arena, type, count) ((type *)CHECKED(arena_array(arena, count, sizeof(type), err)))
#define PRINT(arena, ...) CHECKED(arena_print(arena, err, __VA_ARGS__))
#define OUT_OF_MEMORY() FAIL(ERROR_INTERNAL, "out of memory")
