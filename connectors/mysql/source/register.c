#include "connectors/mysql/source/register.h"

#include "connectors/mysql/source/rebuild.h"
#include "connectors/mysql/source/server.h"
#include "core/model/cascade.h"

#include <inttypes.h>

/* A catalog's keys are tables' identities, those of verdicts.c, and this one. Its memo is the
 * generation, and then the choice of tables that the catalog is complete for. A table's memo is the
 * place since which its definition holds, a line break, and the definition. */
#define STAMP_KEY "stamp"
/* Before an identity in `once_captured`: a temporary table has had the name too. */
#define HIDDEN_PREFIX "hidden "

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

static const struct catalog_entry *entry_of(const struct table_register *tables,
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
    char since[POSITION_SIZE];

    tables->version++;
    g_hash_table_remove(tables->flawed, identity);
    if (known == NULL) {
        catalog_remove(tables->output.catalog, identity);
        return;
    }

    const struct definition *table = known->definition;
    g_autofree char *saved = definition_save(table);
    g_autofree char *memo = g_strconcat(
        known->since.epoch > 0 ? coordinates_format(&known->since, since) : "", "\n", saved, NULL);
    g_autoptr(schema_ref_t) schema = fields_to_schema(table->database, table->name, table->fields);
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

static int fetch(struct table_register *tables, const struct table_name *names, size_t count,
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

/* With the table's columns if they are known. */
static int log_event(struct table_register *tables, enum op op, const char *database,
                     const char *name, struct slice sql, struct error *error)
{
    const struct catalog_entry *entry = entry_of(tables, database, name);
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
    return log_event(tables, OP_GAP, database, name, (struct slice){0}, error);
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
    if (fetch(tables, &(struct table_name){logged->namespace, logged->name}, 1, error) != 0)
        return -1;
    if (catalog_get(tables->output.catalog, logged->identity) == NULL)
        catalog_put(tables->output.catalog, logged->identity,
                    &(struct catalog_entry){(struct schema *)logged, "", true});
    return register_gap(tables, logged->namespace, logged->name, error);
}

static char *hidden_key(const struct table_name *table)
{
    g_autofree char *identity = schema_identity(table->database, table->name);

    return g_strconcat(HIDDEN_PREFIX, identity, NULL);
}

void register_temporary(struct table_register *tables, const struct table_name *table)
{
    struct catalog *catalog = tables->output.catalog;

    if (dictionary_get(&tables->dictionary, table->database, table->name) != NULL)
        catalog->is_changed |= g_hash_table_add(catalog->once_captured, hidden_key(table));
}

static bool may_be_hidden(const struct table_register *tables, const struct table_name *table)
{
    g_autofree char *key = hidden_key(table);

    return g_hash_table_contains(tables->output.catalog->once_captured, key);
}

/* Leaves it to the server to say what has become of the tables. */
static void doubt_if_hidden(const struct table_register *tables, GArray *outcomes)
{
    bool is_doubtful = false;

    for (guint i = 0; i < outcomes->len; i++)
        is_doubtful |= may_be_hidden(tables, &outcome_at(outcomes, i)->table);
    for (guint i = 0; is_doubtful && i < outcomes->len; i++) {
        struct outcome *outcome = outcome_at(outcomes, i);
        g_clear_pointer(&outcome->definition, definition_free);
        if (outcome->kind != OUTCOME_RETARGETED)
            outcome->kind = OUTCOME_REWRITTEN;
    }
}

int register_truncate(struct table_register *tables, const struct table_name *table,
                      struct error *error)
{
    if (!register_captures(tables, table->database, table->name))
        return 0;
    if (entry_of(tables, table->database, table->name) == NULL || may_be_hidden(tables, table))
        return register_gap(tables, table->database, table->name, error);
    return log_event(tables, OP_TRUNCATE, table->database, table->name, (struct slice){0}, error);
}

static char *column_key(const struct schema *table, const char *column)
{
    g_autofree char *folded = g_utf8_casefold(column, -1);

    return g_strconcat(table->identity, " ", folded, NULL);
}

/* A target may still have a dropped column, with its values. Notes those that the new fields lack,
 * and says whether one of them takes the name of such a column. */
static bool reuses_column(struct catalog *catalog, const struct schema *old, const GArray *fields)
{
    bool reuses = false;

    for (guint i = 0; i < fields->len; i++) {
        g_autofree char *key = column_key(old, g_array_index(fields, struct field, i).name);
        reuses |= g_hash_table_remove(catalog->once_captured, key);
    }
    for (guint i = 0; i < old->columns->len; i++) {
        if (fields_find(fields, schema_column(old, i)->name) < 0)
            g_hash_table_add(catalog->once_captured, column_key(old, schema_column(old, i)->name));
    }
    return reuses;
}

/* A table that takes the name of an earlier one does not go on from that one's rows. */
static bool needs_gap(const struct table_register *tables, const struct outcome *outcome)
{
    g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
    struct catalog *catalog = tables->output.catalog;
    const struct catalog_entry *old = catalog_get(catalog, identity);
    bool reuses = old != NULL && old->is_captured && outcome->definition != NULL &&
                  reuses_column(catalog, old->schema, outcome->definition->fields);

    return reuses || outcome->kind == OUTCOME_REWRITTEN ||
           (outcome->kind == OUTCOME_CREATED &&
            g_hash_table_contains(catalog->once_captured, identity));
}

/* The binlog does not name a session's default engine, and most engines ignore foreign keys. If the
 * table has such a one now, its definition is left to the server. */
static int check_engine(struct table_register *tables, struct outcome *outcome, struct error *error)
{
    const struct definition *table = outcome->definition;
    g_autoptr(definition_t) present = NULL;

    if (table == NULL || table->engine != NULL || table->foreign_keys->len == 0 ||
        !server_table_is_chosen(tables->setup->tables, table->database, table->name))
        return 0;
    if (definition_fetch(tables->dictionary.client, table->database, table->name, &present,
                         error) != 0)
        return error->code == EACCES ? 0 : -1;
    if (present != NULL && !definition_keeps_foreign_keys(present))
        g_clear_pointer(&outcome->definition, definition_free);
    return 0;
}

static int take_definitions(struct table_register *tables, GArray *outcomes, struct error *error)
{
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(struct table_name));
    bool has_parents = false;

    for (guint i = 0; i < outcomes->len; i++) {
        struct outcome *outcome = outcome_at(outcomes, i);
        if (check_engine(tables, outcome, error) != 0)
            return -1;
        has_parents |= outcome->definition != NULL && outcome->definition->foreign_keys->len > 0;
        if (outcome->definition != NULL)
            dictionary_put(&tables->dictionary, g_steal_pointer(&outcome->definition), NULL);
        else if (outcome->kind == OUTCOME_DROPPED)
            dictionary_remove(&tables->dictionary, outcome->table.database, outcome->table.name);
        else
            g_array_append_val(unknown, outcome->table);
    }
    if ((unknown->len > 0 || has_parents) &&
        fetch(tables, (struct table_name *)(void *)unknown->data, unknown->len, error) != 0)
        return -1;
    /* One that the server no longer has exists until the binlog drops it. */
    for (guint i = 0; i < unknown->len; i++) {
        const struct table_name *table = &g_array_index(unknown, struct table_name, i);
        if (dictionary_get(&tables->dictionary, table->database, table->name) == NULL)
            g_hash_table_insert(tables->dictionary.settled,
                                schema_identity(table->database, table->name), NULL);
    }
    for (guint i = 0; i < outcomes->len; i++)
        record_named(tables, &outcome_at(outcomes, i)->table);
    find_flaw(tables);
    return 0;
}

/* What the server gave for a table whose columns are known in a later state says nothing of when
 * its foreign keys came; nor does a parent that has been renamed meanwhile. */
static int gap_unsettled_children(struct table_register *tables, const GArray *outcomes,
                                  struct error *error)
{
    for (guint i = 0; i < outcomes->len; i++) {
        const struct outcome *outcome = outcome_at(outcomes, i);
        if (outcome->kind != OUTCOME_REWRITTEN || g_hash_table_size(tables->dictionary.ahead) == 0)
            continue;

        g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
        if (g_hash_table_contains(tables->dictionary.ahead, identity) &&
            register_gap_below(tables, outcome->table.database, outcome->table.name, error) != 0)
            return -1;
    }
    return 0;
}

int register_take_ddl(struct table_register *tables, const struct query *query,
                      const struct coordinates *place, struct error *error)
{
    struct slice sql = query->statement.may_hold_secret ? (struct slice){0} : query->text.sql;

    dictionary_settle(&tables->dictionary, place);

    g_autoptr(GArray) outcomes = statement_outcomes(&query->text, tables->dictionary.settled);
    g_autofree bool *gaps = g_new0(bool, outcomes->len + 1);
    if (outcomes->len == 0)
        return log_event(tables, OP_DDL, "", "", sql, error);
    doubt_if_hidden(tables, outcomes);
    for (guint i = 0; i < outcomes->len; i++)
        gaps[i] = needs_gap(tables, outcome_at(outcomes, i));
    if (take_definitions(tables, outcomes, error) != 0)
        return -1;
    for (guint i = 0; i < outcomes->len; i++) {
        const struct table_name *table = &outcome_at(outcomes, i)->table;
        if (outcome_at(outcomes, i)->kind == OUTCOME_RETARGETED ||
            server_table_is_ours(table->name))
            continue;
        if (log_event(tables, OP_DDL, table->database, table->name, sql, error) != 0 ||
            (gaps[i] && register_gap(tables, table->database, table->name, error) != 0))
            return -1;
        if (!gaps[i] && outcome_at(outcomes, i)->kind == OUTCOME_ALTERED &&
            rebuild_check(tables, query, table, error) != 0)
            return -1;
    }
    return gap_unsettled_children(tables, outcomes, error);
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
        g_auto(GStrv) parts = g_strsplit(entry->memo, "\n", 2);
        struct definition *definition =
            g_strv_length(parts) == 2 ? definition_load(parts[1]) : NULL;
        if (definition != NULL)
            dictionary_put(&tables->dictionary, definition,
                           coordinates_parse(parts[0], &since) ? &since : NULL);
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
    return fetch(tables, (struct table_name *)(void *)wanted->data, wanted->len, error);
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
                 log_event(tables, OP_DDL, old->namespace, old->name, (struct slice){0}, error) !=
                     0)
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
