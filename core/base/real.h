/* Floating-point numbers as the shortest text that reads back the same, and back. A function that
 * writes returns the end of what it wrote. */
#pragma once

#include "core/base/bytes.h"

/* Canonical text: 1e+15, 0.0001, 1e-05, NaN. */
char *real_write_float(char *at, float number);
char *real_write_double(char *at, double number);

/* A finite number as MySQL prints it in a JSON document: 1e15, 0.00001, 2.0. */
char *real_write_json(char *at, double number);

/* The nearest number of that type to the one that the text starts with. */
float real_read_float(struct slice text);
double real_read_double(struct slice text);

/* From their bits, in little-endian order. */
static inline double real_take_double(struct reader *in)
{
    union {
        uint64_t bits;
        double number;
    } both = {reader_little_endian(in, sizeof both)};

    return both.number;
}

static inline float real_take_float(struct reader *in)
{
    union {
        uint32_t bits;
        float number;
    } both = {(uint32_t)reader_little_endian(in, sizeof both)};

    return both.number;
}
