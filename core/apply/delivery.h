/* What an applier does in one way for a target of SQL tables, and in another for one of topics. */
#pragma once

#include "core/apply/copy.h"

struct delivery {
    const char *holder_noun;   /* table, topic */
    const char *position_noun; /* what to delete, to start afresh */

    int (*open)(struct worker *worker, struct error *error);
    /* Also if `open` has failed, or was not called. */
    void (*close)(struct worker *worker);
    /* Also succeeds outside a transaction. */
    int (*rollback)(struct worker *worker, struct error *error);

    /* As ledger_load and ledger_create, for the report's position. */
    int (*load)(struct worker *worker, GArray *states, struct error *error);
    int (*create)(struct worker *worker, struct error *error);
    /* Each of these two is a transaction. Either state may be NULL. */
    int (*move)(struct worker *worker, const struct apply_position *position, struct error *error);
    int (*set_state)(struct worker *worker, const struct copy_state *old,
                     const struct copy_state *state, struct error *error);

    /* Returns 1 if the target can take the table's rows as it is; 0, and notes what would be done
     * first; or -1. */
    int (*check_table)(struct worker *worker, struct applied_table *table,
                       const struct schema *schema, struct precheck *precheck, struct error *error);
    int (*copy_table)(struct copier *copier, struct applied_table *table, struct error *error);
    /* Whether that may happen aside, while the others flow. NULL if it always may. */
    bool (*can_go_aside)(const struct worker *worker, const struct applied_table *table);
    /* Between rounds, once copy_aside has ended: brings the table into step. Returns an enum
     * landing_result, or -1. Unless it is done, the table stays pending. */
    int (*land)(struct worker *worker, struct applied_table *table, struct new_rows *rows,
                struct error *error);

    /* As replay_advance and replay_skip. */
    int (*advance)(struct worker *worker, struct error *error);
    int (*skip)(struct worker *worker, struct error *error);
    /* For `sync`: returns once readers see all that is committed. NULL if they do at once. */
    int (*reveal)(struct worker *worker, struct error *error);
};

const struct delivery *delivery_of(const struct config *target);
