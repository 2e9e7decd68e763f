#include "connectors/postgres/namesakes.h"

#include "connectors/postgres/mark.h"
#include "connectors/postgres/types.h"

/* A domain or a range cannot be altered, so it makes way, and stays while other tables have it. */
#define FORMER "cdcfs_former_"

static const char set_aside_sql[] =
    "SELECT format('ALTER TYPE %%s RENAME TO " FORMER "%%s;', oid::regtype, oid) FROM pg_type,"
    " to_regtype(%s) named WHERE oid = named OR oid::text = (SELECT to_jsonb(r) ->> 'rngmultitypid'"
    "  FROM pg_range r WHERE rngtypid = named)";

static const char former_columns_sql[] =
    "SELECT attname FROM pg_attribute WHERE attrelid = %s AND attgenerated = ''"
    " AND format_type(atttypid, NULL) ~ '[.]" FORMER "[0-9]+(\\[\\])?$'";

static const char drop_unused_sql[] =
    "SELECT format('DROP TYPE %%s;', t.oid::regtype) FROM pg_type t"
    " WHERE %s AND typtype IN ('d', 'e', 'c')"
    " AND pg_has_role(typowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_depend"
    "  WHERE refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, typarray) AND deptype = 'n')";

static const struct custom_type *type_at(const struct schema *schema, guint index)
{
    return &g_array_index(schema->custom_types, struct custom_type, index);
}

const struct custom_type *namesakes_find(GHashTable *namesakes, const char *type_name)
{
    GHashTableIter each;
    const char *name;
    void *namesake;

    g_hash_table_iter_init(&each, namesakes);
    while (g_hash_table_iter_next(&each, (void **)&name, &namesake)) {
        g_autofree char *escaped = g_regex_escape_string(name, -1);
        g_autofree char *whole = g_strdup_printf("(^| )%s($|[[,)])", escaped);
        if (g_regex_match_simple(whole, type_name, 0, 0))
            return namesake;
    }
    return NULL;
}

GHashTable *namesakes_of(struct target *target, const struct schema *schema, struct error *error)
{
    g_autoptr(GHashTable) namesakes = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < schema->custom_types->len; i++) {
        const struct custom_type *type = type_at(schema, i);
        g_autofree char *present = NULL;
        if (types_find_definition(target->link, type->type_name, &present, error) != 0)
            return NULL;

        const struct custom_type *namesake = present != NULL && custom_type_differs(type, present)
                                                 ? type
                                                 : namesakes_find(namesakes, type->definition);
        if (namesake != NULL)
            g_hash_table_insert(namesakes, type->type_name, (void *)namesake);
    }
    return g_steal_pointer(&namesakes);
}

int namesakes_plan_drop(struct target *target, const struct custom_type *type, GString *statements,
                        struct error *error)
{
    g_autofree char *present = NULL;

    if (types_find_definition(target->link, type->type_name, &present, error) != 0)
        return -1;
    if (present == NULL || !custom_type_differs(type, present))
        return present != NULL;

    g_autofree char *literal = link_literal(target->link, type->type_name);
    g_autofree char *condition = g_strdup_printf("t.oid = to_regtype(%s)", literal);
    g_autoptr(PGresult) drop = link_query(target->link, error, drop_unused_sql, condition);
    if (drop == NULL || PQntuples(drop) == 0)
        return drop != NULL ? 1 : -1;
    g_string_append(statements, PQgetvalue(drop, 0, 0));
    return 0;
}

/* Each field of a composite as its name, a blank and its type. NULL for any other type. */
static GStrv fields_of(const char *type_name, const char *definition)
{
    g_autofree char *start = g_strdup_printf("CREATE TYPE %s AS (", type_name);

    if (!g_str_has_prefix(definition, start))
        return NULL;

    g_autofree char *list =
        g_strndup(definition + strlen(start), strlen(definition) - strlen(start) - strlen(")"));
    return g_regex_split_simple(", (?=[^\"]*(?:\"[^\"]*\"[^\"]*)*$)", list, 0, 0);
}

static int name_length(const char *field)
{
    bool is_quoted = false;
    int length = 0;

    for (; is_quoted || field[length] != ' '; length++)
        is_quoted ^= field[length] == '"';
    return length;
}

