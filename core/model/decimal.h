/* Decimals of any length, as text. */
#pragma once

#include "core/base/bytes.h"

/* In their order, which is PostgreSQL's. */
enum decimal_class {
    DECIMAL_MINUS_INFINITY,
    DECIMAL_FINITE,
    DECIMAL_INFINITY,
    DECIMAL_NAN,
    DECIMAL_NO_NUMBER,
};

/* It borrows the digits from the text. */
struct decimal {
    enum decimal_class class;
    bool is_negative;      /* never for zero */
    struct slice whole;    /* without zeros at the start */
    struct slice fraction; /* without zeros at the end */
    size_t width;          /* how many digits were written before the point */
    size_t scale;          /* how many digits were written after the point */
    long exponent;         /* as in 1.5e+20; huge ones all count as the same */
    bool has_point;
    bool has_exponent;
};

/* Takes a sign, digits, a point and an exponent, as far as they come. The class is DECIMAL_FINITE
 * or DECIMAL_NO_NUMBER. */
struct decimal decimal_take(struct reader *in);

/* Reads all of the text, which may also be NaN or an infinity. */
struct decimal decimal_parse(struct slice text);

/* Orders numbers by value, and after them other texts by their bytes. */
int decimal_compare(struct slice a, struct slice b);

/* Appends the canonical text of a number that has no exponent, with at least `scale` digits after
 * the point. */
void decimal_put(const struct decimal *number, size_t scale, GString *out);

/* The same with exactly `scale` digits, rounding a half away from zero. */
void decimal_put_rounded(const struct decimal *number, size_t scale, GString *out);

/* Only the digits that a float is sure of count, so that 19.9 * 3 is 59.7, and 1.005 rounds up.
 * Zeros may follow them. The caller frees the text. */
char *decimal_of_float(double real);
