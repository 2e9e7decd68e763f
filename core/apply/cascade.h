/* Does on the target what a source's foreign keys have done without logging it. Where that cannot
 * be worked out from the target's rows, the child table is copied again. */
#pragma once

#include "core/apply/worker.h"
#include "core/model/cascade.h"

struct cascades;

/* With `catches_up`, it makes up for those that were put off; see laggards.h. */
struct cascades *cascades_new(struct worker *worker, bool catches_up);
void cascades_free(struct cascades *cascades);

/* Takes a change that sets one off. Deletes of one transaction and table are carried out together,
 * so cascades_carry_out must come first unless the event joins those that are pending. */
void cascades_add(struct cascades *cascades, const struct event *event);
bool cascades_are_pending(const struct cascades *cascades);
bool cascades_can_join(const struct cascades *cascades, const struct event *event);

/* Whether the pending ones may change the table. */
bool cascades_concern(const struct cascades *cascades, const struct applied_table *table);

/* Inside the target's transaction, once the earlier changes to those tables have been written. */
int cascades_carry_out(struct cascades *cascades, struct error *error);
/* Looks for rows that match a parent only under the source's collation. That is due, with all
 * changes written, before the commit and before some changes. */
bool cascades_must_finish(const struct cascades *cascades, const struct change *next);
int cascades_finish(struct cascades *cascades, struct error *error);