static bool has_name(GStrv fields, const char *field)
{
    for (; *fields != NULL; fields++) {
        if (strncmp(*fields, field, (size_t)name_length(field) + 1) == 0)
            return true;
    }
    return false;
}

/* Fields that stay keep their values, since tables of the target's own may have the type too. */
static void put_field_changes(const char *type_name, GStrv present, GStrv wanted, GString *sql)
{
    char **next = wanted;

    for (char **field = present; *field != NULL; field++) {
        int length = name_length(*field);
        if (g_strcmp0(*field, *next) == 0) {
            next++;
        } else if (*next != NULL && strcmp(*field + length, *next + name_length(*next)) == 0 &&
                   !has_name(wanted, *field) && !has_name(present, *next)) {
            g_string_append_printf(sql, "ALTER TYPE %s RENAME ATTRIBUTE %.*s TO %.*s;", type_name,
                                   length, *field, name_length(*next), *next);
            next++;
        } else {
            g_string_append_printf(sql, "ALTER TYPE %s DROP ATTRIBUTE %.*s;", type_name, length,
                                   *field);
        }
    }
    for (; *next != NULL; next++)
        g_string_append_printf(sql, "ALTER TYPE %s ADD ATTRIBUTE %s;", type_name, *next);
}

static int run(struct target *target, const char *sql, struct error *error)
{
    if (*sql == '\0' || link_run(target->link, error, "%s", sql) == 0)
        return 0;
    return error->class == ERROR_CONFLICT ? error_hint(error, ALTERATION_HINT, sql) : -1;
}

/* Takes a query's result, whose rows are statements. */
static int run_each(struct target *target, PGresult *result, struct error *error)
{
    g_autoptr(PGresult) statements = result;

    for (int row = 0; row < PQntuples(statements); row++) {
        if (run(target, PQgetvalue(statements, row, 0), error) != 0)
            return -1;
    }
    return statements != NULL ? 0 : -1;
}

static int redefine(struct target *target, const struct custom_type *type, struct error *error)
{
    g_autofree char *present = NULL;

    if (types_find_definition(target->link, type->type_name, &present, error) != 0)
        return -1;
    if (present == NULL || !custom_type_differs(type, present))
        return 0;

    g_auto(GStrv) old_fields = fields_of(type->type_name, present);
    g_auto(GStrv) new_fields = fields_of(type->type_name, type->definition);
    if (old_fields != NULL && new_fields != NULL) {
        g_autoptr(GString) sql = g_string_new(NULL);
        put_field_changes(type->type_name, old_fields, new_fields, sql);
        return run(target, sql->str, error);
    }

    g_autofree char *literal = link_literal(target->link, type->type_name);
    if (run_each(target, link_query(target->link, error, set_aside_sql, literal), error) != 0)
        return -1;
    return run(target, type->definition, error);
}

static int retype_former(struct target *target, const struct schema *schema, const char *oid,
                         struct error *error)
{
    g_autoptr(PGresult) columns = link_query(target->link, error, former_columns_sql, oid);
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    g_autoptr(GString) sql = g_string_new(NULL);

    for (int row = 0; row < PQntuples(columns); row++) {
        int place = schema_find_column(schema, PQgetvalue(columns, row, 0));
        if (place < 0)
            continue;
        g_autofree char *name = link_identifier(target->link, PQgetvalue(columns, row, 0));
        g_autofree char *type = column_type_to_create(schema_column(schema, (size_t)place));
        g_string_append_printf(sql, "ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s::text::%s;",
                               table, name, type, name, type);
    }
    return columns != NULL ? run(target, sql->str, error) : -1;
}

int namesakes_redefine(struct target *target, const struct alteration *alteration, const char *oid,
                       struct error *error)
{
    const struct schema *schema = alteration->table;

    if (link_run(target->link, error, CREATION_LOCK_SQL) != 0 ||
        postgres_mark(target, alteration->trail, error) != 0)
        return -1;
    for (guint i = 0; i < schema->custom_types->len; i++) {
        if (redefine(target, type_at(schema, i), error) != 0)
            return -1;
    }
    if (retype_former(target, schema, oid, error) != 0)
        return -1;
    return run_each(
        target, link_query(target->link, error, drop_unused_sql, "typname ~ '^" FORMER "[0-9]+$'"),
        error);
}
