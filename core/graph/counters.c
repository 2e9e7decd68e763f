#include "core/graph/counters.h"

#include "core/engine/counter.h"
#include "core/graph/applier.h"
#include "core/model/selection.h"
#include "core/rules/projection.h"

struct side {
    const struct counter_ops *ops;
    const struct config *connection;
    GPtrArray *tables;
    GPtrArray *counters;
    GPtrArray *concerned; /* those of them to read, or to advance */
};

struct carriage {
    struct side source;
    struct side target;
    struct rules *rules;
    struct selection *selection;
    GHashTable *origins;    /* a target's table -> the source's */
    GHashTable *namespaces; /* in which the source's tables are */
    GHashTable *by_name;    /* the target's name for it -> the source's counter */
};

static char *name_of_column(const struct schema *table, const char *column)
{
    return schema_identity(table->identity, column);
}

static int project_tables(struct carriage *carriage, struct error *error)
{
    for (guint i = 0; i < carriage->source.tables->len; i++) {
        struct schema *from = carriage->source.tables->pdata[i];
        struct projection *projection = projection_new(carriage->rules, from, error);
        if (projection == NULL)
            return -1;
        g_ptr_array_add(carriage->target.tables, schema_ref(projection->to));
        g_hash_table_insert(carriage->origins, projection->to, from);
        g_hash_table_add(carriage->namespaces, from->namespace);
        projection_free(projection);
    }
    return 0;
}

static int list(struct task *task, struct side *side, struct error *error)
{
    if (side->ops == NULL)
        return 0;
    return side->ops->list(task, side->connection, side->tables, side->counters, error);
}

/* A column's counter goes by the source's names, and a sequence of its own by the target's. That
 * counts if it is chosen as a table would be, or is in a schema with a chosen table. */
static void index_source(struct carriage *carriage)
{
    for (guint i = 0; i < carriage->source.counters->len; i++) {
        struct counter *counter = carriage->source.counters->pdata[i];
        g_autofree char *namespace = NULL;
        g_autofree char *name = NULL;
        if (counter->table != NULL) {
            g_hash_table_insert(carriage->by_name,
                                name_of_column(counter->table, counter->column->name), counter);
        } else if (g_hash_table_contains(carriage->namespaces, counter->namespace) ||
                   selection_has(carriage->selection, counter->namespace, counter->name)) {
            rules_name_table(carriage->rules, counter->namespace, counter->name, &namespace, &name);
            g_hash_table_insert(carriage->by_name, schema_identity(namespace, name), counter);
        }
    }
}

/* The source's counter for one of the target's, or NULL. */
static struct counter *counterpart(const struct carriage *carriage, const struct counter *counter)
{
    const struct column *column = counter->column;
    g_autofree char *name =
        column == NULL
            ? schema_identity(counter->namespace, counter->name)
            : name_of_column(g_hash_table_lookup(carriage->origins, counter->table),
                             column->source_name != NULL ? column->source_name : column->name);
    struct counter *found = g_hash_table_lookup(carriage->by_name, name);

    return found != NULL && found->descends == counter->descends ? found : NULL;
}

static void pair_up(struct carriage *carriage)
{
    g_autoptr(GHashTable) paired = g_hash_table_new(NULL, NULL);

    index_source(carriage);
    for (guint i = 0; i < carriage->target.counters->len; i++) {
        struct counter *counter = carriage->target.counters->pdata[i];
        struct counter *original = counterpart(carriage, counter);
        if (original != NULL && g_hash_table_add(paired, original))
            g_ptr_array_add(carriage->source.concerned, original);
        if (original != NULL || counter->table != NULL)
            g_ptr_array_add(carriage->target.concerned, counter);
    }
}

static int carry(struct task *task, struct carriage *carriage, struct error *error)
{
    struct side *source = &carriage->source;
    struct side *target = &carriage->target;

    if (carriage->rules == NULL || project_tables(carriage, error) != 0)
        return -1;
    if (list(task, source, error) != 0 || list(task, target, error) != 0)
        return error_wrap(error, "cannot list the counters");
    pair_up(carriage);
    if (source->ops != NULL &&
        source->ops->read(task, source->connection, source->concerned, error) != 0)
        return error_wrap(error, "cannot read the source's counters");
    for (guint i = 0; i < target->concerned->len; i++) {
        struct counter *counter = target->concerned->pdata[i];
        const struct counter *original = counterpart(carriage, counter);
        counter->last = original != NULL ? g_strdup(original->last) : NULL;
    }
    if (target->ops->advance(task, target->connection, target->concerned, error) != 0)
        return error_wrap(error, "cannot move the target's counters");
    return 0;
}

static struct side new_side(const struct config *connection, GPtrArray *tables)
{
    return (struct side){connector_of(connection)->counters, connection, tables, counters_new(),
                         g_ptr_array_new()};
}

static void clear_side(struct side *side)
{
    g_ptr_array_unref(side->concerned);
    g_ptr_array_unref(side->counters);
    g_ptr_array_unref(side->tables);
}

int counters_carry_over(struct task *task, const struct apply_job *job, struct counter_tally *tally,
                        struct error *error)
{
    if (connector_of(job->target)->counters == NULL)
        return 0;

    struct carriage carriage = {
        new_side(job->source, applier_tables_named(job->config, job->tables, NULL, error)),
        new_side(job->target, g_ptr_array_new_with_free_func(schema_unref)),
        rules_new(job->config, job->source, job->target, error),
        selection_new(job->config),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    int result = carry(task, &carriage, error);

    tally->set = carriage.target.concerned->len;
    tally->missing = g_hash_table_size(carriage.by_name) - carriage.source.concerned->len;
    g_hash_table_unref(carriage.by_name);
    g_hash_table_unref(carriage.namespaces);
    g_hash_table_unref(carriage.origins);
    selection_free(carriage.selection);
    g_clear_pointer(&carriage.rules, rules_free);
    clear_side(&carriage.target);
    clear_side(&carriage.source);
    return result;
}
