#include "connectors/mysql/source/register.h"

#include "connectors/mysql/source/present.h"
#include "connectors/mysql/source/server.h"
#include "core/model/cascade.h"

#include <inttypes.h>

/* A catalog's keys are tables' identities, those of verdicts.c, and this one. Its memo is the
 * generation, and then the choice of tables that the catalog is complete for. A table's memo is the
 * place since which its definition holds, a line break, the definition, and perhaps another line
 * with the place since which its engine holds. */
#define STAMP_KEY "stamp"

int register_check_definition(const struct definition *table, struct error *error)
{
    const char *flaw = definition_flaw(table);

    if (flaw == NULL)
        return 0;
    error_set(error, EINVAL, "table %s.%s %s", table->database, table->name, flaw);
    return error_hint(error, "exclude it");
}

static struct schema *empty_schema(const char *database, const char *name)
{
    return schema_seal(schema_new(MYSQL_DIALECT, database, name));
}

bool register_captures(const struct table_register *tables, const char *database, const char *name)
{
    const struct known_table *known = dictionary_get(&tables->dictionary, database, name);

    return server_table_is_chosen(tables->setup->tables, database, name) &&
           (known == NULL || definition_can_be_captured(known->definition));
}

static char *note_key(const char *note, const struct table_name *table)
{
    g_autofree char *identity = schema_identity(table->database, table->name);

    return g_strconcat(note, " ", identity, NULL);
}

void register_note(struct table_register *tables, const char *note, const struct table_name *table)
{
    struct catalog *catalog = tables->output.catalog;

    catalog->is_changed |= g_hash_table_add(catalog->once_captured, note_key(note, table));
}

bool register_has_note(const struct table_register *tables, const char *note,
                       const struct table_name *table)
{
    g_autofree char *key = note_key(note, table);

    return g_hash_table_contains(tables->output.catalog->once_captured, key);
}

const struct catalog_entry *register_entry(const struct table_register *tables,
                                           const char *database, const char *name)
{
    g_autofree char *identity = schema_identity(database, name);

    return catalog_get(tables->output.catalog, identity);
}

static void find_flaw(struct table_register *tables)
{
    GHashTableIter each;
    char *identity;

    tables->flaw.code = 0;
    g_hash_table_iter_init(&each, tables->flawed);
    if (g_hash_table_iter_next(&each, (void **)&identity, NULL)) {
        const struct known_table *known = g_hash_table_lookup(tables->dictionary.tables, identity);
        register_check_definition(known->definition, &tables->flaw);
    }
}

/* Makes the catalog say what the dictionary does. */
static void record(struct table_register *tables, const char *identity)
{
    const struct known_table *known = g_hash_table_lookup(tables->dictionary.tables, identity);
    char engine_since[POSITION_SIZE];
    char since[POSITION_SIZE];

    tables->version++;
    g_hash_table_remove(tables->flawed, identity);
    if (known == NULL) {
        catalog_remove(tables->output.catalog, identity);
        return;
    }

    const struct definition *table = known->definition;
    g_autofree char *saved = definition_save(table);
    g_autofree char *memo =
        g_strconcat(known->since.epoch > 0 ? coordinates_format(&known->since, since) : "", "\n",
                    saved, known->engine_since.epoch > 0 ? "\n" : NULL,
                    coordinates_format(&known->engine_since, engine_since), NULL);
    g_autoptr(definition_t) shown = definition_copy(table);
    fields_remove_unsteady(shown->fields);

    g_autoptr(schema_ref_t) schema = fields_to_schema(table->database, table->name, shown->fields);
    dictionary_add_cascades(&tables->dictionary, schema, true);
    catalog_put(tables->output.catalog, identity,
                &(struct catalog_entry){schema_seal(schema), memo,
                                        register_captures(tables, table->database, table->name)});
    if (definition_flaw(table) != NULL &&
        server_table_is_chosen(tables->setup->tables, table->database, table->name))
        g_hash_table_add(tables->flawed, g_strdup(identity));
}

static void record_named(struct table_register *tables, const struct table_name *table)
{
    g_autofree char *identity = schema_identity(table->database, table->name);

    record(tables, identity);
}

void register_record(struct table_register *tables, GArray *outcomes)
{
    for (guint i = 0; i < outcomes->len; i++)
        record_named(tables, &outcome_at(outcomes, i)->table);
    find_flaw(tables);
}

int register_fetch(struct table_register *tables, const struct table_name *names, size_t count,
                   struct error *error)
{
    g_autoptr(GPtrArray) fetched = g_ptr_array_new_with_free_func(g_free);

    if (dictionary_fetch(&tables->dictionary, names, count, tables->progress->position.epoch,
                         fetched, error) != 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (dictionary_get(&tables->dictionary, names[i].database, names[i].name) == NULL)
            record_named(tables, &names[i]);
    }
    for (guint i = 0; i < fetched->len; i++)
        record(tables, fetched->pdata[i]);
    find_flaw(tables);
    return 0;
}

