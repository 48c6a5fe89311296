/* Small arithmetic helpers, and the value-with-error type. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* NaN in either field means "cannot be estimated". */
typedef struct {
    double value, error;
} Estimate;

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}
static inline size_t divide_up(size_t a, size_t b) {
    return (a + b - 1) / b;
}
static inline size_t round_up(size_t a, size_t multiple) {
    return divide_up(a, multiple) * multiple;
}
static inline double square(double x) {
    return x * x;
}

/* NaN gives `low`, so the result is always safe to use as an index. */
static inline double clamp(double x, double low, double high) {
    return x > low ? (x < high ? x : high) : low;
}

/* ln(exp(a) + exp(b)) */
static inline double log_add(double a, double b) {
    return a == -INFINITY ? b : b == -INFINITY ? a : (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

/* Equality of parameter values, allowing for decimal rounding. */
static inline bool same_value(double a, double b) {
    return fabs(a - b) <= 1e-11 * fmax(fabs(a), fabs(b));
}
