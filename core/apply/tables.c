#include "core/apply/tables.h"

#include "core/apply/delivery.h"
#include "core/apply/laggards.h"
#include "core/apply/resolver.h"
#include "core/apply/retelling.h"
#include "core/apply/scope.h"
#include "core/apply/trail.h"
#include "core/model/fit.h"

static void free_table(void *data)
{
    struct applied_table *table = data;

    copy_state_clear(&table->state);
    schema_unref(table->to_copy);
    schema_unref(table->latest);
    schema_unref(table->newest);
    g_clear_pointer(&table->shapes, g_ptr_array_unref);
    g_free(table->trail_before);
    g_free(table);
}

void tables_init(struct worker *worker)
{
    worker->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_table);
    worker->destinations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    worker->to_copy = g_ptr_array_new();
    worker->unsettled = g_ptr_array_new();
    worker->to_lag = g_ptr_array_new();
    worker->laggards = g_array_new(FALSE, FALSE, sizeof(struct laggard));
    worker->trails = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void table_unbind(struct worker *worker, struct applied_table *table)
{
    if (table->bound != NULL)
        worker->ops->close_table(g_steal_pointer(&table->bound));
    g_clear_pointer(&table->projection, projection_free);
}

void tables_forget_all(struct worker *worker)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);

    for (GList *each = tables; each != NULL; each = each->next)
        table_unbind(worker, each->data);
    g_ptr_array_set_size(worker->to_copy, 0);
    g_ptr_array_set_size(worker->unsettled, 0);
    g_ptr_array_set_size(worker->to_lag, 0);
    g_array_set_size(worker->laggards, 0);
    g_hash_table_remove_all(worker->destinations);
    g_hash_table_remove_all(worker->tables);
}

void tables_clear(struct worker *worker)
{
    tables_forget_all(worker);
    g_ptr_array_unref(worker->to_copy);
    g_ptr_array_unref(worker->unsettled);
    g_ptr_array_unref(worker->to_lag);
    g_array_unref(worker->laggards);
    g_hash_table_unref(worker->trails);
    g_hash_table_unref(worker->destinations);
    g_hash_table_unref(worker->tables);
}

static struct applied_table *add(struct worker *worker, const char *namespace, const char *name)
{
    struct applied_table *table = g_new0(struct applied_table, 1);
    struct copy_state *state = &table->state;

    table->is_selected = *name != '\0' && selection_has(worker->selection, namespace, name);
    state->source_namespace = g_strdup(namespace);
    state->source_name = g_strdup(name);
    rules_name_table(worker->rules, namespace, name, &state->namespace, &state->name);
    g_hash_table_insert(worker->tables, schema_identity(namespace, name), table);
    return table;
}

struct applied_table *tables_get(struct worker *worker, const struct schema *schema)
{
    struct applied_table *table = g_hash_table_lookup(worker->tables, schema->identity);

    return table != NULL ? table : add(worker, schema->namespace, schema->name);
}

struct applied_table *tables_get_named(struct worker *worker, const char *namespace,
                                       const char *name)
{
    g_autofree char *identity = schema_identity(namespace, name);
    struct applied_table *table = g_hash_table_lookup(worker->tables, identity);

    return table != NULL ? table : add(worker, namespace, name);
}

/* Returns the table that has the name on the target: this one, unless another came first. */
static const struct applied_table *claim_destination(struct worker *worker,
                                                     struct applied_table *table)
{
    g_autofree char *identity = schema_identity(table->state.namespace, table->state.name);
    const struct applied_table *first = g_hash_table_lookup(worker->destinations, identity);

    if (first == NULL)
        g_hash_table_insert(worker->destinations, g_steal_pointer(&identity), table);
    return first != NULL ? first : table;
}

static int check_destination(struct worker *worker, struct applied_table *table,
                             struct error *error)
{
    const struct copy_state *own = &table->state;
    const struct copy_state *other = &claim_destination(worker, table)->state;

    if (other == own)
        return 0;
    error_set(error, EEXIST, "%s.%s and %s.%s would collide as %s.%s on the target",
              other->source_namespace, other->source_name, own->source_namespace, own->source_name,
              own->namespace, own->name);
    error_hint(error, "exclude one, or give it another name: rename = %s.%s -> %s.%s_%s",
               own->source_namespace, own->source_name, own->namespace, own->source_namespace,
               own->source_name);
    error->class = ERROR_CONFLICT;
    return -1;
}

