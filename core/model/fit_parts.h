/* What the parts of fit.h share. */
#pragma once

#include "core/model/fit.h"

/* Why a value does not fit. */
enum misfit {
    FITS,
    MISFIT_NULL,
    MISFIT_NUL,
    MISFIT_ASTRAL,
    MISFIT_TRAILING_BLANKS,
    MISFIT_SHORT,
    MISFIT_CHARACTERS,
    MISFIT_BYTES,
    MISFIT_LABEL,
    MISFIT_UUID,
    MISFIT_NUMERIC_TEXT,
    MISFIT_NAN,
    MISFIT_INFINITY,
    MISFIT_NEGATIVE_ZERO,
    MISFIT_RANGE,
    MISFIT_SCALE,
    MISFIT_PRECISION,
    MISFIT_ZERO_DATE,
    MISFIT_FAR_YEAR,
    MISFIT_FAR_INSTANT,
    MISFIT_LONG_TIME,
    MISFIT_JSON_NUL,
    MISFIT_JSON_NUMBER,
    MISFIT_JSON_KEYS,
    MISFIT_COUNT,
};

enum {
    FLOAT_DIGITS = 15, /* that a 64-bit float always keeps */
    FLOAT_EXPONENT = 300
};

#define FIRST_NEAR_INSTANT "1970-01-01 00:00:01"
#define FIRST_FAR_INSTANT "2038-01-19 03:14:08"

static inline unsigned extent_bits(const struct extent *extent)
{
    return extent->bits > 0 ? extent->bits : 64;
}

/* The largest magnitude of an integer, or a boolean, of that sign. */
static inline uint64_t extent_limit(const struct extent *extent, bool is_negative)
{
    uint64_t all = UINT64_MAX >> (64 - extent_bits(extent));

    if (extent->type == TYPE_BOOLEAN)
        return !is_negative;
    if (extent->is_unsigned)
        return is_negative ? 0 : all;
    return all / 2 + is_negative;
}

/* Whether blanks at the end of a text are padding, or cannot occur, and so mean nothing. */
static inline bool extent_ignores_blanks(const struct extent *extent)
{
    return extent->type == TYPE_TEXT &&
           (extent->lacks & (LACKS_TRAILING_BLANKS | LACKS_SHORT_VALUES)) != 0;
}

/* fit_value.c */
enum misfit misfit_of(const struct extent *source, const struct extent *target, struct slice text);

/* fit_number.c */
enum misfit misfit_of_exact(const struct extent *target, struct slice text);
enum misfit misfit_of_float(const struct extent *source, const struct extent *target,
                            struct slice text);
bool misfit_is_numeric_text(const struct extent *target, struct slice text);
bool misfit_is_long_json_number(struct slice text);

/* fit_json.c */
enum misfit misfit_of_json(unsigned lacks, struct slice text);

/* fit_hint.c */
int misfit_explain(enum misfit misfit, const struct column *column, const struct extent *target,
                   const char *row_name, const char *origin, struct error *error);
