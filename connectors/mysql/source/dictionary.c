#include "connectors/mysql/source/dictionary.h"

#include "connectors/mysql/source/server.h"

struct reference {
    const struct definition *child;
    const struct foreign_key *key;
};

static void free_known(void *data)
{
    definition_free(((struct known_table *)data)->definition);
    g_free(data);
}

static GHashTable *new_by_identity(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

void dictionary_init(struct dictionary *dictionary, struct client *client,
                     const struct selection *chosen)
{
    *dictionary = (struct dictionary){client, chosen, new_by_identity(free_known),
                                      new_by_identity(NULL), .ahead = new_by_identity(NULL)};
}

void dictionary_clear(struct dictionary *dictionary)
{
    g_clear_pointer(&dictionary->children, g_hash_table_unref);
    g_clear_pointer(&dictionary->ahead, g_hash_table_unref);
    g_clear_pointer(&dictionary->settled, g_hash_table_unref);
    g_clear_pointer(&dictionary->tables, g_hash_table_unref);
}

const struct known_table *dictionary_get(const struct dictionary *dictionary, const char *database,
                                         const char *name)
{
    g_autofree char *identity = schema_identity(database, name);

    return g_hash_table_lookup(dictionary->tables, identity);
}

static const struct foreign_key *key_at(const struct definition *table, guint index)
{
    return &g_array_index(table->foreign_keys, struct foreign_key, index);
}

static bool acts(const struct foreign_key *key)
{
    return key->on_delete != CASCADE_NOTHING || key->on_update != CASCADE_NOTHING;
}

void dictionary_remove(struct dictionary *dictionary, const char *database, const char *name)
{
    g_autofree char *identity = schema_identity(database, name);
    const struct known_table *old = g_hash_table_lookup(dictionary->tables, identity);

    if (old != NULL && old->definition->foreign_keys->len > 0)
        g_clear_pointer(&dictionary->children, g_hash_table_unref);
    g_hash_table_remove(dictionary->settled, identity);
    g_hash_table_remove(dictionary->ahead, identity);
    g_hash_table_remove(dictionary->tables, identity);
}

struct known_table *dictionary_put(struct dictionary *dictionary, struct definition *definition,
                                   const struct coordinates *since)
{
    char *identity = schema_identity(definition->database, definition->name);
    struct known_table known = {definition,
                                .since = since != NULL ? *since : (struct coordinates){0}};

    dictionary_remove(dictionary, definition->database, definition->name);
    if (definition->foreign_keys->len > 0)
        g_clear_pointer(&dictionary->children, g_hash_table_unref);
    g_hash_table_insert(dictionary->settled, g_strdup(identity), since == NULL ? definition : NULL);
    if (since != NULL)
        g_hash_table_add(dictionary->ahead, g_strdup(identity));

    struct known_table *kept = g_memdup2(&known, sizeof known);
    g_hash_table_insert(dictionary->tables, identity, kept);
    return kept;
}

void dictionary_settle(struct dictionary *dictionary, const struct coordinates *place)
{
    GHashTableIter each;
    char *identity;

    g_hash_table_iter_init(&each, dictionary->ahead);
    while (g_hash_table_iter_next(&each, (void **)&identity, NULL)) {
        struct known_table *known = g_hash_table_lookup(dictionary->tables, identity);
        if (coordinates_compare(place, &known->since) < 0)
            continue;
        g_hash_table_iter_steal(&each);
        g_hash_table_insert(dictionary->settled, identity, known->definition);
    }
}

/* Returns whether the parent is new to the index. */
static bool add_reference(GHashTable *children, struct reference reference)
{
    char *parent = schema_identity(reference.key->parent_database, reference.key->parent_name);
    GArray *references = g_hash_table_lookup(children, parent);
    bool is_new = references == NULL;

    if (is_new)
        g_hash_table_insert(children, parent,
                            references = g_array_new(FALSE, FALSE, sizeof(struct reference)));
    else
        g_free(parent);
    g_array_append_val(references, reference);
    return is_new;
}

static bool is_chosen(const struct dictionary *dictionary, const struct definition *table)
{
    return server_table_is_chosen(dictionary->chosen, table->database, table->name);
}

static int compare_tables(const void *a, const void *b)
{
    const struct definition *one = *(struct definition *const *)a;
    const struct definition *other = *(struct definition *const *)b;
    int order = strcmp(one->database, other->database);

    return order != 0 ? order : strcmp(one->name, other->name);
}

/* Climbs from the chosen tables to their ancestors, in an order that does not depend on chance. */
static GHashTable *children_of_all(struct dictionary *dictionary)
{
    if (dictionary->children != NULL)
        return dictionary->children;

    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    struct known_table *known;
    GHashTableIter each;
    dictionary->children = new_by_identity((GDestroyNotify)g_array_unref);
    g_hash_table_iter_init(&each, dictionary->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&known)) {
        if (known->definition->foreign_keys->len > 0 && is_chosen(dictionary, known->definition))
            g_ptr_array_add(reached, known->definition);
    }
    g_ptr_array_sort(reached, compare_tables);
    for (guint i = 0; i < reached->len; i++) {
        const struct definition *child = reached->pdata[i];
        for (guint j = 0; j < child->foreign_keys->len; j++) {
            const struct foreign_key *key = key_at(child, j);
            if (!acts(key) || !add_reference(dictionary->children, (struct reference){child, key}))
                continue;

            const struct known_table *parent =
                dictionary_get(dictionary, key->parent_database, key->parent_name);
            if (parent != NULL && !is_chosen(dictionary, parent->definition))
                g_ptr_array_add(reached, parent->definition);
        }
    }
    return dictionary->children;
}

