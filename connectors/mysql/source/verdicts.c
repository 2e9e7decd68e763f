#include "connectors/mysql/source/verdicts.h"

#include "connectors/mysql/ddl/handover.h"
#include "connectors/mysql/source/server.h"

/* An entry's key is one of these, and but for the last a table's identity. Its memo is the place
 * until which it is in doubt, or empty. */
#define KEY_START "verdict "
#define WRITTEN KEY_START "written " /* it is no view, and has no trigger */
#define READ KEY_START "read "       /* it is no view */
#define ANY_NAME KEY_START "any"

enum {
    /* Temporary tables leave verdicts that no DDL removes. */
    VERDICTS_BETWEEN_SWEEPS = 4096
};

static char *key_of(const char *use, const struct table_name *table)
{
    g_autofree char *identity = schema_identity(table->database, table->name);

    return g_strconcat(use, identity, NULL);
}

static void put(struct table_register *tables, const char *key, const char *doubted_until)
{
    g_autoptr(schema_ref_t) nothing = schema_seal(schema_new(MYSQL_DIALECT, "", ""));

    catalog_put(tables->output.catalog, key,
                &(struct catalog_entry){nothing, (char *)doubted_until, false});
}

static bool is_in_doubt(const struct table_register *tables, const char *key)
{
    const struct catalog_entry *entry = catalog_get(tables->output.catalog, key);
    struct coordinates until;

    return entry != NULL && coordinates_parse(entry->memo, &until) &&
           coordinates_compare(&tables->progress->position, &until) < 0;
}

static GPtrArray *keys_starting(const struct table_register *tables, const char *start)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;
    const char *key;

    g_hash_table_iter_init(&each, tables->output.catalog->entries);
    while (g_hash_table_iter_next(&each, (void **)&key, NULL)) {
        if (g_str_has_prefix(key, start))
            g_ptr_array_add(keys, g_strdup(key));
    }
    return keys;
}

static void forget_those(struct table_register *tables, bool in_doubt)
{
    g_autoptr(GPtrArray) keys = keys_starting(tables, KEY_START);

    for (guint i = 0; i < keys->len; i++) {
        if (is_in_doubt(tables, keys->pdata[i]) == in_doubt)
            catalog_remove(tables->output.catalog, keys->pdata[i]);
    }
}

void verdicts_open(struct table_register *tables)
{
    char until[POSITION_SIZE];

    if (!progress_has_doubts(tables->progress))
        return;

    g_autoptr(GPtrArray) keys = keys_starting(tables, KEY_START);
    coordinates_format(&tables->progress->doubts_until, until);
    for (guint i = 0; i < keys->len; i++) {
        if (strcmp(catalog_get(tables->output.catalog, keys->pdata[i])->memo, until) == 0)
            return;
    }
    forget_those(tables, false);
    put(tables, ANY_NAME, until);
}

/* DDL may show its effect before it is in the binlog, but keeps the name locked until then. */
static int await_ddl(struct client *client, const struct table_name *table, struct error *error)
{
    g_autofree char *name = client_table_name(table->database, table->name);
    struct error refusal = {0};

    if (client_run(client, &refusal, "SHOW CREATE TABLE %s", name) == 0 ||
        refusal.class == ERROR_CONFLICT)
        return 0;
    *error = refusal;
    return -1;
}

static bool is_known_as_table(struct table_register *tables, const struct table_name *table)
{
    g_autofree char *identity = schema_identity(table->database, table->name);
    const struct definition *known = g_hash_table_lookup(tables->dictionary.settled, identity);

    return known != NULL && definition_is_table(known);
}

/* Adds to `keys` those of the names that have no verdict yet. */
static int find_new(struct table_register *tables, const GArray *names, const char *use,
                    GPtrArray *keys, struct error *error)
{
    for (guint i = 0; i < names->len; i++) {
        const struct table_name *table = &g_array_index(names, struct table_name, i);
        g_autofree char *key = key_of(use, table);
        if (server_owns_database(table->database) || server_table_is_ours(table->name) ||
            catalog_get(tables->output.catalog, key) != NULL ||
            (strcmp(use, READ) == 0 && is_known_as_table(tables, table)))
            continue;
        if (await_ddl(tables->dictionary.client, table, error) != 0)
            return -1;
        g_ptr_array_add(keys, g_steal_pointer(&key));
    }
    return 0;
}

