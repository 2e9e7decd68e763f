/* The tables in which a target holds the truth about its appliers' progress, and the transactions
 * that move them. The SQL is the same on every engine. */
#pragma once

#include "core/engine/target.h"

/* A row of the position table. */
struct apply_position {
    uint64_t row_number;
    uint64_t trx;
    char internal_id[POSITION_SIZE]; /* empty for null */
};

/* A table's copy is stored with its rows. It holds the log's transactions up to `trx`, and the
 * source's before `point`. A table that is followed without a copy has 0 and an empty point. */
struct copy_state {
    char *namespace; /* on the target */
    char *name;
    char *source_namespace;
    char *source_name;
    uint64_t log_id;
    uint64_t trx;
    char point[POSITION_SIZE];
};

void copy_state_clear(void *state);

struct ledger;

struct ledger *ledger_new(const struct target_ops *ops, struct target *target,
                          const char *namespace, const char *source_id);
void ledger_free(struct ledger *ledger);

/* Waits for whoever else is writing this source_id. Returns 1 and adds each struct copy_state to
 * `states`; or 0 if there is no position row; or -1. */
int ledger_load(struct ledger *ledger, struct apply_position *position, GArray *states,
                struct error *error);
/* Inserts the position row, and forgets any copy states. Sets `row_number`. */
int ledger_create(struct ledger *ledger, struct apply_position *position, struct error *error);

/* Starts a transaction and locks the position row. ERROR_RETRY if it is not at `expected`. */
int ledger_begin(struct ledger *ledger, uint64_t expected, struct error *error);
/* Moves the position row and returns once the commit is durable. */
int ledger_commit(struct ledger *ledger, const struct apply_position *position,
                  struct error *error);

/* The rest is for use inside a transaction. */

/* Replaces a table's state, which was `old`; either may be NULL. ERROR_RETRY if it was not. */
int ledger_set_state(struct ledger *ledger, const struct copy_state *old,
                     const struct copy_state *state, struct error *error);
/* Empties a table. Fails with ERROR_CONFLICT if it has rows and another source_id writes to it. */
int ledger_empty_table(struct ledger *ledger, struct target_table *table, struct error *error);
/* For a table that has been created anew. */
int ledger_forget_other_writers(struct ledger *ledger, const struct schema *table,
                                struct error *error);
