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
