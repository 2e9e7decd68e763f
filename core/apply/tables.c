#include "core/apply/tables.h"

#include "core/model/render.h"

static void free_table(void *data)
{
    struct applied_table *table = data;

    g_free(table->state.namespace);
    g_free(table->state.name);
    schema_unref(table->to_copy);
    g_free(table);
}

GHashTable *tables_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_table);
}

void table_unbind(struct worker *worker, struct applied_table *table)
{
    g_clear_pointer(&table->bound, worker->ops->close_table);
}

void tables_forget_all(struct worker *worker)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);

    for (GList *each = tables; each != NULL; each = each->next)
        table_unbind(worker, each->data);
    g_ptr_array_set_size(worker->to_copy, 0);
    g_hash_table_remove_all(worker->tables);
}

static struct applied_table *add(struct worker *worker, const char *namespace, const char *name)
{
    struct applied_table *table = g_new0(struct applied_table, 1);

    table->is_selected = *name != '\0' && selection_has(worker->selection, namespace, name);
    table->state.namespace = g_strdup(namespace);
    table->state.name = g_strdup(name);
    g_hash_table_insert(worker->tables, schema_identity(namespace, name), table);
    return table;
}

struct applied_table *tables_get(struct worker *worker, const struct schema *schema)
{
    struct applied_table *table = g_hash_table_lookup(worker->tables, schema->identity);

    return table != NULL ? table : add(worker, schema->namespace, schema->name);
}

void tables_take_state(void *worker, const struct copy_state *state)
{
    struct applied_table *table = add(worker, state->namespace, state->name);

    table->is_stored = true;
    table->state.log_id = state->log_id;
    table->state.trx = state->trx;
    g_strlcpy(table->state.point, state->point, sizeof table->state.point);
}

bool table_is_followed(const struct worker *worker, const struct applied_table *table)
{
    return table->is_stored && table->state.log_id == log_id(worker->job->log);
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

void table_want_copy(struct worker *worker, struct applied_table *table,
                     const struct schema *schema)
{
    if (table->to_copy != NULL)
        return;
    table->to_copy = schema_ref(schema);
    g_ptr_array_add(worker->to_copy, table);
}

int table_bind(struct worker *worker, struct applied_table *table, const struct schema *schema,
               struct error *error)
{
    if (table->bound != NULL && table->bound->schema->fingerprint == schema->fingerprint)
        return 0;
    table_unbind(worker, table);
    table->bound = worker->ops->open_table(worker->target, schema, error);
    if (table->bound == NULL)
        return -1;
    worker->has_triggers |= table->bound->runs_triggers;
    return 0;
}

int table_check_lengths(const struct applied_table *table, struct slice row, struct error *error)
{
    const unsigned *limits = table->bound->length_limits;
    const struct schema *schema = table->bound->schema;
    struct reader values = reader_of(row);

    for (guint i = 0; limits != NULL && i < schema->columns->len; i++) {
        struct slice text = row_next(&values).text;
        if (limits[i] == 0 || text.length <= limits[i] ||
            g_utf8_strlen(text.data, (gssize)text.length) <= limits[i])
            continue;
        g_autofree char *name = render_row_name(schema, row);
        error_set(error, EINVAL,
                  "%s has a value too long for the target's column %s, which takes %u characters",
                  name, schema_column(schema, i)->name, limits[i]);
        error_hint(error, "make that column %s; the applier then goes on by itself",
                   schema_column(schema, i)->type_name);
        error->class = ERROR_CONFLICT;
        return -1;
    }
    return 0;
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

int tables_drop_unselected(struct worker *worker, struct error *error)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);
    const struct apply_position *position = &worker->report.position;

    for (GList *each = tables; each != NULL; each = each->next) {
        struct applied_table *table = each->data;
        if (table->is_selected || !table->is_stored)
            continue;
        if (worker->ops->begin(worker->target, position->trx, error) != 0 ||
            worker->ops->set_copy_state(worker->target, &table->state, NULL, error) != 0 ||
            worker->ops->commit(worker->target, position, error) != 0)
            return -1;
        table->is_stored = false;
    }
    return 0;
}
