/* The SQL that changes a target's rows. Values are bound as text, and cast. */
#pragma once

#include "connectors/postgres/target.h"

/* A set is then applied in time that follows its own size, not the table's. */
#define PLAN_BY_INDEX_SQL "SET enable_hashjoin = off; SET enable_mergejoin = off"
#define PLAN_FREELY_SQL "SET enable_hashjoin = on; SET enable_mergejoin = on"

/* What a statement does with each column. */
enum column_use {
    USE_WRITES = 1,  /* sets it to the new row's value */
    USE_MATCHES = 2, /* finds the row by its old value */
    USE_CHECKS = 4,  /* cannot set it, and so demands the new value to be there already */
    USE_BASE = '0',  /* so that a statement's uses form a string */
};

/* Replaces `uses` with the op and then one character for each column. */
void statement_uses(const struct postgres_table *table, const struct change *change, GString *uses);
/* The same for a set with this row. */
void statement_set_uses(const struct postgres_table *table, enum op op, struct slice row,
                        GString *uses);

/* The parameters follow the columns. Each has its old value first if it MATCHES, and then its new
 * one if it WRITES or CHECKS. In a set they are arrays. The caller frees the text. */
char *statement_sql(const struct postgres_table *table, const char *uses, bool is_set);
