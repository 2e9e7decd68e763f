/* An applier whose channel has no source to copy from. The log then tells each table from its
 * start: the table is made at its first event, and `copy` only says what becomes of the rows that
 * the target has. */
#pragma once

#include "core/apply/worker.h"

/* Unless `copy = no`, fails if a table would lack rows that came before the applier's place. */
int retelling_check(struct worker *worker, const GPtrArray *schemas, struct error *error);

/* `on_conflict`. By default a change overwrites, where the log may repeat it or `copy` merges. */
const char *retelling_policy(const struct worker *worker);

/* Other tools' records lack what MySQL's cascades do. With `triggers = fire` the first of these has
 * the target's foreign keys do it. The second fails with ERROR_CONFLICT if one of the applier's
 * tables has such a key on the target, and that would not keep it right. */
int retelling_let_keys_act(struct worker *worker, struct error *error);
int retelling_check_cascades(struct worker *worker, struct error *error);

/* Whether the table is emptied before its next row, and so can take any shape. */
bool retelling_starts_anew(struct worker *worker, const struct applied_table *table);
