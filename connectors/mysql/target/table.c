/* Binding a schema to the table of that name on the target. */
#include "connectors/mysql/target/target.h"

enum {
    LONGEST_NAME = 64,
    /* From here on MariaDB shows triggers to every account that may write to their table. */
    FIRST_TO_SHOW_TRIGGERS = 101100,
};

void binding_close(struct target_table *base)
{
    struct bound_table *table = bound_table(base);

    for (size_t i = 0; i < table->column_count; i++)
        g_free(table->columns[i].name);
    g_free(table->columns);
    g_clear_pointer(&table->definition, definition_free);
    g_free(table->name);
    g_string_free(table->insert_head, TRUE);
    g_hash_table_unref(table->loose_indexes);
    g_free(base->extents);
    g_string_free(table->pinned, TRUE);
    schema_unref(base->schema);
    g_free(table);
}

static int check_name(const struct schema *schema, const char *name, struct error *error)
{
    bool is_valid = g_utf8_strlen(name, -1) <= LONGEST_NAME && !g_str_has_suffix(name, " ");

    for (const char *at = name; is_valid && *at != '\0'; at = g_utf8_next_char(at))
        is_valid = g_utf8_get_char(at) <= 0xffff;
    if (is_valid)
        return 0;
    error_set(error, EINVAL,
              "the target cannot have the name '%s' of %s: it takes at most %d characters, none "
              "beyond U+FFFF, and no blank at the end",
              name, schema->label, LONGEST_NAME);
    error_hint(error, "give it another with a `rename` rule");
    return error_as_conflict(error);
}

static int refuse_twins(const char *one, const char *other, struct error *error)
{
    error_set(error, EINVAL, "%s and %s are the same name on the target, which ignores letter case",
              one, other);
    error_hint(error, "give one of them another with a `rename` rule");
    return error_as_conflict(error);
}

static int check_names(const struct schema *schema, struct error *error)
{
    const char *earlier = NULL;
    const char *twin = target_find_twins(schema, g_utf8_strdown, &earlier);

    if (schema->columns->len == 0) {
        error_set(error, EINVAL, "%s has no columns, which MySQL does not allow", schema->label);
        error_hint(error, "exclude the table in the applier's config");
        return error_as_conflict(error);
    }
    if (check_name(schema, schema->namespace, error) != 0 ||
        check_name(schema, schema->name, error) != 0)
        return -1;
    for (guint i = 0; i < schema->columns->len; i++) {
        if (check_name(schema, schema_column(schema, i)->name, error) != 0)
            return -1;
    }
    if (twin == NULL)
        return 0;
    refuse_twins(earlier, twin, error);
    return error_wrap(error, "in %s", schema->label);
}

/* Runs a query on information_schema that ends in the name of the column for the database. */
static MYSQL_RES *look_up(struct client *client, const struct schema *schema, const char *query,
                          const char *name_column, struct error *error)
{
    g_autofree char *database = client_literal(schema->namespace);
    g_autofree char *name = client_literal(schema->name);

    return client_query(client, error, "%s = %s AND %s = %s", query, database, name_column, name);
}

/* With lower_case_table_names two source tables could end up in one. A table that was created for
 * one of them has its name as the comment. */
static int check_folding(struct target *target, const struct schema *schema, struct error *error)
{
    g_autofree char *lower = g_utf8_strdown(schema->label, -1);
    g_autoptr(MYSQL_RES) found =
        look_up(target->client, schema,
                "SELECT table_comment FROM information_schema.tables WHERE table_schema",
                "table_name", error);

    if (found == NULL)
        return -1;

    MYSQL_ROW row = mysql_fetch_row(found);
    const char *owner = row != NULL && row[0] != NULL && field_names_match(row[0], schema->label)
                            ? row[0]
                            : g_hash_table_lookup(target->folded_names, lower);
    if (owner != NULL && strcmp(owner, schema->label) != 0)
        return refuse_twins(owner, schema->label, error);
    g_hash_table_insert(target->folded_names, g_steal_pointer(&lower), g_strdup(schema->label));
    return 0;
}

/* Returns 1 or 0, or -1. */
static int sees_triggers(struct target *target, const struct schema *schema, struct error *error)
{
    struct client *client = target->client;

    if ((client->is_mariadb && client->version >= FIRST_TO_SHOW_TRIGGERS) ||
        grants_require(client, schema->namespace, schema->name, "TRIGGER", error) == 0)
        return 1;
    if (error->class != ERROR_CONFLICT)
        return -1;
    if (target->fires_triggers)
        return 0;
    return error_wrap(error, "cannot see whether triggers would act a second time");
}

