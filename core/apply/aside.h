/* Copies a pending table on a connection of its own, while the others keep flowing. The table's
 * events are passed over meanwhile, and made up for once its rows are there. Its state stays
 * pending until then, so a crash only leads to another copy. Where the target can have only one
 * writer, the rows wait in a spool, and the applier's own worker writes them between rounds. */
#pragma once

#include "core/apply/worker.h"

struct aside;

/* Takes the tables for which that is possible out of those to copy. If there are any and `aside` is
 * NULL, it starts one. */
void aside_take_tables(struct aside **aside, struct worker *worker);
void aside_stop(struct aside *aside);

/* Whether aside_tend has something to do. The worker is woken when that becomes true. */
bool aside_has_news(struct aside *aside);

/* Between rounds, while no other copy is wanted. Returns 1 if a table's copy has ended, for good or
 * not; 0; or -1. Sets `aside` to NULL once all is done. */
int aside_tend(struct aside **aside, struct worker *worker, struct error *error);
