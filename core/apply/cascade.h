/* Does on the target what a source's foreign keys have done without logging it. Where that cannot
 * be worked out from the target's rows, the child table is copied again. */
#pragma once

#include "core/apply/worker.h"
#include "core/model/cascade.h"

struct cascades;

struct cascades *cascades_new(struct worker *worker);
void cascades_free(struct cascades *cascades);

/* Takes a change that sets one off. Deletes of one transaction and table are carried out together,
 * so cascades_carry_out must come first unless the event joins those that are pending. */
void cascades_add(struct cascades *cascades, const struct event *event);
bool cascades_are_pending(const struct cascades *cascades);
bool cascades_can_join(const struct cascades *cascades, const struct event *event);

/* Inside the target's transaction, once every earlier change has been written. */
int cascades_carry_out(struct cascades *cascades, struct error *error);
/* Before the commit: looks for rows that match a parent only under the source's collation. */
int cascades_finish(struct cascades *cascades, struct error *error);
