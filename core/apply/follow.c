#include "core/apply/follow.h"

#include "core/apply/debt.h"
#include "core/apply/difference.h"
#include "core/apply/retelling.h"
#include "core/apply/scope.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"

/* The target's side of two of the source's schemas. */
struct comparison {
    struct projection *old; /* NULL if it is not known, or the rules no longer fit it */
    struct projection *new;
    struct difference difference;
};

static void clear_comparison(struct comparison *comparison)
{
    difference_clear(&comparison->difference);
    g_clear_pointer(&comparison->old, projection_free);
    g_clear_pointer(&comparison->new, projection_free);
}

typedef struct comparison comparison_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(comparison_t, clear_comparison)

static int compare(struct worker *worker, const struct schema *old, const struct schema *new,
                   bool guesses, struct comparison *comparison, struct error *error)
{
    struct error ignored;

    *comparison =
        (struct comparison){old != NULL ? projection_new(worker->rules, old, &ignored) : NULL,
                            .new = projection_new(worker->rules, new, error)};
    if (comparison->new == NULL)
        return -1;
    difference_find(comparison->old != NULL ? comparison->old->to : NULL, comparison->new->to,
                    guesses, &comparison->difference);
    return 0;
}

bool follow_alters(const struct worker *worker)
{
    return config_is(worker->job->config, "ddl", "follow") ||
           config_is(worker->job->config, "ddl", "keep");
}

/* The latest schema that the target's table has been made for. */
static const struct schema *present_shape(const struct applied_table *table)
{
    return table->shapes != NULL ? table->shapes->pdata[table->shapes->len - 1]
                                 : table->state.schema;
}

static bool is_made_for(const struct applied_table *table, const struct schema *schema)
{
    for (guint i = 0; table->shapes != NULL && i < table->shapes->len; i++) {
        if (difference_is_none(table->shapes->pdata[i], schema))
            return true;
    }
    return table->state.schema != NULL && difference_is_none(table->state.schema, schema);
}

bool follow_is_due(struct worker *worker, struct applied_table *table, const struct schema *schema)
{
    if (table->fitting == schema->fingerprint)
        return false;
    if (follow_alters(worker) && !is_made_for(table, schema))
        return true;
    table->fitting = schema->fingerprint;
    return false;
}

bool follow_will_come(struct worker *worker, const struct applied_table *table,
                      const struct schema *schema)
{
    return follow_alters(worker) && (table_is_ours(worker, table) || table_is_unfilled(table)) &&
           !is_made_for(table, schema);
}

static int alter(struct worker *worker, struct applied_table *table, struct alteration alteration,
                 struct error *error)
{
    alteration.trail = table->trail != NULL ? table->trail : trail_start(worker, table);
    table_unbind(worker, table);
    if (worker->ops->alter(worker->target, &alteration, error) == 0)
        return 0;
    return error_wrap(error, "cannot change %s on the target as on the source",
                      alteration.table->label);
}

static int alter_all(struct worker *worker, struct applied_table *table, const GArray *alterations,
                     struct error *error)
{
    for (guint i = 0; i < alterations->len; i++) {
        if (alter(worker, table, g_array_index(alterations, struct alteration, i), error) != 0)
            return -1;
    }
    return 0;
}

static int refuse(const struct applied_table *table, const char *why, const char *remedy,
                  struct error *error)
{
    error_set(error, EINVAL, "%s.%s has changed its shape on the source, and %s",
              table->state.source_namespace, table->state.source_name, why);
    error_hint(error, "change it on the target yourself, %s", remedy);
    error->class = ERROR_CONFLICT;
    return -1;
}

static int add_columns(struct worker *worker, struct applied_table *table,
                       const GArray *alterations, struct error *error)
{
    for (guint i = 0; i < alterations->len; i++) {
        struct alteration alteration = g_array_index(alterations, struct alteration, i);
        if ((alteration.kind == ALTER_ADD || alteration.kind == ALTER_TYPES) &&
            alter(worker, table, alteration, error) != 0)
            return -1;
    }
    return 0;
}

/* A table whose shape was never stored counts as having the first that it can take. */
static int adopt(struct worker *worker, struct applied_table *table, const struct schema *schema,
                 const GArray *additions, struct error *error)
{
    struct copy_state state = table->state;

    if (table_bind(worker, table, schema, error) != 0 &&
        (error->class != ERROR_CONFLICT || add_columns(worker, table, additions, error) != 0))
        return -1;
    state.schema = (struct schema *)schema;
    return table_store_state(worker, table, &state, false, error);
}

