/* Writing to an engine. A failure of the class ERROR_CONFLICT calls for a rollback; after any
 * other, the target is only good for closing. */
#pragma once

#include "core/engine/connector.h"
#include "core/log/block.h"

struct target;

/* A row of the position table. */
struct apply_position {
    uint64_t row_number;
    uint64_t trx;
    char internal_id[POSITION_SIZE]; /* empty for null */
};

/* A table's copy is stored with its rows. It holds the log's transactions up to `trx`, and the
 * source's before `point`. A table that is followed without a copy has 0 and an empty point. */
struct copy_state {
    char *namespace;
    char *name;
    uint64_t log_id;
    uint64_t trx;
    char point[POSITION_SIZE];
};

/* A target's table, bound to one schema of the source's. A connector's own struct starts so. */
struct target_table {
    struct schema *schema;
    bool exists;
    /* NULL, or for each column the most characters that it takes (0 for any), where the server
     * would cut a longer value rather than fail. The connector owns it. */
    unsigned *length_limits;
    bool has_extra_columns; /* whose values a delete and an insert would not carry over */
    bool runs_triggers;     /* so every change, to any table, must come singly and in order */
};

struct row_change {
    struct target_table *table;
    struct change change;
};

struct target_ops {
    /* Creates the position table if need be. Fails if this is the source of `checkpoint`. */
    struct target *(*open)(struct task *task, const struct config *connection,
                           const char *source_id, const struct checkpoint *checkpoint,
                           struct error *error);
    void (*close)(struct target *target);

    /* Waits for whoever else is writing this source_id. Returns 1 and calls `take` for each copy
     * state, which it borrows; or 0 if there is no position row; or -1. */
    int (*load_position)(struct target *target, struct apply_position *position,
                         void (*take)(void *data, const struct copy_state *state), void *data,
                         struct error *error);
    /* Inserts the position row, and forgets any copy states. Sets `row_number`. */
    int (*create_position)(struct target *target, struct apply_position *position,
                           struct error *error);

    /* Starts a transaction and locks the position row. ERROR_RETRY if it is not at `expected`. */
    int (*begin)(struct target *target, uint64_t expected, struct error *error);
    /* Moves the position row and returns once the commit is durable. */
    int (*commit)(struct target *target, const struct apply_position *position,
                  struct error *error);
    int (*rollback)(struct target *target, struct error *error);

    /* Fails with ERROR_CONFLICT if the table exists and cannot take the schema's rows exactly. */
    struct target_table *(*open_table)(struct target *target, const struct schema *schema,
                                       struct error *error);
    void (*close_table)(struct target_table *table);
    /* Returns 1 or 0, or -1. */
    int (*has_rows)(struct target *target, struct target_table *table, struct error *error);
    /* Outside a transaction: makes what create_table will need, or with `dry` only checks. */
    int (*prepare_to_create)(struct target *target, const struct schema *schema, bool dry,
                             struct error *error);

    /* The rest is for use inside a transaction. */

    /* A new table gets its key once it has been loaded, which is quicker. */
    int (*create_table)(struct target *target, const struct schema *schema, struct error *error);
    int (*create_key)(struct target *target, const struct schema *schema, struct error *error);
    /* Fails with ERROR_CONFLICT if another source_id also writes to the table. */
    int (*empty_table)(struct target *target, struct target_table *table, struct error *error);

    /* Replaces the table's state, which was `old`; either may be NULL. ERROR_RETRY if it
     * was not. */
    int (*set_copy_state)(struct target *target, const struct copy_state *old,
                          const struct copy_state *state, struct error *error);

    /* Loads rows in the bulk format. */
    int (*start_load)(struct target *target, const struct schema *schema, struct error *error);
    int (*load)(struct target *target, struct slice rows, struct error *error);
    int (*finish_load)(struct target *target, struct error *error);

    /* Inserts, updates or deletes the rows in any order, and says how many the table lost, gained
     * or changed. In one update no key changes and the same columns are absent in every row.
     * A row of a table without a key is deleted as often as it is given. */
    int (*write_set)(struct target *target, struct target_table *table, enum op op,
                     const struct slice *rows, size_t count, uint64_t *affected,
                     struct error *error);

    /* Makes the changes in order. Each must affect one row; `failed` gets the first that fails. */
    int (*write_rows)(struct target *target, const struct row_change *changes, size_t count,
                      size_t *failed, struct error *error);
};