void table_take_state(struct applied_table *table, const struct copy_state *state)
{
    struct copy_state old = table->state;

    table->state = *state;
    table->state.namespace = old.namespace;
    table->state.name = old.name;
    table->state.source_namespace = old.source_namespace;
    table->state.source_name = old.source_name;
    table->state.schema = state->schema != NULL ? schema_ref(state->schema) : NULL;
    schema_unref(old.schema);
    table->state.debt = g_strdup(state->debt);
    g_free(old.debt);
    table->is_stored = true;
    table->judged_trx = table->fitting = 0;
    g_clear_pointer(&table->shapes, g_ptr_array_unref);
}

int table_store_state(struct worker *worker, struct applied_table *table,
                      const struct copy_state *state, bool empties, struct error *error)
{
    const struct apply_position *position = &worker->report.position;

    if (ledger_begin(worker->ledger, position->trx, error) != 0 ||
        ledger_set_state(worker->ledger, table->is_stored ? &table->state : NULL, state, error) !=
            0 ||
        (empties && table_empty_own(worker, table, trail_start(worker, table), error) != 0) ||
        ledger_commit(worker->ledger, position, error) != 0)
        return -1;
    if (state != NULL)
        table_take_state(table, state);
    table->is_stored = state != NULL;
    return 0;
}

struct copy_state table_pending_state(const struct worker *worker,
                                      const struct applied_table *table)
{
    struct copy_state state = table->state;

    state.log_id = log_id(worker->job->log);
    state.trx = 0;
    state.point[0] = '\0';
    state.is_pending = true;
    return state;
}

int table_make_pending(struct worker *worker, struct applied_table *table, struct error *error)
{
    struct copy_state state = table_pending_state(worker, table);

    if (check_destination(worker, table, error) != 0 ||
        worker->delivery->set_state(worker, table->is_stored ? &table->state : NULL, &state,
                                    error) != 0)
        return -1;
    table_take_state(table, &state);
    return 0;
}

void tables_take_states(struct worker *worker, GArray *states)
{
    for (guint i = states->len; i-- > 0;) {
        const struct copy_state *state = &g_array_index(states, struct copy_state, i);
        struct applied_table *table =
            tables_get_named(worker, state->source_namespace, state->source_name);
        if (!table->is_selected || strcmp(table->state.namespace, state->namespace) != 0 ||
            strcmp(table->state.name, state->name) != 0)
            continue;
        claim_destination(worker, table);
        table_take_state(table, state);
        g_array_remove_index_fast(states, i);
    }
}

int tables_drop_states(struct worker *worker, const GArray *states, struct error *error)
{
    for (guint i = 0; i < states->len; i++) {
        if (worker->delivery->set_state(worker, &g_array_index(states, struct copy_state, i), NULL,
                                        error) != 0)
            return -1;
    }
    return 0;
}

bool table_is_followed(const struct worker *worker, const struct applied_table *table)
{
    return table_is_ours(worker, table) && !table->state.is_pending;
}

bool table_is_ours(const struct worker *worker, const struct applied_table *table)
{
    return table->is_stored && table->state.log_id == log_id(worker->job->log);
}

bool table_is_unfilled(const struct applied_table *table)
{
    return table->is_stored && table->state.log_id == 0 && table->state.schema != NULL;
}

bool table_copy_holds(const struct worker *worker, struct applied_table *table,
                      const struct event *event)
{
    const struct copy_state *state = &table->state;

    if (table->judged_trx != event->trx) {
        table->judged_trx = event->trx;
        /* A gap may be logged ahead of its cause, so only a copy made afterwards holds it. */
        table->is_in_copy = state->point[0] != '\0' && state->log_id == log_id(worker->job->log) &&
                            (event->trx <= state->trx ||
                             worker->source->compare_positions(event->position, state->point) < 0);
    }
    return table->is_in_copy && (event->change.op != OP_GAP || event->trx <= state->trx);
}

const struct applied_table *tables_find_holder(struct worker *worker, const struct event *event)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);

    for (GList *each = tables; each != NULL; each = each->next) {
        if (table_is_followed(worker, each->data) && table_copy_holds(worker, each->data, event))
            return each->data;
    }
    return NULL;
}

struct schema *table_source_name(const struct applied_table *table, const char *dialect)
{
    return schema_seal(
        schema_new(dialect, table->state.source_namespace, table->state.source_name));
}

