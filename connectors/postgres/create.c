/* Creating a missing table on the target: columns, their types, and the key. */
#include "connectors/postgres/locale_sql.h"
#include "connectors/postgres/namesakes.h"

enum {
    MOST_KEY_COLUMNS = 32,
    LONGEST_NAME = 63
};

static int check_name(const struct schema *schema, const char *name, struct error *error)
{
    if (strlen(name) <= LONGEST_NAME)
        return 0;
    error_set(error, ENAMETOOLONG, "%s has a name that PostgreSQL would cut to %d bytes: %s",
              schema->label, LONGEST_NAME, name);
    error_as_conflict(error);
    return error_hint(error, "shorten it with a `rename` rule in the applier's config");
}

static int check_column_name(const struct schema *schema, const char *name, struct error *error)
{
    static const char *const own[] = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", NULL};

    if (!g_strv_contains(own, name))
        return check_name(schema, name, error);
    error_set(error, EINVAL, "%s has a column named %s, like one of PostgreSQL's own",
              schema->label, name);
    error_as_conflict(error);
    return error_hint(error, "give it another name with a `rename` rule in the applier's config");
}

int create_check_names(const struct schema *schema, struct error *error)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        if (check_column_name(schema, schema_column(schema, i)->name, error) != 0)
            return -1;
    }
    return check_name(schema, schema->namespace, error) == 0
               ? check_name(schema, schema->name, error)
               : -1;
}

/* Adds the statement for a missing schema to `statements`, or fails if the role may not create in
 * it what is needed. */
static int need_namespace(struct target *target, const char *namespace, GString *statements,
                          struct error *error)
{
    g_autofree char *literal = link_literal(target->link, namespace);
    g_autofree char *identifier = link_identifier(target->link, namespace);
    g_autoptr(PGresult) state = link_query(
        target->link, error,
        "SELECT n.oid IS NOT NULL, coalesce(has_schema_privilege(n.oid, 'CREATE'),"
        "  has_database_privilege(current_database(), 'CREATE')),"
        " format('GRANT CREATE ON %%s TO %%I;', coalesce('SCHEMA ' || n.oid::regnamespace,"
        "  format('DATABASE %%I', current_database())), current_user)"
        " FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = %s",
        literal);

    if (state == NULL)
        return -1;
    if (!result_is_true(state, 0, 1)) {
        error_set(error, EACCES, "the role may not create anything in the schema %s", namespace);
        return error_hint(error, "%s  or create the table yourself", PQgetvalue(state, 0, 2));
    }
    if (!result_is_true(state, 0, 0))
        g_string_append_printf(statements, "CREATE SCHEMA IF NOT EXISTS %s;", identifier);
    return 0;
}

/* Each label goes after its forerunner on the source, so that they sort alike. */
static const char labels_sql[] =
    "SELECT format('ALTER TYPE %%s ADD VALUE %%L %%s;', t.oid::regtype, label,"
    "  coalesce('AFTER ' || quote_literal(forerunner), (SELECT 'BEFORE ' ||"
    "   quote_literal(enumlabel) FROM pg_enum WHERE enumtypid = t.oid"
    "   ORDER BY enumsortorder LIMIT 1)))"
    " FROM pg_type t, (SELECT label, place, lag(label) OVER (ORDER BY place) forerunner"
    "  FROM unnest(ARRAY[%.*s]::text[]) WITH ORDINALITY given (label, place)) wanted"
    " WHERE t.oid = to_regtype(%s) AND typtype = 'e' AND NOT EXISTS (SELECT FROM pg_enum"
    "  WHERE enumtypid = t.oid AND enumlabel::text = label) ORDER BY place";

static int need_labels(struct target *target, const struct custom_type *type, const char *literal,
                       GString *statements, struct error *error)
{
    struct slice labels = custom_type_labels(type);

    if (labels.data == NULL)
        return 0;

    g_autoptr(PGresult) lacking =
        link_query(target->link, error, labels_sql, (int)labels.length, labels.data, literal);
    for (int row = 0; row < PQntuples(lacking); row++)
        g_string_append(statements, PQgetvalue(lacking, row, 0));
    return lacking != NULL ? 0 : -1;
}

static int need_type(struct target *target, const struct custom_type *type, GString *statements,
                     struct error *error)
{
    g_autofree char *literal = link_literal(target->link, type->type_name);
    int is_there = namesakes_plan_drop(target, type, statements, error);

    if (is_there != 0)
        return is_there > 0 ? need_labels(target, type, literal, statements, error) : -1;
    /* A multirange comes into being with its range. */
    if (strstr(statements->str, type->type_name) != NULL && *type->definition == '\0')
        return 0;
    if (*type->definition == '\0') {
        error_set(error, ENOENT, "the target lacks the type %s", type->type_name);
        return error_hint(error,
                          "create it there first; if it is a table's row type, create that table");
    }
    if (need_namespace(target, type->namespace, statements, error) != 0)
        return -1;
    g_string_append_printf(statements, "%s;", type->definition);
    return 0;
}