int follow_widen(struct worker *worker, struct applied_table *table, const struct schema *schema,
                 bool is_ddl, struct error *error)
{
    g_auto(comparison_t) comparison = {0};
    const struct difference *difference = &comparison.difference;

    if (compare(worker, present_shape(table), schema, false, &comparison, error) != 0)
        return -1;
    if (present_shape(table) == NULL)
        return adopt(worker, table, schema, difference->widening, error);
    if (is_ddl ? difference->rewriting->len > 0 : difference_rewrites(difference, ALTER_REDEFINE)) {
        if (!worker_copies_again(worker) && !retelling_starts_anew(worker, table))
            return refuse(table, "only a new copy would give the target the same rows",
                          "and skip this transaction", error);
        table_want_copy(worker, table, schema);
        return 0;
    }
    if ((is_ddl ? alter_all : add_columns)(worker, table, difference->widening, error) != 0)
        return -1;
    if (table->shapes == NULL)
        table->shapes = g_ptr_array_new_with_free_func(schema_unref);
    g_ptr_array_add(table->shapes, schema_ref(schema));
    return 0;
}

int follow_relax(struct worker *worker, struct applied_table *table, const struct schema *schema,
                 struct error *error)
{
    g_auto(comparison_t) comparison = {0};
    struct error ignored;

    if (compare(worker, present_shape(table), schema, false, &comparison, &ignored) != 0)
        return 0;

    const GArray *widening = comparison.difference.widening;
    for (guint i = 0; i < widening->len; i++) {
        struct alteration alteration = g_array_index(widening, struct alteration, i);
        if (alteration.kind == ALTER_RELAX && alter(worker, table, alteration, error) != 0)
            return -1;
    }
    return 0;
}

/* Where a source logs no statement, it cannot tell its own DDL from an applier's either. In a ring,
 * a drop could then come back and hit what has taken the name since. */
static bool may_drop(const struct worker *worker, const struct applied_table *table)
{
    return config_is(worker->job->config, "ddl", "follow") && !table->is_left_alone &&
           (table->has_statement || !worker->report.is_in_ring);
}

/* Other sources may still send rows of the old shape. */
static int narrow(struct worker *worker, struct applied_table *table,
                  const struct comparison *comparison, struct error *error)
{
    const GArray *alterations = comparison->difference.narrowing;
    int shares =
        alterations->len > 0 ? ledger_is_shared(worker->ledger, comparison->new->to, error) : 0;

    for (guint i = 0; shares >= 0 && i < alterations->len; i++) {
        struct alteration alteration = g_array_index(alterations, struct alteration, i);
        if ((alteration.kind != ALTER_DROP || (may_drop(worker, table) && !shares)) &&
            alter(worker, table, alteration, error) != 0)
            return -1;
    }
    return MIN(shares, 0);
}

/* Every schema that the target's table has been made for. */
static GPtrArray *all_shapes(const struct applied_table *table)
{
    GPtrArray *shapes = g_ptr_array_new_with_free_func(schema_unref);

    if (table->state.schema != NULL)
        g_ptr_array_add(shapes, schema_ref(table->state.schema));
    for (guint i = 0; table->shapes != NULL && i < table->shapes->len; i++)
        g_ptr_array_add(shapes, schema_ref(table->shapes->pdata[i]));
    return shapes;
}

static int narrow_from(struct worker *worker, struct applied_table *table, const GPtrArray *shapes,
                       const struct schema *new, struct error *error)
{
    for (guint i = 0; i < shapes->len; i++) {
        g_auto(comparison_t) comparison = {0};
        if (!difference_is_none(shapes->pdata[i], new) &&
            (compare(worker, shapes->pdata[i], new, false, &comparison, error) != 0 ||
             narrow(worker, table, &comparison, error) != 0))
            return -1;
    }
    return 0;
}

/* A schema with only the table's names on the target. */
static struct schema *name_of(const struct applied_table *table)
{
    return schema_seal(schema_new("", table->state.namespace, table->state.name));
}