void table_note_schema(struct applied_table *table, const struct schema *schema)
{
    struct schema *old = table->latest;

    table->latest = schema->columns->len > 0 ? schema_ref(schema) : NULL;
    schema_unref(old);
}

void tables_forget_wishes(struct worker *worker)
{
    for (guint i = 0; i < worker->to_copy->len; i++)
        g_clear_pointer(&((struct applied_table *)worker->to_copy->pdata[i])->to_copy,
                        schema_unref);
    g_ptr_array_set_size(worker->to_copy, 0);
}

void table_want_copy(struct worker *worker, struct applied_table *table,
                     const struct schema *schema)
{
    if (table->to_copy != NULL)
        return;
    table->to_copy = schema_ref(schema);
    g_ptr_array_add(worker->to_copy, table);
}

void table_end_aside(struct worker *worker, struct applied_table *table)
{
    g_autoptr(schema_ref_t) name = table_source_name(table, "");

    table->is_aside = false;
    table->owed_from = 0;
    if (table->state.is_pending)
        table_want_copy(worker, table, table->latest != NULL ? table->latest : name);
}

bool table_is_bound_to(const struct applied_table *table, const struct schema *schema)
{
    return table->bound != NULL && table->projection->from->fingerprint == schema->fingerprint;
}

int table_project(struct worker *worker, struct applied_table *table, const struct schema *schema,
                  struct error *error)
{
    table_unbind(worker, table);
    if (check_destination(worker, table, error) != 0)
        return -1;
    table->projection = projection_new(worker->rules, schema, error);
    return table->projection != NULL ? 0 : -1;
}

/* As when the source has detached a partition: the target's parent would show both tables' rows. */
static int check_ancestors(struct worker *worker, const struct applied_table *table,
                           struct error *error)
{
    for (char **identity = table->bound->ancestors; identity != NULL && *identity != NULL;
         identity++) {
        const struct applied_table *parent = g_hash_table_lookup(worker->destinations, *identity);
        if (parent == NULL)
            continue;
        g_autoptr(schema_ref_t) origin = table_source_name(parent, "");
        if (!apply_job_captures(worker->job, origin))
            continue;
        error_set(error, EINVAL, "%s is a partition of %s.%s on the target, but not on the source",
                  table->bound->schema->label, parent->state.namespace, parent->state.name);
        error_hint(error, "detach it there too, and the applier goes on by itself");
        return error_as_conflict(error);
    }
    return 0;
}

int table_bind(struct worker *worker, struct applied_table *table, const struct schema *schema,
               struct error *error)
{
    if (table_is_bound_to(table, schema))
        return 0;
    if (table_project(worker, table, schema, error) != 0)
        return -1;
    table->bound = worker->ops->open_table(worker->target, table->projection->to, error);
    if (table->bound == NULL)
        return -1;
    worker->has_triggers |= table->bound->runs_triggers;
    if (check_ancestors(worker, table, error) == 0 &&
        resolver_check_table(worker->resolver, table, error) == 0 &&
        retelling_check_cascades(worker, error) == 0)
        return 0;
    table_unbind(worker, table);
    return -1;
}

int table_check_values(const struct applied_table *table, struct slice row, struct error *error)
{
    if (table->bound->extents == NULL)
        return 0;
    return fit_check_row(table->bound->schema, table->bound->extents, row,
                         table->projection->from->label, error);
}

/* By trx first, since positions may start lower after a skipped gap. */
static bool is_later(const struct worker *worker, const struct copy_state *a,
                     const struct copy_state *b)
{
    return a->trx != b->trx ? a->trx > b->trx
                            : worker->source->compare_positions(a->point, b->point) > 0;
}

const char *tables_agreeing_point(const struct worker *worker)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);
    const char *first = NULL;
    const struct copy_state *latest = NULL;
    bool differ = false;

    for (GList *each = tables; each != NULL; each = each->next) {
        const struct applied_table *table = each->data;
        const char *point = table->state.point;
        if (!table_is_followed(worker, table))
            continue;
        first = first != NULL ? first : point;
        differ |= strcmp(first, point) != 0;
        if (*point != '\0' && (latest == NULL || is_later(worker, &table->state, latest)))
            latest = &table->state;
    }
    return differ && latest != NULL ? latest->point : NULL;
}
