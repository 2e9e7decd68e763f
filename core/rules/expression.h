/* Expressions in SQLite's SQL over the columns of one row. They cannot query, loop or reach
 * anything but that row.
 *
 * Integers, booleans and floats come in as numbers, binary data as blobs, and all else as its
 * canonical text. Decimals, and money as its amount, compare by their exact value. */
#pragma once

#include "core/base/error.h"
#include "core/model/event.h"

#define FLOAT_IS_NO_DECIMAL "a float is not exact enough for a decimal"
#define FLOAT_HINT                                                                                 \
    "arithmetic gives floats: round the result with round_decimal(value, places), and put a "      \
    "constant in quotes, as in '19.90'"

/* An evaluator and its expressions are for one thread at a time. Each expression holds a reference.
 */
struct evaluator;
struct expression;

struct evaluator *evaluator_new(struct error *error);
void evaluator_unref(struct evaluator *evaluator);

bool evaluator_is_json(struct evaluator *evaluator, struct slice text);

enum expression_use {
    EXPRESSION_VALUE,
    EXPRESSION_CONDITION, /* gives the integer 1 or 0, and stops as soon as it knows which */
};

/* The columns of `input` need their extents. Fails with EINVAL. */
struct expression *expression_new(struct evaluator *evaluator, const struct schema *input,
                                  const char *sql, enum expression_use use, struct error *error);
void expression_free(struct expression *expression);

bool expression_reads(const struct expression *expression, size_t column);
/* Whether it may give another result for the same row. */
bool expression_is_volatile(const struct expression *expression);

enum outcome_kind {
    OUTCOME_NULL,
    OUTCOME_INTEGER,
    OUTCOME_FLOAT,
    OUTCOME_TEXT, /* which need not be UTF-8 */
    OUTCOME_BLOB,
    OUTCOME_UNKNOWN, /* it needs a value that is absent */
};

struct expression_outcome {
    enum outcome_kind kind;
    union {
        int64_t integer;
        double real;
        struct slice bytes; /* until the expression runs again */
        size_t absent_column;
    };
};

/* `row` has a value for each column of the input. No message holds one of them. */
int expression_run(struct expression *expression, const struct value *row,
                   struct expression_outcome *outcome, struct error *error);
