#include "connectors/mysql/ddl/outcome_list.h"

static void clear_outcome(void *data)
{
    struct outcome *outcome = data;

    g_free(outcome->table.database);
    g_free(outcome->table.name);
    definition_free(outcome->definition);
}

void outcome_list_start(struct outcome_list *list, GHashTable *before)
{
    *list = (struct outcome_list){
        .before = before,
        .outcomes = g_array_new(FALSE, FALSE, sizeof(struct outcome)),
        .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    g_array_set_clear_func(list->outcomes, clear_outcome);
}

/* A foreign key may have spelled its parent's columns in another letter case. */
static void spell_parent_columns(const struct outcome_list *list, const struct definition *child)
{
    for (guint i = 0; child != NULL && i < child->foreign_keys->len; i++) {
        const struct foreign_key *key = &g_array_index(child->foreign_keys, struct foreign_key, i);
        const struct definition *parent =
            outcome_list_find(list, (struct table_name){key->parent_database, key->parent_name});
        if (parent != NULL)
            ddl_spell_columns(parent, key->parent_columns);
    }
}

GArray *outcome_list_finish(struct outcome_list *list)
{
    for (guint i = 0; i < list->outcomes->len; i++)
        spell_parent_columns(list, outcome_at(list->outcomes, i)->definition);
    g_hash_table_unref(list->places);
    return list->outcomes;
}

static struct outcome *find_outcome(const struct outcome_list *list, const char *identity)
{
    const guint *place = g_hash_table_lookup(list->places, identity);

    return place != NULL ? outcome_at(list->outcomes, *place) : NULL;
}

bool outcome_list_has(const struct outcome_list *list, struct table_name table)
{
    g_autofree char *identity = schema_identity(table.database, table.name);
    const struct outcome *outcome = find_outcome(list, identity);

    return outcome != NULL ? outcome->kind != OUTCOME_DROPPED
                           : g_hash_table_contains(list->before, identity);
}

const struct definition *outcome_list_find(const struct outcome_list *list, struct table_name table)
{
    g_autofree char *identity = schema_identity(table.database, table.name);
    const struct outcome *outcome = find_outcome(list, identity);

    return outcome != NULL ? outcome->definition : g_hash_table_lookup(list->before, identity);
}

void outcome_list_put(struct outcome_list *list, enum outcome_kind kind, struct table_name table,
                      struct definition *definition)
{
    g_autofree char *identity = schema_identity(table.database, table.name);
    struct outcome *earlier = find_outcome(list, identity);
    struct outcome outcome = {
        .kind = definition != NULL || kind == OUTCOME_DROPPED ? kind : OUTCOME_REWRITTEN,
        .table = {g_strdup(table.database), g_strdup(table.name)},
        .definition = definition,
    };

    if (earlier != NULL) {
        clear_outcome(earlier);
        *earlier = outcome;
        return;
    }
    g_hash_table_insert(list->places, g_steal_pointer(&identity),
                        g_memdup2(&list->outcomes->len, sizeof(guint)));
    g_array_append_val(list->outcomes, outcome);
}

/* A change to a parent: a new name, or else a plan that may rename columns. */
struct parent_change {
    struct table_name parent;
    struct table_name new_name;
    const struct ddl_plan *plan;
};

static bool is_child(const struct definition *table, struct table_name parent)
{
    for (guint i = 0; table != NULL && i < table->foreign_keys->len; i++) {
        if (ddl_refers_to(&g_array_index(table->foreign_keys, struct foreign_key, i), parent))
            return true;
    }
    return false;
}

static bool follow(struct definition *child, const struct parent_change *change)
{
    bool has_changed = false;

    for (guint i = 0; i < child->foreign_keys->len; i++) {
        struct foreign_key *key = &g_array_index(child->foreign_keys, struct foreign_key, i);
        if (!ddl_refers_to(key, change->parent))
            continue;
        if (change->plan != NULL) {
            has_changed |= ddl_rename_columns(change->plan, key->parent_columns);
            continue;
        }
        g_free(key->parent_database);
        g_free(key->parent_name);
        key->parent_database = g_strdup(change->new_name.database);
        key->parent_name = g_strdup(change->new_name.name);
        has_changed = true;
    }
    return has_changed;
}

/* In order, so that a statement gives the same outcomes whenever it is read. */
static GList *sorted(GList *identities)
{
    return g_list_sort(identities, (GCompareFunc)strcmp);
}

/* Those of the tables that the statement has not touched yet. */
static void retarget_children(struct outcome_list *list, const struct parent_change *change)
{
    g_autoptr(GList) children = NULL;
    GHashTableIter tables;
    void *identity = NULL;
    void *table = NULL;

    g_hash_table_iter_init(&tables, list->before);
    while (g_hash_table_iter_next(&tables, &identity, &table)) {
        if (is_child(table, change->parent) && find_outcome(list, identity) == NULL)
            children = g_list_prepend(children, identity);
    }
    children = sorted(children);
    for (const GList *link = children; link != NULL; link = link->next) {
        g_autoptr(definition_t) child =
            definition_copy(g_hash_table_lookup(list->before, link->data));
        struct table_name name = {child->database, child->name};
        if (follow(child, change))
            outcome_list_put(list, OUTCOME_RETARGETED, name, g_steal_pointer(&child));
    }
}

void outcome_list_rename(struct outcome_list *list, struct table_name from, struct table_name to)
{
    const struct definition *old = outcome_list_find(list, from);
    struct definition *table = old != NULL ? definition_copy(old) : NULL;
    struct parent_change change = {from, .new_name = to};

    if (table != NULL)
        ddl_rename_table(table, to);
    outcome_list_put(list, OUTCOME_DROPPED, from, NULL);
    outcome_list_put(list, OUTCOME_REWRITTEN, to, table);
    for (guint i = 0; i < list->outcomes->len; i++) {
        if (outcome_at(list->outcomes, i)->definition != NULL)
            follow(outcome_at(list->outcomes, i)->definition, &change);
    }
    retarget_children(list, &change);
}

void outcome_list_rename_columns(struct outcome_list *list, const struct ddl_plan *plan)
{
    retarget_children(list, &(struct parent_change){plan->table, .plan = plan});
}

void outcome_list_drop_database(struct outcome_list *list, const char *database)
{
    g_autofree char *prefix = schema_identity(database, "");
    g_autoptr(GList) identities = sorted(g_hash_table_get_keys(list->before));

    for (const GList *link = identities; link != NULL; link = link->next) {
        char *identity = link->data;
        if (g_str_has_prefix(identity, prefix))
            outcome_list_put(list, OUTCOME_DROPPED,
                             (struct table_name){(char *)database, identity + strlen(prefix)},
                             NULL);
    }
}
