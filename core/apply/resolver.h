/* Looks at the target's rows before changes are made, to find conflicts, note them in `conflicts`,
 * and settle them as `on_conflict` says. Changes here are projected, and their tables are bound. */
#pragma once

#include "core/apply/batch.h"

/* Does not use the target yet. Fails with EINVAL on a policy that is none. */
struct resolver *resolver_new(struct worker *worker, struct error *error);
void resolver_free(struct resolver *resolver);

/* Whether the policy settles conflicts, rather than stop at them. */
bool resolver_settles(const struct resolver *resolver);
/* Whether even a change that the target would take may have to give way, so that all must pass. */
bool resolver_sees_all(const struct resolver *resolver);
/* Fails with ERROR_CONFLICT if the policy does not fit the table. */
int resolver_check_table(const struct resolver *resolver, const struct applied_table *table,
                         struct error *error);

/* Takes a copy of the change, in place of batch_add. The table stays as it is until the flush. */
void resolver_add(struct resolver *resolver, struct applied_table *table, const struct event *event,
                  bool in_order);
/* For one whose missing row is no conflict, as when it passes `where` tentatively: an update then
 * inserts it, and a delete does nothing. */
void resolver_add_tentative(struct resolver *resolver, struct applied_table *table,
                            const struct event *event, bool in_order);
/* About the memory that those take. 0 if there are none. */
size_t resolver_size(const struct resolver *resolver);
/* Inside the target's transaction, with the batch empty: passes on to it what is to be written,
 * and flushes all but the last of that. Where the policy is to stop, a change in conflict is passed
 * on as it is, and then fails. */
int resolver_flush(struct resolver *resolver, struct batch_failure *failure, struct error *error);

/* Notes a change of a transaction that is skipped. It is the source's own, and the table may be
 * impossible to bind. */
void resolver_note_skipped(struct resolver *resolver, const struct event *event);

/* Inside the target's transaction: inserts a copy's rows, over those that have their keys. */
int resolver_merge(struct resolver *resolver, struct applied_table *table, const struct slice *rows,
                   size_t count, struct error *error);

/* What has been noted since the last of these calls goes to `conflicts`, or is forgotten together
 * with the changes that wait. The first comes before the target's commit, so a crash may repeat a
 * line but loses none. */
int resolver_publish(struct resolver *resolver, struct error *error);
void resolver_forget(struct resolver *resolver);
/* Publishes the conflict of the transaction that the applier is stuck on, once however often it
 * tries again. */
void resolver_publish_stuck(struct resolver *resolver, uint64_t trx);