void register_begin(struct table_register *tables, int64_t time, const struct coordinates *place)
{
    char position[POSITION_SIZE];

    if (g_hash_table_size(tables->gapped) > 0)
        g_hash_table_remove_all(tables->gapped);
    log_begin(tables->output.log, time, coordinates_format(place, position));
}

int register_log(struct table_register *tables, enum op op, const char *database, const char *name,
                 struct slice sql, struct error *error)
{
    const struct catalog_entry *entry = register_entry(tables, database, name);
    g_autoptr(schema_ref_t) schema =
        entry != NULL ? schema_ref(entry->schema) : empty_schema(database, name);

    return log_append(tables->output.log, &(struct change){op, schema, .sql = sql}, error);
}

int register_gap(struct table_register *tables, const char *database, const char *name,
                 struct error *error)
{
    if (!register_captures(tables, database, name) ||
        !g_hash_table_add(tables->gapped, schema_identity(database, name)))
        return 0;
    return register_log(tables, OP_GAP, database, name, (struct slice){0}, error);
}

int register_gap_below(struct table_register *tables, const char *database, const char *name,
                       struct error *error)
{
    g_autoptr(schema_ref_t) schema = schema_new(MYSQL_DIALECT, database, name);

    dictionary_add_cascades(&tables->dictionary, schema, true);
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade_end *child = &schema_cascade(schema, i)->child;
        if (!cascade_end_is(child, database, name) &&
            register_gap(tables, child->namespace, child->name, error) != 0)
            return -1;
    }
    return 0;
}

int register_gap_all(struct table_register *tables, struct error *error)
{
    g_autoptr(GPtrArray) captured = catalog_captured(tables->output.catalog);

    for (guint i = 0; i < captured->len; i++) {
        const struct schema *schema = captured->pdata[i];
        if (register_gap(tables, schema->namespace, schema->name, error) != 0)
            return -1;
    }
    return 0;
}

static bool have_same_names(const struct schema *a, const struct schema *b)
{
    for (guint i = 0; a->columns->len == b->columns->len && i < a->columns->len; i++) {
        if (g_ascii_strcasecmp(schema_column(a, i)->name, schema_column(b, i)->name) != 0)
            return false;
    }
    return a->columns->len == b->columns->len;
}

int register_meet(struct table_register *tables, const struct schema *logged, struct error *error)
{
    const struct catalog_entry *entry = catalog_get(tables->output.catalog, logged->identity);

    if (entry != NULL && have_same_names(entry->schema, logged))
        return 0;
    dictionary_settle(&tables->dictionary, &tables->progress->position);
    if (entry != NULL && g_hash_table_contains(tables->dictionary.ahead, logged->identity))
        return 0;
    if (register_fetch(tables, &(struct table_name){logged->namespace, logged->name}, 1, error) !=
        0)
        return -1;
    if (catalog_get(tables->output.catalog, logged->identity) == NULL)
        catalog_put(tables->output.catalog, logged->identity,
                    &(struct catalog_entry){(struct schema *)logged, "", true});
    return register_gap(tables, logged->namespace, logged->name, error);
}

static char *stamp_of(const struct table_register *tables)
{
    g_autofree char *included = selection_as_regex(tables->setup->tables, false);
    g_autofree char *excluded = selection_as_regex(tables->setup->tables, true);

    return g_strdup_printf("%" PRIu64 " %s %s", tables->progress->generation, included, excluded);
}

static void put_stamp(struct table_register *tables)
{
    g_autoptr(schema_ref_t) nothing = empty_schema("", "");
    g_autofree char *stamp = stamp_of(tables);

    catalog_put(tables->output.catalog, STAMP_KEY, &(struct catalog_entry){nothing, stamp, false});
}

/* The catalog is saved after the log. If a crash comes between, the generations differ. */
void register_stamp(struct table_register *tables)
{
    if (!tables->output.catalog->is_changed)
        return;
    tables->progress->generation++;
    put_stamp(tables);
}

static void load_definitions(struct table_register *tables)
{
    struct catalog_entry *entry;
    struct coordinates since;
    GHashTableIter each;

    g_hash_table_iter_init(&each, tables->output.catalog->entries);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        g_auto(GStrv) parts = g_strsplit(entry->memo, "\n", 3);
        struct definition *definition =
            g_strv_length(parts) >= 2 ? definition_load(parts[1]) : NULL;
        if (definition == NULL)
            continue;

        struct known_table *known = dictionary_put(
            &tables->dictionary, definition, coordinates_parse(parts[0], &since) ? &since : NULL);
        if (parts[2] != NULL)
            coordinates_parse(parts[2], &known->engine_since);
    }
    dictionary_settle(&tables->dictionary, &tables->progress->position);
}

/* Asks the server for the chosen tables that are not captured yet. If `fresh` is not NULL, it gets
 * the identities of those that never were. */
