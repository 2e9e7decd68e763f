/* What the parts behind expression.h share. */
#pragma once

#include "core/rules/expression.h"
#include "core/rules/tokens.h"

#include <sqlite3.h>

#define DECIMAL_COLLATION "decimal"
/* They give a decimal, as text that needs the collation to compare as a number. */
#define DECIMAL_FUNCTIONS                                                                          \
    "round_decimal decimal_add decimal_sub decimal_mul decimal_div decimal_mod decimal_abs"
/* Passes on any value but a float. */
#define EXACT_FUNCTION "exact_decimal"

/* Notes what an expression does while it is being compiled. */
struct review {
    unsigned selects;
    bool is_volatile;
    GHashTable *columns; /* the names of those that it reads */
    char *refused;       /* a function that it may not call */
};

struct evaluator {
    sqlite3 *db;
    sqlite3_stmt *json_check;
    GHashTable *functions; /* those that are allowed: name -> whether it is deterministic */
    struct review *review; /* or NULL */
    uint64_t inputs;       /* how many have been made */
};

struct evaluator *evaluator_ref(struct evaluator *evaluator);

/* functions.c: adds the collation and the functions. Returns SQLite's code. */
int functions_register(sqlite3 *db);

/* input.c: a virtual table that has, again and again, whichever row is current. A statement over
 * it gives one result a step, and fetches a value only when it needs it. */
struct input {
    char name[32];
    struct schema *schema;
    GArray *places; /* guint: the schema's columns that the table has */
    const struct value *row;
    int absent_column; /* the one that has made a step fail, or -1 */
    GString *scratch;
};

/* The table has the columns that the tokens may name. Returns SQLite's code. */
int input_open(struct input *input, struct evaluator *evaluator, const struct schema *schema,
               const GArray *tokens);
void input_close(struct input *input, struct evaluator *evaluator);
/* The column that a token may name, or NULL. */
const struct column *input_find(const struct schema *schema, const struct token *token);
/* Whether its values may be numbers that SQLite has no type for. */
bool input_is_decimal(const struct column *column);

/* rewrite.c: the expression, changed where SQLite would quietly take a value for something else.
 * The caller frees it. */
char *rewrite_expression(const struct schema *schema, const GArray *tokens);
bool rewrite_reads_clock(const GArray *tokens);