int verdicts_note(struct table_register *tables, const struct statement *write, struct error *error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    struct coordinates end = tables->progress->position;
    char until[POSITION_SIZE];

    dictionary_settle(&tables->dictionary, &tables->progress->position);
    if (find_new(tables, write->tables, WRITTEN, keys, error) != 0 ||
        find_new(tables, write->reads, READ, keys, error) != 0)
        return -1;
    if (keys->len == 0)
        return 0;
    if (server_binlog_end(tables->dictionary.client, &end, error) != 0)
        return -1;
    tables->progress->doubts_until = end;
    for (guint i = 0; i < keys->len; i++) {
        put(tables, keys->pdata[i], coordinates_format(&end, until));
        if (++tables->verdicts % VERDICTS_BETWEEN_SWEEPS == 0)
            forget_those(tables, false);
    }
    return 0;
}

static void add_keys(const struct table_register *tables, const char *use,
                     const struct table_name *table, GPtrArray *keys)
{
    g_autofree char *key = key_of(use, table);

    if (*table->name == '\0')
        g_ptr_array_extend_and_steal(keys, keys_starting(tables, key));
    else
        g_ptr_array_add(keys, g_steal_pointer(&key));
}

/* Those of the verdicts that the handover may concern. */
static GPtrArray *keys_concerned(const struct table_register *tables,
                                 const struct handover *handover)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);

    if (handover->kind != HANDOVER_CREATES_TABLE)
        add_keys(tables, WRITTEN, &handover->table, keys);
    if (handover->kind == HANDOVER_REPLACES)
        add_keys(tables, READ, &handover->table, keys);
    return keys;
}

static char *describe(const char *key)
{
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;

    schema_split_identity(strchr(key + strlen(KEY_START), ' ') + 1, &database, &name);
    return g_strconcat(database, ".", name, NULL);
}

char *verdicts_find_overturned(struct table_register *tables, const struct statement_text *ddl)
{
    if (!progress_has_doubts(tables->progress))
        return NULL;

    g_autoptr(GArray) handovers = statement_handovers(ddl);
    for (guint i = 0; i < handovers->len; i++) {
        g_autoptr(GPtrArray) keys =
            keys_concerned(tables, &g_array_index(handovers, struct handover, i));
        for (guint k = 0; k < keys->len; k++) {
            if (is_in_doubt(tables, keys->pdata[k]))
                return describe(keys->pdata[k]);
        }
        if (g_array_index(handovers, struct handover, i).kind != HANDOVER_CREATES_TABLE &&
            is_in_doubt(tables, ANY_NAME))
            return g_strdup("a table");
    }
    return NULL;
}

/* A chosen table needs no verdict, since no statement that writes it passes. */
static void follow(struct table_register *tables, const struct handover *handover)
{
    const struct table_name *table = &handover->table;

    if (handover->kind == HANDOVER_CREATES_TABLE) {
        g_autofree char *key = key_of(WRITTEN, table);
        if (!register_captures(tables, table->database, table->name) && !is_in_doubt(tables, key))
            put(tables, key, "");
    } else if (handover->kind != HANDOVER_DROPS_TRIGGER) {
        g_autoptr(GPtrArray) keys = keys_concerned(tables, handover);
        for (guint i = 0; i < keys->len; i++)
            catalog_remove(tables->output.catalog, keys->pdata[i]);
    }
}

int verdicts_take_ddl(struct table_register *tables, const struct statement_text *ddl,
                      struct error *error)
{
    g_autofree char *overturned = verdicts_find_overturned(tables, ddl);
    g_autoptr(GArray) handovers = statement_handovers(ddl);

    if (overturned != NULL) {
        forget_those(tables, true);
        tables->progress->doubts_until = (struct coordinates){0};
    }
    for (guint i = 0; i < handovers->len; i++)
        follow(tables, &g_array_index(handovers, struct handover, i));
    return overturned != NULL ? register_gap_all(tables, error) : 0;
}
