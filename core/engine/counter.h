/* What numbers a table's new rows: a sequence, or an auto-increment counter. Each call has a
 * connection of its own. */
#pragma once

#include "core/engine/connector.h"

struct counter {
    /* The column that it numbers; or NULL, for a sequence that belongs to none. */
    const struct schema *table;
    const struct column *column;

    /* The sequence, where the engine has such. */
    char *namespace;
    char *name;
    bool descends;
    bool is_in_rows; /* the column holds its very numbers */

    char *last; /* the last number that it has given, in decimal; NULL if not known */
};

/* An empty array of struct counter. */
GPtrArray *counters_new(void);
/* Appends one that ascends. */
struct counter *counters_add(GPtrArray *counters, const struct schema *table,
                             const struct column *column);

struct counter_ops {
    /* Adds those of the tables' columns, and the sequences that belong to no column. */
    int (*list)(struct task *task, const struct config *connection, const GPtrArray *tables,
                GPtrArray *counters, struct error *error);
    /* Sets `last`. NULL for an engine that is no source. */
    int (*read)(struct task *task, const struct config *connection, const GPtrArray *counters,
                struct error *error);
    /* Moves each past `last` and past its column's values, durably, and never backwards. */
    int (*advance)(struct task *task, const struct config *connection, const GPtrArray *counters,
                   struct error *error);
};