/* Returns 1 or 0, or -1. The rows of a retired shard outlast the record of their writer. */
static int holds_others(struct worker *worker, struct applied_table *table,
                        const struct schema *name, struct error *error)
{
    int shares = ledger_is_shared(worker->ledger, name, error);

    if (shares != 0 || config_text(worker->job->config, "tag") == NULL ||
        present_shape(table) == NULL)
        return shares;
    table_unbind(worker, table);
    if (table_bind(worker, table, present_shape(table), error) != 0)
        return error->class == ERROR_CONFLICT ? 0 : -1;
    return table_has_others_rows(worker, table, error);
}

/* With a tag, only its own rows go while others write to the table. */
static int drop(struct worker *worker, struct applied_table *table, struct error *error)
{
    g_autoptr(schema_ref_t) name = name_of(table);
    const struct schema *shape = present_shape(table);

    if (!may_drop(worker, table))
        return 0;

    int shares = holds_others(worker, table, name, error);
    if (shares < 0)
        return -1;
    if (shares && config_text(worker->job->config, "tag") == NULL)
        return 0;
    if (shares ? shape != NULL && table_bind(worker, table, shape, error) != 0
               : alter(worker, table, (struct alteration){ALTER_DROP_TABLE, .table = name},
                       error) != 0)
        return -1;
    return table_store_state(worker, table, NULL, shares && shape != NULL, error);
}

int follow_drop(struct worker *worker, struct applied_table *table, struct error *error)
{
    table->has_statement = table->is_left_alone = false;
    return drop(worker, table, error);
}

int follow_check_drop(struct worker *worker, const struct applied_table *table, struct error *error)
{
    g_autoptr(schema_ref_t) name = name_of(table);

    if (!may_drop(worker, table) || config_text(worker->job->config, "tag") != NULL ||
        ledger_check_unshared(worker->ledger, "dropping", name, error) == 0)
        return 0;
    return error->code == EBUSY
               ? error_hint(error, "set `ddl = keep` and restart, or skip this transaction")
               : -1;
}

static int settle(struct worker *worker, struct applied_table *table, struct schema *newest,
                  struct error *error)
{
    g_autoptr(GPtrArray) shapes = all_shapes(table);
    struct copy_state state = table->state;

    if (!table_is_followed(worker, table))
        return 0;
    if (newest->columns->len == 0)
        return drop(worker, table, error);
    /* Columns that an older event lacks are yet to come, and the target may have their values. */
    if (state.point[0] == '\0' && state.schema != NULL && table->judged_trx <= state.trx) {
        g_ptr_array_remove_index(shapes, 0);
        state.trx = 0;
    }
    if (follow_alters(worker) && !table->is_left_alone &&
        narrow_from(worker, table, shapes, newest, error) != 0)
        return -1;
    if (table->shapes == NULL && state.schema != NULL && is_made_for(table, newest) &&
        state.schema->cascades->len == 0 && newest->cascades->len == 0)
        return 0;
    state.schema = newest;
    state.debt = NULL;
    return table_store_state(worker, table, &state, false, error);
}

void follow_note(struct worker *worker, struct applied_table *table, const struct change *ddl,
                 bool is_left_alone)
{
    if (table->newest == NULL)
        g_ptr_array_add(worker->unsettled, table);
    schema_unref(table->newest);
    table->newest = schema_ref(ddl->schema);
    table->has_statement = ddl->sql.data != NULL;
    table->is_left_alone = is_left_alone;
}

/* A source may log a ddl event late, so the rows that follow it have the last word. */
static const struct schema *final_shape(const struct applied_table *table)
{
    return table->latest != NULL ? table->latest : table->newest;
}

int follow_record(struct worker *worker, struct error *error)
{
    for (guint i = 0; i < worker->unsettled->len; i++) {
        struct applied_table *table = worker->unsettled->pdata[i];
        if (table_is_followed(worker, table) &&
            debt_record(worker, table, final_shape(table), error) != 0)
            return -1;
    }
    return 0;
}

int follow_settle(struct worker *worker, struct error *error)
{
    while (worker->unsettled->len > 0) {
        struct applied_table *table = g_ptr_array_steal_index_fast(worker->unsettled, 0);
        g_autoptr(schema_ref_t) newest = schema_ref(final_shape(table));
        g_clear_pointer(&table->newest, schema_unref);
        if (settle(worker, table, newest, error) != 0 || debt_clear(worker, table, error) != 0)
            return -1;
    }
    return 0;
}