static int look_for_tables(struct table_register *tables, GPtrArray *fresh, struct error *error)
{
    g_autoptr(GArray) all = server_tables(tables->dictionary.client, error);
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(struct table_name));
    const struct catalog *catalog = tables->output.catalog;

    if (all == NULL)
        return -1;
    for (guint i = 0; i < all->len; i++) {
        const struct table_name *table = &g_array_index(all, struct table_name, i);
        g_autofree char *identity = schema_identity(table->database, table->name);
        const struct catalog_entry *entry = catalog_get(catalog, identity);
        if (!server_table_is_chosen(tables->setup->tables, table->database, table->name) ||
            (entry != NULL && entry->is_captured &&
             g_hash_table_contains(tables->dictionary.tables, identity)))
            continue;
        g_array_append_vals(wanted, table, 1);
        if (fresh != NULL && !g_hash_table_contains(catalog->once_captured, identity))
            g_ptr_array_add(fresh, g_steal_pointer(&identity));
    }
    return register_fetch(tables, (struct table_name *)(void *)wanted->data, wanted->len, error);
}

/* Keeps those of the identities whose tables are surely empty at the channel's position. */
static int keep_empty(struct table_register *tables, GPtrArray *identities, struct error *error)
{
    struct client *client = tables->dictionary.client;
    struct coordinates end = tables->progress->position;

    for (guint i = identities->len; i-- > 0;) {
        g_autofree char *database = NULL;
        g_autofree char *name = NULL;
        schema_split_identity(identities->pdata[i], &database, &name);

        int is_empty = server_table_is_empty(client, database, name, error);
        if (is_empty < 0)
            return -1;
        if (!is_empty)
            g_ptr_array_remove_index_fast(identities, i);
    }
    if (identities->len > 0 && server_binlog_end(client, &end, error) != 0)
        return -1;
    if (coordinates_compare(&end, &tables->progress->position) != 0)
        g_ptr_array_set_size(identities, 0);
    return 0;
}

static void record_all(struct table_register *tables)
{
    g_autoptr(GList) identities = g_hash_table_get_keys(tables->dictionary.tables);

    for (GList *each = identities; each != NULL; each = each->next)
        record(tables, each->data);
    find_flaw(tables);
}

/* Logs how the captured tables differ from `before`. Those in `empty` need no gap. */
static int announce(struct table_register *tables, const GPtrArray *before, const GPtrArray *empty,
                    bool has_jumped, struct error *error)
{
    g_autoptr(GHashTable) unchanged = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) captured = catalog_captured(tables->output.catalog);

    register_begin(tables, g_get_real_time(), &tables->progress->position);
    for (guint i = 0; i < empty->len; i++)
        g_hash_table_add(unchanged, empty->pdata[i]);
    for (guint i = 0; i < before->len; i++) {
        const struct schema *old = before->pdata[i];
        if (!has_jumped)
            g_hash_table_add(unchanged, old->identity);
        else if (catalog_get(tables->output.catalog, old->identity) == NULL &&
                 register_log(tables, OP_DDL, old->namespace, old->name, (struct slice){0},
                              error) != 0)
            return -1;
    }
    for (guint i = 0; i < captured->len; i++) {
        const struct schema *schema = captured->pdata[i];
        if (!g_hash_table_contains(unchanged, schema->identity) &&
            register_gap(tables, schema->namespace, schema->name, error) != 0)
            return -1;
    }
    log_commit(tables->output.log);
    return 0;
}

/* A catalog that is one generation behind lacks only DDL that the log has, gaps and all. Its
 * definitions are stale then, and the server's are taken instead. */
int register_open(struct table_register *tables, struct client *client, enum register_start start,
                  struct error *error)
{
    struct catalog *catalog = tables->output.catalog;
    const struct catalog_entry *stamped = catalog_get(catalog, STAMP_KEY);
    g_autoptr(GPtrArray) before = catalog_captured(catalog);
    g_autoptr(GPtrArray) empty = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *stamp = stamp_of(tables);
    bool is_current = start == REGISTER_RESUMES && stamped != NULL &&
                      g_ascii_strtoull(stamped->memo, NULL, 10) == tables->progress->generation;
    bool is_complete = is_current && strcmp(stamped->memo, stamp) == 0;

    dictionary_init(&tables->dictionary, client, tables->setup->tables);
    tables->gapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tables->flawed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (is_current)
        load_definitions(tables);
    else
        catalog_remove_all(catalog);
    if (present_complete_all(tables, error) != 0)
        return -1;
    if (!is_complete && (look_for_tables(tables, is_current ? empty : NULL, error) != 0 ||
                         keep_empty(tables, empty, error) != 0))
        return -1;
    record_all(tables);
    put_stamp(tables);
    return start == REGISTER_IS_NEW
               ? 0
               : announce(tables, before, empty, start == REGISTER_HAS_JUMPED, error);
}

void register_clear(struct table_register *tables)
{
    dictionary_clear(&tables->dictionary);
    g_clear_pointer(&tables->gapped, g_hash_table_unref);
    g_clear_pointer(&tables->flawed, g_hash_table_unref);
}