GList *dictionary_ancestors(struct dictionary *dictionary)
{
    return g_hash_table_get_keys(children_of_all(dictionary));
}

bool dictionary_cascades_from(struct dictionary *dictionary, const char *database, const char *name)
{
    g_autofree char *identity = schema_identity(database, name);

    return g_hash_table_contains(children_of_all(dictionary), identity);
}

/* A table that is not chosen must not stop the channel by being broken or strange. */
static bool can_do_without(const struct dictionary *dictionary, const char *database,
                           const char *name, const struct error *failure)
{
    return failure->code == EACCES ||
           ((failure->code == ENOTSUP || failure->class == ERROR_CONFLICT) &&
            !server_table_is_chosen(dictionary->chosen, database, name));
}

static int fetch_one(struct dictionary *dictionary, const char *database, const char *name,
                     GPtrArray *fetched, struct error *error)
{
    struct definition *found = NULL;

    if (definition_fetch(dictionary->client, database, name, &found, error) != 0 &&
        !can_do_without(dictionary, database, name, error))
        return error_wrap(error, "cannot read the definition of %s.%s", database, name);
    dictionary_remove(dictionary, database, name);
    if (found == NULL)
        return 0;
    g_ptr_array_add(fetched, schema_identity(found->database, found->name));
    dictionary_put(dictionary, found, &(struct coordinates){0});
    return 0;
}

/* Returns how many it has asked for, or -1. */
static int fetch_parents(struct dictionary *dictionary, GHashTable *asked, GPtrArray *fetched,
                         struct error *error)
{
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    GHashTableIter each;
    char *identity;

    g_hash_table_iter_init(&each, children_of_all(dictionary));
    while (g_hash_table_iter_next(&each, (void **)&identity, NULL)) {
        if (g_hash_table_contains(dictionary->tables, identity) ||
            g_hash_table_contains(asked, identity))
            continue;
        g_ptr_array_add(parents, g_strdup(identity));
        g_hash_table_add(asked, parents->pdata[parents->len - 1]);
    }
    for (guint i = 0; i < parents->len; i++) {
        g_autofree char *database = NULL;
        g_autofree char *name = NULL;
        schema_split_identity(parents->pdata[i], &database, &name);
        if (!server_table_is_chosen(dictionary->chosen, database, name) &&
            fetch_one(dictionary, database, name, fetched, error) != 0)
            return -1;
    }
    return (int)parents->len;
}