int create_plan_types(struct target *target, const struct schema *schema, GString *statements,
                      struct error *error)
{
    for (guint i = 0; i < schema->custom_types->len; i++) {
        if (need_type(target, &g_array_index(schema->custom_types, struct custom_type, i),
                      statements, error) != 0)
            return -1;
    }
    return 0;
}

int create_prerequisites(struct target *target, const struct schema *schema, const char *trail,
                         struct error *error)
{
    g_autoptr(GString) statements = g_string_new(NULL);

    if (link_run(target->link, error, "BEGIN; %s", trail == NULL ? "" : CREATION_LOCK_SQL) != 0 ||
        create_plan_types(target, schema, statements, error) != 0 ||
        need_namespace(target, schema->namespace, statements, error) != 0 ||
        link_run(target->link, error, "%s COMMIT", trail == NULL ? "" : statements->str) != 0)
        return error_wrap(error, "cannot create %s on the target", schema->label);
    return 0;
}

int create_check_locale(struct target *target, const struct schema *schema,
                        const struct computed_column *column, struct error *error)
{
    const char *note = column->expression + computed_column_formula(column).length;

    if (*note == '\0')
        return 0;
    note += strlen(LOCALE_NOTE_START);

    g_autofree char *wanted = g_strndup(note, strlen(note) - strlen(LOCALE_NOTE_END));
    g_autoptr(PGresult) own = link_query(target->link, error, "SELECT " LOCALE_SQL);
    if (own == NULL || strcmp(PQgetvalue(own, 0, 0), wanted) == 0)
        return own != NULL ? 0 : -1;
    error_set(error, EINVAL,
              "the generated column %s.%s depends on the database's locale, which is %s on the "
              "source but %s on the target",
              schema->label, column->name, wanted, PQgetvalue(own, 0, 0));
    error_hint(error, "use a database with the source's locale, or create the column yourself with "
                      "a COLLATE in its expression, or `omit` it");
    return error_as_conflict(error);
}

void create_put_computed(const struct target *target, const struct computed_column *column,
                         GString *sql)
{
    g_autofree char *name = link_identifier(target->link, column->name);

    g_string_append_printf(sql, "%s %s GENERATED ALWAYS AS (%s) STORED", name, column->type_name,
                           column->expression);
}

static void put_computed(const struct target *target, const struct schema *schema, guint place,
                         GString *list)
{
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *column =
            &g_array_index(schema->computed, struct computed_column, i);
        if (column->place == place)
            create_put_computed(target, column, g_string_append(list, list->len > 0 ? ", " : ""));
    }
}

int create_table(struct target *target, const struct schema *schema, struct error *error)
{
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < schema->computed->len; i++) {
        if (create_check_locale(target, schema,
                                &g_array_index(schema->computed, struct computed_column, i),
                                error) != 0)
            return -1;
    }
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        g_autofree char *name = link_identifier(target->link, column->name);
        g_autofree char *type = column_type_to_create(column);
        g_autofree char *collate = column_collation_to_create(column);
        put_computed(target, schema, i, list);
        g_string_append_printf(list, "%s%s %s%s%s", list->len > 0 ? ", " : "", name, type, collate,
                               column->not_null ? " NOT NULL" : "");
    }
    put_computed(target, schema, schema->columns->len, list);
    if (link_run(target->link, error, "CREATE TABLE %s (%s)", table, list->str) == 0)
        return 0;
    if (link_failed_with(target->link, SQLSTATE_NO_FUNCTION))
        error_hint(error,
                   "a generated column calls it: create it on the target, or `omit` the column");
    return error_wrap(error, "cannot create it on the target");
}

static int create_indexes(struct target *target, const struct schema *schema, const char *table,
                          struct error *error)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        if (!schema_column(schema, i)->wants_index)
            continue;
        g_autofree char *name = link_identifier(target->link, schema_column(schema, i)->name);
        if (link_run(target->link, error, "CREATE INDEX ON %s (%s)", table, name) != 0)
            return -1;
    }
    return 0;
}

/* Without a key, a table needs whole old rows before a publication on the target may have it. */
void create_put_key(const struct target *target, const struct schema *schema, GString *sql)
{
    const char *separator = "ADD PRIMARY KEY (";

    for (unsigned rank = 1; rank <= MOST_KEY_COLUMNS; rank++) {
        for (guint i = 0; i < schema->columns->len; i++) {
            if (schema_column(schema, i)->key_rank != rank)
                continue;
            g_autofree char *name = link_identifier(target->link, schema_column(schema, i)->name);
            g_string_append_printf(sql, "%s%s", separator, name);
            separator = ", ";
        }
    }
    g_string_append(sql, schema->has_key ? ")" : "REPLICA IDENTITY FULL");
}

int create_key(struct target *target, const struct schema *schema, struct error *error)
{
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    g_autoptr(GString) key = g_string_new(NULL);

    if (create_indexes(target, schema, table, error) != 0)
        return -1;
    create_put_key(target, schema, key);
    return link_run(target->link, error, "ALTER TABLE %s %s", table, key->str);
}