static int check_triggers(struct target *target, struct bound_table *table, struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(MYSQL_RES) found =
        look_up(target->client, schema,
                "SELECT trigger_name, event_object_table FROM information_schema.triggers"
                " WHERE event_object_schema",
                "event_object_table", error);

    if (found == NULL)
        return -1;
    for (MYSQL_ROW row; (row = mysql_fetch_row(found)) != NULL;) {
        if (target->client->folds_names || strcmp(row[1], schema->name) == 0)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", row[0]);
    }
    table->table.runs_triggers |= names->len > 0;
    if (names->len == 0 || target->fires_triggers)
        return 0;
    error_set(error, EINVAL,
              "%s has triggers on the target, which would act a second time and cannot be turned "
              "off: %s",
              schema->label, names->str);
    error_hint(error, "drop them, or set `triggers = fire`");
    return error_as_conflict(error);
}

static int check_kind(const struct bound_table *table, struct error *error)
{
    const struct definition *definition = table->definition;
    const char *label = table->table.schema->label;

    if (definition->kind == DEFINITION_VIEW || definition->kind == DEFINITION_SEQUENCE) {
        error_set(error, EINVAL, "%s is not a table on the target", label);
        error_hint(error, "rename or drop it, or exclude the table");
    } else if (g_strcmp0(definition->engine, "innodb") != 0) {
        error_set(error, EINVAL, "%s has the engine %s on the target, which has no transactions",
                  label, definition->engine != NULL ? definition->engine : "of another kind");
        error_hint(error, "ALTER TABLE %s ENGINE=InnoDB;", table->name);
    } else {
        return 0;
    }
    return error_as_conflict(error);
}

static int refuse_own_source(const struct schema *schema, struct error *error)
{
    error_set(error, ELOOP,
              "the target's %s is the channel's own source, so every change would come back",
              schema->label);
    return error_hint(error, "choose a connection to another server or database");
}

static int examine(struct target *target, struct bound_table *table, struct error *error)
{
    const struct schema *schema = table->table.schema;
    struct client *client = target->client;

    if (target->is_source && schema->is_in_place)
        return refuse_own_source(schema, error);
    if (check_names(schema, error) != 0 ||
        grants_require(client, schema->namespace, schema->name, ROW_PRIVILEGES, error) != 0 ||
        (client->folds_names && check_folding(target, schema, error) != 0))
        return -1;

    int sees = sees_triggers(target, schema, error);
    if (sees < 0 ||
        definition_fetch(client, schema->namespace, schema->name, &table->definition, error) != 0)
        return -1;
    if (table->definition == NULL)
        return 0;
    table->table.exists = true;
    table->table.runs_triggers = sees == 0;
    if (check_kind(table, error) != 0 || check_triggers(target, table, error) != 0)
        return -1;
    return binding_take_columns(target, table, error);
}

/* The server says for itself which rights an application lacks. */
static int examine_as_application(struct target *target, struct bound_table *table,
                                  struct error *error)
{
    const struct schema *schema = table->table.schema;

    if (definition_fetch(target->client, schema->namespace, schema->name, &table->definition,
                         error) != 0)
        return -1;
    table->table.exists = table->definition != NULL;
    if (!table->table.exists)
        return 0;
    return check_kind(table, error) == 0 ? binding_take_columns(target, table, error) : -1;
}

int binding_describe(struct target *target, const char *namespace, const char *name,
                     struct schema **described, struct error *error)
{
    g_autoptr(definition_t) definition = NULL;

    *described = NULL;
    if (namespace != NULL &&
        definition_fetch(target->client, namespace, name, &definition, error) != 0)
        return -1;
    if (definition == NULL)
        return 0;
    for (guint i = definition->fields->len; i-- > 0;) {
        if (fields_at(definition->fields, i)->is_generated)
            g_array_remove_index(definition->fields, i);
    }
    *described = schema_seal(fields_to_schema(namespace, name, definition->fields));
    return 0;
}

struct target_table *binding_open(struct target *target, const struct schema *schema,
                                  struct error *error)
{
    struct bound_table *table = g_new0(struct bound_table, 1);

    table->table.schema = schema_ref(schema);
    table->name = client_table_name(schema->namespace, schema->name);
    table->insert_head = g_string_new(NULL);
    table->pinned = g_string_new(NULL);
    table->loose_indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if ((target->is_application ? examine_as_application : examine)(target, table, error) == 0)
        return &table->table;
    binding_close(&table->table);
    return NULL;
}