int dictionary_fetch(struct dictionary *dictionary, const struct table_name *names, size_t count,
                     unsigned epoch, GPtrArray *fetched, struct error *error)
{
    g_autoptr(GHashTable) asked = new_by_identity(NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    struct coordinates now = {.epoch = epoch};
    int more;

    for (size_t i = 0; i < count; i++) {
        if (fetch_one(dictionary, names[i].database, names[i].name, found, error) != 0)
            return -1;
    }
    while ((more = fetch_parents(dictionary, asked, found, error)) > 0)
        continue;
    if (more < 0 ||
        (found->len > 0 && epoch > 0 && server_binlog_end(dictionary->client, &now, error) != 0))
        return -1;
    for (guint i = 0; i < found->len; i++) {
        struct known_table *known = g_hash_table_lookup(dictionary->tables, found->pdata[i]);
        if (known != NULL)
            known->since = now;
        if (known != NULL && fetched != NULL)
            g_ptr_array_add(fetched, g_strdup(found->pdata[i]));
    }
    return 0;
}

/* A foreign key may spell its columns in another case than their table does. */
static GStrv spell_columns(const struct known_table *table, char **columns)
{
    GStrv spelled = g_strdupv(columns);

    for (char **column = spelled; table != NULL && *column != NULL; column++) {
        int place = fields_find(table->definition->fields, *column);
        if (place < 0)
            continue;
        g_free(*column);
        *column = g_strdup(g_array_index(table->definition->fields, struct field, place).name);
    }
    return spelled;
}

static bool has_text(const struct definition *table, char **columns)
{
    for (; *columns != NULL; columns++) {
        int place = fields_find(table->fields, *columns);
        enum field_type type =
            place >= 0 ? g_array_index(table->fields, struct field, place).type : FIELD_CHAR;
        if (type == FIELD_CHAR || type == FIELD_VARCHAR)
            return true;
    }
    return false;
}

/* MariaDB rewrites an expression when a column is renamed, so one that reads no known column may
 * read any. */
static bool feeds_generated(const struct definition *table, char **columns)
{
    unsigned wanted = 0;
    unsigned known = 0;

    for (; *columns != NULL; columns++)
        wanted |= field_name_bit(*columns);
    for (guint i = 0; i < table->fields->len; i++)
        known |= field_name_bit(fields_at(table->fields, i)->name);
    for (guint i = 0; i < table->fields->len; i++) {
        const struct field *field = fields_at(table->fields, i);
        if (field->is_generated && ((field->reads & wanted) || !(field->reads & known)))
            return true;
    }
    return false;
}

static const struct field *field_named(const struct known_table *table, const char *name)
{
    return table != NULL ? fields_named(table->definition->fields, name) : NULL;
}

/* InnoDB compares and copies what is stored: a label's number, and a char's padding. */
static void compare_ends(const struct known_table *parent, const struct known_table *child,
                         struct cascade *cascade)
{
    for (size_t i = 0; cascade->child.columns[i] != NULL; i++) {
        const struct field *from = field_named(parent, cascade->parent.columns[i]);
        const struct field *to = field_named(child, cascade->child.columns[i]);
        if (from == NULL || to == NULL)
            continue;
        cascade->feeds_others |= from->type == FIELD_CHAR && to->type == FIELD_VARCHAR &&
                                 cascade->on_update == CASCADE_FOLLOW;
        cascade->is_opaque |= (from->labels != NULL || to->labels != NULL) &&
                              (from->type != to->type ||
                               !(field_labels_start(from, to) || field_labels_start(to, from)));
    }
}

static void add_cascade(const struct dictionary *dictionary, struct reference reference,
                        GHashTable *added, struct schema *schema)
{
    const struct definition *child = reference.child;
    const struct foreign_key *key = reference.key;

    if (!g_hash_table_add(added, (void *)key))
        return;

    const struct known_table *above =
        dictionary_get(dictionary, key->parent_database, key->parent_name);
    const struct known_table *below = dictionary_get(dictionary, child->database, child->name);
    g_auto(GStrv) parent_columns = spell_columns(above, key->parent_columns);
    g_auto(GStrv) child_columns = spell_columns(below, key->columns);
    struct cascade cascade = {key->name,
                              {key->parent_database, key->parent_name, parent_columns},
                              {child->database, child->name, child_columns},
                              key->on_delete,
                              key->on_update,
                              has_text(child, key->columns),
                              .feeds_others = feeds_generated(child, key->columns)};
    compare_ends(above, below, &cascade);
    schema_add_cascade(schema, &cascade);
}

void dictionary_add_cascades(struct dictionary *dictionary, struct schema *schema, bool checks_keys)
{
    const struct known_table *own = dictionary_get(dictionary, schema->namespace, schema->name);
    g_autoptr(GPtrArray) reached = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);

    for (guint i = 0; own != NULL && i < own->definition->foreign_keys->len; i++) {
        const struct foreign_key *key = key_at(own->definition, i);
        bool is_own_parent = strcmp(key->parent_database, schema->namespace) == 0 &&
                             strcmp(key->parent_name, schema->name) == 0;
        if (acts(key) && (checks_keys || !is_own_parent))
            add_cascade(dictionary, (struct reference){own->definition, key}, added, schema);
    }
    if (!checks_keys)
        return;
    g_ptr_array_add(reached, schema_identity(schema->namespace, schema->name));
    for (guint i = 0; i < reached->len; i++) {
        GArray *references = g_hash_table_lookup(children_of_all(dictionary), reached->pdata[i]);
        if (references == NULL || !g_hash_table_add(seen, reached->pdata[i]))
            continue;
        for (guint j = 0; j < references->len; j++) {
            struct reference reference = g_array_index(references, struct reference, j);
            add_cascade(dictionary, reference, added, schema);
            g_ptr_array_add(reached,
                            schema_identity(reference.child->database, reference.child->name));
        }
    }
}
