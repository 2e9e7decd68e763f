#include "connectors/mysql/ddl/ddl.h"

#include <mysqld_error.h>

static void clear_foreign_key(void *data)
{
    struct foreign_key *key = data;

    g_free(key->name);
    g_strfreev(key->columns);
    g_free(key->parent_database);
    g_free(key->parent_name);
    g_strfreev(key->parent_columns);
}

GArray *foreign_keys_new(void)
{
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(struct foreign_key));

    g_array_set_clear_func(keys, clear_foreign_key);
    return keys;
}

static void free_index(void *data)
{
    struct table_index *index = data;

    g_free(index->name);
    g_array_unref(index->parts);
    g_free(index);
}

GPtrArray *table_indexes_new(void)
{
    return g_ptr_array_new_with_free_func(free_index);
}

static void clear_part(void *data)
{
    struct index_part *part = data;

    g_free(part->column);
}

struct table_index *table_indexes_add(GPtrArray *indexes, enum index_kind kind, const char *name)
{
    struct table_index *index = g_new0(struct table_index, 1);

    index->kind = kind;
    index->name = g_strdup(name);
    index->parts = g_array_new(FALSE, FALSE, sizeof(struct index_part));
    g_array_set_clear_func(index->parts, clear_part);
    g_ptr_array_add(indexes, index);
    return index;
}

void table_index_add_part(struct table_index *index, const char *column, unsigned prefix)
{
    struct index_part part = {g_strdup(column), prefix};

    g_array_append_val(index->parts, part);
}

struct definition *definition_new(enum definition_kind kind, const char *database, const char *name)
{
    struct definition *definition = g_new0(struct definition, 1);

    definition->kind = kind;
    definition->database = g_strdup(database);
    definition->name = g_strdup(name);
    definition->fields = fields_new();
    definition->foreign_keys = foreign_keys_new();
    definition->indexes = table_indexes_new();
    return definition;
}

void definition_free(void *data)
{
    struct definition *definition = data;

    if (definition == NULL)
        return;
    g_free(definition->database);
    g_free(definition->name);
    g_free(definition->engine);
    g_free(definition->collation);
    g_array_unref(definition->fields);
    g_array_unref(definition->foreign_keys);
    g_ptr_array_unref(definition->indexes);
    g_free(definition);
}

const struct field *definition_row_end(const struct definition *table)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const struct table_index *index = table->indexes->pdata[i];
        if (index->kind == INDEX_PERIOD && field_names_match(index->name, "system_time"))
            return ddl_field_of(table, ddl_part_at(index, 0));
    }
    return NULL;
}

bool definition_is_merge(const struct definition *table)
{
    return g_strcmp0(table->engine, "merge") == 0 || g_strcmp0(table->engine, "mrg_myisam") == 0;
}

const char *definition_flaw(const struct definition *table)
{
    const struct field *end = definition_row_end(table);

    if (end != NULL && end->type != FIELD_TIMESTAMP)
        return "is versioned by transaction ids, so its changes are logged as statements";
    if (definition_is_merge(table))
        return "is a MERGE table, and no write through it is logged as a change to its parts";
    if (g_strcmp0(table->engine, "federated") == 0)
        return "is FEDERATED, so its rows change on another server";
    if (g_strcmp0(table->engine, "blackhole") == 0)
        return "is a BLACKHOLE table, so it keeps none of the rows that are logged for it";
    return NULL;
}

/* NULL if it is not understood. */
static struct definition *read_shown(const struct client *server, const char *database,
                                     const char *name, struct slice sql)
{
    struct statement_text text = {sql, database, .has_backslash_escapes = true,
                                  .has_explicit_timestamp_defaults = true, .server = server};
    g_auto(tokens_t) tokens = {0};
    g_auto(ddl_plan_t) plan = {0};
    struct ddl_opening opening;

    tokens_start(&tokens, &text);
    if (!ddl_read_opening(&tokens, &opening))
        return NULL;
    if (opening.object == DDL_VIEW)
        return definition_new(DEFINITION_VIEW, database, name);
    tokens_table(&tokens, database);
    ddl_plan_start(&plan, &text, (struct table_name){(char *)database, (char *)name});
    plan.is_shown = true;

    struct definition *table = ddl_read_table(&tokens, &plan);
    if (table != NULL)
        ddl_mark_unsteady(&plan, table);
    return table;
}

static int explain_refusal(const struct client *client, struct error *error)
{
    switch (client->failure) {
    case ER_NO_SUCH_TABLE:
    case ER_BAD_DB_ERROR:
        *error = (struct error){0};
        return 0;
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
        error->code = EACCES;
        return -1;
    default:
        return -1;
    }
}

int definition_fetch(struct client *client, const char *database, const char *name,
                     struct definition **found, struct error *error)
{
    g_autofree char *table = client_table_name(database, name);
    g_autoptr(MYSQL_RES) rows = client_query(client, error, "SHOW CREATE TABLE %s", table);

    *found = NULL;
    if (rows == NULL)
        return explain_refusal(client, error);

    MYSQL_ROW row = mysql_fetch_row(rows);
    if (row != NULL && mysql_num_fields(rows) >= 2 && row[1] != NULL)
        *found = read_shown(client, database, name,
                            (struct slice){row[1], mysql_fetch_lengths(rows)[1]});
    if (*found != NULL)
        return 0;
    error_format(error, ENOTSUP, "%s defines the table %s.%s in a way that cdcfs cannot read",
                 client->server, database, name);
    return error_hint(error,
                      "leave the table out of `tables`, or take out of it the type or the "
                      "option that is new to cdcfs; SHOW CREATE TABLE %s lists them",
                      table);
}
