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
 * source's before `point`. A table that is followed without a copy has an empty point, and a `trx`
 * up to which events may be older than its schema. */
struct copy_state {
    char *namespace; /* on the target */
    char *name;
    char *source_namespace;
    char *source_name;
    uint64_t log_id; /* 0 if the table has only been created */
    uint64_t trx;
    char point[POSITION_SIZE];
    bool is_pending;       /* the rows are this log's, and are to be copied anew */
    struct schema *schema; /* the source's, that the table has the shape of; NULL if not known */
    char *debt;            /* NULL, or base64; see debt.h */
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

/* A transaction in which no other applier creates a table or a position row. */
int ledger_begin_turn(struct ledger *ledger, struct error *error);
/* Only where DDL commits by itself does the turn outlast this. */
int ledger_commit_within_turn(struct ledger *ledger, struct error *error);
int ledger_commit_turn(struct ledger *ledger, struct error *error);

/* Starts a transaction that locks a table's state, and not the position. */
int ledger_begin_aside(struct ledger *ledger, const struct copy_state *state, struct error *error);

/* Whether another source_id writes to the target's table. Returns 1 or 0, or -1. */
int ledger_is_shared(struct ledger *ledger, const struct schema *table, struct error *error);
/* If so, fails with ERROR_CONFLICT, saying that `deed`, such as "emptying", would erase its rows.
 */
int ledger_check_unshared(struct ledger *ledger, const char *deed, const struct schema *table,
                          struct error *error);

/* The rest is for use inside a transaction. */

/* Marks the changes that follow. A trail's text must stay where it is. */
int ledger_mark(struct ledger *ledger, const char *trail, struct error *error);

/* Replaces a table's state, which was `old`; either may be NULL. ERROR_RETRY if it was not. */
int ledger_set_state(struct ledger *ledger, const struct copy_state *old,
                     const struct copy_state *state, struct error *error);
/* For a table that has been created anew. */
int ledger_forget_other_writers(struct ledger *ledger, const struct schema *table,
                                struct error *error);
