/* A file that ends inside a number may have been saved without a final line break, or cut by a
 * killed job. This judges which, from how the numbers above it in its column are written. */
#pragma once

#include "core/table/records.h"

/* A zeroed one has seen no numbers. */
typedef struct {
    size_t numbers, with_exponent;
    size_t shortest_exponent, longest_exponent, longest_fraction, longest_integer;
    size_t with_fraction[LONGEST_NUMBER + 1]; /* of those without an exponent, by length */
} NumberStyle;

void style_learn(NumberStyle *style, const char *number);

typedef enum { ENDING_WHOLE, ENDING_DOUBTFUL, ENDING_CUT } Ending;

/* A field that no number begins with is whole: it is wrong in another way. */
Ending style_judge(const NumberStyle *style, const char *field);

/* The same for a number that ends a line within a log, where the next job's output follows. Nearly
 * all such lines are whole, so that only plain signs count. A zeroed one has seen no numbers. */
typedef struct {
    size_t numbers, with_exponent;
    size_t shortest_exponent, shortest_fraction;
    bool padded;    /* with zeros, so that the number of decimals is fixed */
    bool after_cut; /* the last one seemed cut; if the next does too, the format has changed */
} LogStyle;

/* Learns from the number unless it is cut. */
bool log_style_is_cut(LogStyle *style, const char *number);
