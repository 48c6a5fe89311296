#include "core/table/last_number.h"

#include <string.h>

#include "core/base/numeric.h"

#define DIGITS "0123456789"

enum {
    PRINTF_EXPONENT = sizeof "e-05" - 1,
    RARITY = 20, /* a fraction is too short if fewer than one number in so many is as short */
};

/* Lengths in characters; the fraction includes its mark, and the exponent its letter and sign. */
typedef struct {
    size_t integer, fraction, exponent;
    bool like_mantissa;
} Spelling;

static Spelling spelling_of(const char *number) {
    const char *digits = number + strspn(number, "+-");
    const size_t integer = strspn(digits, DIGITS), mantissa = strspn(digits, DIGITS ".,");
    return (Spelling){integer, mantissa - integer, strlen(digits + mantissa),
                      integer == 1 && *digits != '0'};
}

void style_learn(NumberStyle *style, const char *number) {
    const Spelling spelling = spelling_of(number);
    style->numbers++;
    if (spelling.exponent) {
        style->shortest_exponent = style->with_exponent++
                                       ? min_size(style->shortest_exponent, spelling.exponent)
                                       : spelling.exponent;
        style->longest_exponent = max_size(style->longest_exponent, spelling.exponent);
    } else {
        style->with_fraction[spelling.fraction]++;
        style->longest_fraction = max_size(style->longest_fraction, spelling.fraction);
        style->longest_integer = max_size(style->longest_integer, spelling.integer);
    }
}

static Ending judge_exponent(const NumberStyle *style, size_t length) {
    if (length < (style->with_exponent ? style->shortest_exponent : PRINTF_EXPONENT))
        return ENDING_CUT;
    return length < style->longest_exponent ? ENDING_DOUBTFUL : ENDING_WHOLE;
}

static Ending judge_digits(const NumberStyle *style, Spelling last) {
    /* A lost exponent is an error of orders of magnitude, so the mere chance of one is enough. */
    if (style->with_exponent && (last.like_mantissa || style->with_exponent == style->numbers))
        return ENDING_CUT;
    if (last.fraction >= style->longest_fraction)
        return style->numbers && (last.fraction || last.integer >= style->longest_integer)
                   ? ENDING_WHOLE
                   : ENDING_DOUBTFUL;
    size_t as_short = 0;
    for (size_t length = 0; length <= last.fraction; length++)
        as_short += style->with_fraction[length];
    return style->numbers >= RARITY && as_short * RARITY < style->numbers ? ENDING_CUT
                                                                          : ENDING_DOUBTFUL;
}

Ending style_judge(const NumberStyle *style, const char *field) {
    if (field[strspn(field, DIGITS "+-.,eEdD")])
        return ENDING_WHOLE;
    if (!field_is_number(field))
        return ENDING_CUT;
    const Spelling last = spelling_of(field);
    return last.exponent ? judge_exponent(style, last.exponent) : judge_digits(style, last);
}
