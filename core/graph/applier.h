/* An applier: one channel's changes, applied to one target exactly once. */
#pragma once

#include "core/tree/object.h"

struct apply_job;
struct schema;

/* The channel that its draft names. */
struct object *applier_drafted_channel(struct object *applier, struct error *error);
/* The channel that its active config names, or NULL if it has never started. */
struct object *applier_active_channel(struct object *applier);

/* A job for a task beside the applier's own, from the drafts or the active configs. */
struct apply_job *applier_new_job(struct object *applier, bool from_drafts, struct error *error);

/* Whether a verb's argument names the table. */
bool applier_table_is_named(const struct schema *schema, const char *name);
/* The schemas that an applier's config chooses, or the one of them that a verb names as `table` or
 * `schema.table`, unless `name` is NULL. The caller frees the array. */
GPtrArray *applier_tables_named(const struct config *config, const GPtrArray *schemas,
                                const char *name, struct error *error);

/* Finishes once everything committed on the source before now is durable on the target. */
void applier_sync(struct object *applier, struct request *request);

/* How long its oldest unapplied transaction has waited, in microseconds. */
int64_t applier_delay(struct object *applier);

/* Tells the channel's running appliers that its tables have changed. */
void appliers_take_tables(struct object *channel);

/* The lowest trx that an applier of the channel still needs. */
uint64_t appliers_needed_trx(struct object *channel);