void follow_forget(struct worker *worker)
{
    for (guint i = 0; i < worker->unsettled->len; i++) {
        struct applied_table *table = worker->unsettled->pdata[i];
        g_clear_pointer(&table->newest, schema_unref);
        g_clear_pointer(&table->state.debt, g_free);
    }
    g_ptr_array_set_size(worker->unsettled, 0);
}

/* Others' rows would not survive a new type or key. It will do if the operator has seen to it. */
static int rewrite_shared(struct worker *worker, struct applied_table *table,
                          const struct comparison *comparison, struct error *error)
{
    if (difference_rewrites(&comparison->difference, ALTER_REKEY))
        return refuse(table, "its key cannot follow, since the target's also has others' rows",
                      "and restart with `ddl = ignore` until the applier has caught up", error);
    if (table_bind(worker, table, comparison->new->from, error) == 0)
        return 0;
    return error_wrap(error, "cannot retype a column of a table that also has others' rows");
}

static int rewrite(struct worker *worker, struct applied_table *table,
                   const struct comparison *comparison, bool has_others, struct error *error)
{
    const struct difference *difference = &comparison->difference;
    bool empties = difference_rewrites(difference, ALTER_RETYPE) ||
                   difference_rewrites(difference, ALTER_REDEFINE) ||
                   difference_rewrites(difference, ALTER_REKEY);
    struct alteration emptying = {ALTER_EMPTY, .table = comparison->new->to};

    if ((empties && !has_others && alter(worker, table, emptying, error) != 0) ||
        alter_all(worker, table, difference->widening, error) != 0)
        return -1;
    return empties && has_others ? rewrite_shared(worker, table, comparison, error)
                                 : alter_all(worker, table, difference->rewriting, error);
}

/* A column that was kept when the source dropped it may come back with another type. */
static int retype_returned(struct worker *worker, struct applied_table *table,
                           const struct comparison *comparison, struct error *error)
{
    const GArray *widening = comparison->difference.widening;
    struct alteration emptying = {ALTER_EMPTY, .table = comparison->new->to};

    if (comparison->old == NULL || table_bind(worker, table, comparison->new->from, error) == 0)
        return 0;
    if (error->class != ERROR_CONFLICT)
        return -1;
    for (guint i = 0; i < widening->len; i++) {
        struct alteration alteration = g_array_index(widening, struct alteration, i);
        if (alteration.kind != ALTER_ADD)
            continue;
        alteration.kind = ALTER_RETYPE;
        if (alter(worker, table, emptying, error) != 0 ||
            alter(worker, table, alteration, error) != 0)
            return -1;
    }
    return 0;
}

/* From here until its copy is done, the table is pending. A column that others' rows use keeps its
 * name. */
static int reshape(struct worker *worker, struct applied_table *table, const struct schema *schema,
                   struct error *error)
{
    g_autoptr(GPtrArray) shapes = all_shapes(table);
    g_autoptr(schema_ref_t) name = name_of(table);
    g_auto(comparison_t) comparison = {0};
    int has_others = config_is(worker->job->config, "copy", "merge")
                         ? 1
                         : holds_others(worker, table, name, error);

    if (has_others < 0 ||
        compare(worker, present_shape(table), schema, !has_others, &comparison, error) != 0 ||
        table_make_pending(worker, table, error) != 0 ||
        rewrite(worker, table, &comparison, has_others, error) != 0 ||
        narrow_from(worker, table, shapes, schema, error) != 0 ||
        (!has_others && retype_returned(worker, table, &comparison, error) != 0))
        return -1;

    struct copy_state state = table->state;
    state.schema = (struct schema *)schema;
    return table_store_state(worker, table, &state, false, error);
}

int follow_reshape(struct worker *worker, struct applied_table *table, const struct schema *schema,
                   struct error *error)
{
    table->has_statement = true;
    table->is_left_alone = false;
    table->trail = NULL;
    g_clear_pointer(&table->trail_before, g_free);
    if (!follow_alters(worker) || !table_is_ours(worker, table))
        return 0;
    if (table->state.schema != NULL ? table->shapes == NULL && is_made_for(table, schema)
                                    : table_bind(worker, table, schema, error) == 0)
        return 0;
    return reshape(worker, table, schema, error);
}
