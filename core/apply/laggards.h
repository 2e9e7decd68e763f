/* A cascade that involves a table which is aside cannot be carried out without that table's rows.
 * The other tables that it involves then lag too, so that the rest can flow. They are pending on
 * the target, and so are copied anew after a crash; otherwise all catch up together. */
#pragma once

#include "core/apply/copy.h"

struct laggard {
    struct applied_table *table;
    struct copy_state state; /* in which it goes on; borrows from the table */
};

/* Each of these two takes the foreign keys (struct cascade) that one effect reaches. */

/* For the stream. If more tables must lag first, it also makes the round void. */
bool laggards_put_off(struct worker *worker, const GPtrArray *keys);
/* For catching up: whether it was put off at that transaction. */
bool laggards_are_owed(struct worker *worker, const GPtrArray *keys, uint64_t trx);

/* Between rounds: lets those lag that laggards_put_off has asked for. */
int laggards_admit(struct worker *worker, struct error *error);

/* As `struct delivery` has it. A laggard that cannot catch up is left to be copied. */
int laggards_land(struct worker *worker, struct applied_table *table, struct new_rows *rows,
                  struct error *error);
