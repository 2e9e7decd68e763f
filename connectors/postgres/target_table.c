/* Binding a source's schema to the table of that name on the target. */
#include "connectors/postgres/locale_sql.h"
#include "connectors/postgres/namesakes.h"

/* Triggers and rules are looked for on the partitions too. Foreign keys are triggers. Those that
 * refer to the table are found as its dependents, since no index leads to them directly. */
static const char table_sql[] =
    "WITH RECURSIVE found AS (SELECT c.* FROM pg_class c"
    "  JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2),"
    " below (oid) AS (SELECT oid FROM found UNION ALL SELECT inhrelid FROM below"
    "  JOIN pg_inherits ON inhparent = below.oid WHERE (SELECT relkind FROM found) = 'p'),"
    " actions (mode, is_before_row) AS (SELECT tgenabled, tgtype & 3 = 3 FROM below"
    "  JOIN pg_trigger ON tgrelid = below.oid"
    "  UNION ALL SELECT ev_enabled, NULL FROM below JOIN pg_rewrite ON ev_class = below.oid),"
    " firing AS (SELECT * FROM actions WHERE mode = 'A' OR mode = $3),"
    " parts (class, id) AS (SELECT 'pg_class'::regclass::oid, oid FROM below"
    "  UNION ALL SELECT classid, objid FROM below JOIN pg_depend ON refobjid = below.oid"
    "   WHERE refclassid = 'pg_class'::regclass AND classid <> 'pg_trigger'::regclass"
    "  UNION ALL SELECT k.tableoid, k.oid FROM found JOIN pg_attribute ON attrelid = found.oid"
    "   JOIN pg_constraint k ON contypid = atttypid AND atttypid >= 16384)"
    " SELECT oid, relkind, EXISTS (SELECT FROM actions WHERE mode = 'O'),"
    "  EXISTS (SELECT FROM firing),"
    "  (SELECT bool_or(is_before_row) AND count(is_before_row) = count(*) FROM firing),"
    "  EXISTS (SELECT FROM parts JOIN pg_depend ON classid = class AND objid = id"
    "   WHERE refclassid = 'pg_proc'::regclass AND refobjid >= 16384),"
    "  CASE WHEN relispartition THEN ARRAY(SELECT name::text FROM "
    "pg_partition_ancestors(found.oid) a"
    "   JOIN pg_class c ON c.oid = a.relid JOIN pg_namespace n ON n.oid = c.relnamespace,"
    "   unnest(ARRAY[n.nspname, c.relname]) name WHERE c.oid <> found.oid) END,"
    "  has_table_privilege(oid, 'TRUNCATE') AND NOT EXISTS (SELECT FROM below JOIN pg_depend"
    "   ON refclassid = 'pg_class'::regclass AND refobjid = below.oid"
    "   WHERE classid = 'pg_constraint'::regclass"
    "    AND below.oid = (SELECT confrelid FROM pg_constraint WHERE oid = objid)),"
    "  (SELECT string_agg(p, ', ') FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p"
    "   WHERE NOT has_table_privilege(oid, p)), relpersistence = 'u' FROM found";

enum {
    OID,
    KIND,
    HAS_TRIGGERS,
    FIRES_TRIGGERS,
    MAY_SKIP_ROWS,
    CALLS_FUNCTIONS,
    ANCESTORS,
    MAY_TRUNCATE,
    LACKING_RIGHTS,
    IS_UNLOGGED
};

static const char columns_sql[] =
    "SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(t.oid, base.modifier),"
    " format_type(t.oid, -1), (SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace)"
    "  FROM pg_operator WHERE oprname = '=' AND oprleft = t.oid AND oprright = t.oid"
    "   AND oprnamespace = t.typnamespace),"
    " CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid"
    "  ORDER BY enumsortorder) END, a.attnotnull, a.attidentity = 'a', a.attgenerated <> '',"
    " EXISTS (SELECT FROM pg_index WHERE indrelid = a.attrelid AND indkey[0] = a.attnum"
    "  AND indisvalid AND indisunique AND indpred IS NULL)"
    " FROM pg_attribute a, " BASE_TYPE_SQL " JOIN pg_type t ON t.oid = base.type"
    " WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped";

enum {
    NAME,
    TYPE_NAME,
    BASE_NAME,
    CAST,
    EQUALS,
    LABELS,
    NOT_NULL,
    IS_IDENTITY,
    IS_GENERATED,
    LEADS_INDEX
};

/* Planning these takes ten times as long as running them. */
int table_set_up(struct link *link, struct error *error)
{
    return link_run(link, error,
                    "PREPARE target_table (name, name, \"char\") AS %s;"
                    " PREPARE target_columns (oid) AS %s",
                    table_sql, columns_sql);
}

static PGresult *find_columns(const struct target *target, const char *oid, struct error *error)
{
    return link_query(target->link, error, "EXECUTE target_columns(%s)", oid);
}

static void clear_column(void *data)
{
    struct target_column *column = data;

    g_free(column->name);
    g_free(column->type_name);
    g_free(column->base_name);
    g_free(column->cast);
    g_free(column->equals);
    g_strfreev(column->labels);
}

void table_close(struct target_table *base)
{
    struct postgres_table *table = postgres_table(base);

    if (g_hash_table_lookup(table->siblings, base->schema) == table)
        g_hash_table_remove(table->siblings, base->schema);
    g_hash_table_unref(table->siblings);
    g_strfreev(base->ancestors);
    schema_unref(base->schema);
    g_free(base->extents);
    g_free(table->name);
    g_array_unref(table->columns);
    g_hash_table_unref(table->statements);
    g_free(table);
}

static int check_table(const struct target *target, const struct postgres_table *table,
                       const PGresult *found, struct error *error)
{
    const char *label = table->table.schema->label;
    g_autofree char *role = link_identifier(target->link, PQuser(target->link->connection));
    char kind = *PQgetvalue(found, 0, KIND);

    if (kind != 'r' && kind != 'p') {
        error_set(error, EINVAL, "%s is not a table on the target", label);
        error_hint(error, "rename or drop it, or exclude the table");
    } else if (result_is_true(found, 0, IS_UNLOGGED) && !target->is_application) {
        error_set(error, EINVAL, "%s is unlogged on the target, so a crash would empty it", label);
        error_hint(error, "ALTER TABLE %s SET LOGGED;", table->name);
    } else if (!PQgetisnull(found, 0, LACKING_RIGHTS) && !target->is_application) {
        error_set(error, EACCES, "the role may not write to %s on the target", label);
        error_hint(error, "GRANT %s ON %s TO %s;", PQgetvalue(found, 0, LACKING_RIGHTS),
                   table->name, role);
    } else if (!target->is_replica && !target->fires_triggers &&
               result_is_true(found, 0, HAS_TRIGGERS)) {
        error_set(error, EACCES,
                  "%s has triggers or foreign keys on the target, which would act a second time, "
                  "and the role may not turn them off",
                  label);
        error_hint(error,
                   "GRANT SET ON PARAMETER session_replication_role TO %s;  (before PostgreSQL 15, "
                   "use a superuser)",
                   role);
    } else {
        return 0;
    }
    return error_as_conflict(error);
}

static struct target_column column_of(const char *name, const PGresult *found, int row)
{
    return (struct target_column){
        g_strdup(name),
        g_strdup(PQgetvalue(found, row, TYPE_NAME)),
        g_strdup(PQgetvalue(found, row, BASE_NAME)),
        g_strdup(PQgetvalue(found, row, CAST)),
        g_strdup(PQgetisnull(found, row, EQUALS) ? "OPERATOR(pg_catalog.=)"
                                                 : PQgetvalue(found, row, EQUALS)),
        PQgetisnull(found, row, LABELS) ? NULL : array_split(PQgetvalue(found, row, LABELS)),
        .not_null = result_is_true(found, row, NOT_NULL),
        .is_identity = result_is_true(found, row, IS_IDENTITY),
    };
}

int table_holds_column(struct target *target, const char *oid, const struct column *source,
                       struct error *error)
{
    g_autoptr(PGresult) found = find_columns(target, oid, error);
    bool holds = false;

    for (int row = 0; row < PQntuples(found); row++) {
        if (strcmp(PQgetvalue(found, row, NAME), source->name) != 0)
            continue;
        struct target_column column = column_of(NULL, found, row);
        column.not_null = false;
        holds = column_match(&column, source) && !column.needs_checks;
        clear_column(&column);
    }
    return found != NULL ? holds : -1;
}

/* `row` is -1 if the target has no column of that name. */
static int bind_column(const struct target *target, struct postgres_table *table,
                       const struct column *source, const PGresult *found, int row,
                       GHashTable *namesakes, struct error *error)
{
    g_autofree char *name = link_identifier(target->link, source->name);
    g_autofree char *type = column_type_to_create(source);

    if (row < 0) {
        g_autofree char *add =
            g_strdup_printf("ALTER TABLE %s ADD COLUMN %s %s", table->name, name, type);
        return target_lacks_column(table->table.schema, source, add, error);
    }

    struct target_column column = column_of(name, found, row);
    const struct custom_type *namesake =
        namesakes_find(namesakes, column.base_name) ?: namesakes_find(namesakes, column.type_name);
    column.is_namesake = namesake != NULL;

    bool holds = column_match(&column, source);
    g_array_append_val(table->columns, column);
    table->is_indexed |= source->key_rank > 0 && result_is_true(found, row, LEADS_INDEX);
    if (result_is_true(found, row, IS_GENERATED)) {
        error_set(error, EINVAL, "%s.%s is generated on the target, but not on the source",
                  table->table.schema->label, source->name);
        error_hint(error, "ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION;", table->name, name);
        return error_as_conflict(error);
    }
    if (holds)
        return 0;
    if (namesake != NULL) {
        error_set(error, EINVAL, "%s.%s has the type %s, which is defined otherwise on the target",
                  table->table.schema->label, source->name, namesake->type_name);
        error_hint(error, "make it as on the source: %s;", namesake->definition);
        return error_as_conflict(error);
    }

    g_autofree char *remedy =
        g_strdup_printf("ALTER TABLE %s ALTER COLUMN %s TYPE %s;", table->name, name, type);
    return target_alters_column(table->table.schema, source, column.type_name, remedy, error);
}

static int check_money(struct target *target, const struct schema *schema, const char *oid,
                       struct error *error)
{
    if (!target->link->misreads_money)
        return 0;

    g_autoptr(PGresult) found = link_query(
        target->link, error,
        "SELECT attname FROM pg_attribute a WHERE a.attrelid = %s AND " HAS_MONEY_SQL, oid);
    for (int row = 0; row < PQntuples(found); row++) {
        const char *name = PQgetvalue(found, row, 0);
        if (schema_find_column(schema, name) < 0)
            continue;
        error_set(error, EINVAL,
                  "%s.%s has money, whose amounts would be scaled, since the target's lc_monetary "
                  "has other than two decimals",
                  schema->label, name);
        if (target->is_application)
            error_hint(error, "change that column to numeric, or leave it out of the sink");
        else
            error_hint(
                error,
                "make it a decimal on the target, with this rule:  set = %s: %s decimal = %s  "
                "or `omit` it",
                schema->label, name, name);
        return error_as_conflict(error);
    }
    return found != NULL ? 0 : -1;
}

static void note_special_care(struct postgres_table *table)
{
    const struct schema *schema = table->table.schema;

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct target_column *column = target_column(table, i);
        if (column->needs_checks && table->table.extents == NULL)
            table->table.extents = g_new0(struct extent, schema->columns->len);
        if (column->needs_checks)
            table->table.extents[i] = column->extent;
        table->is_respelled |= fit_needs_spelling(schema_column(schema, i)->type, column->spelling);
    }
}

static int row_of(GHashTable *rows, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(rows, name)) - 1;
}

static int bind_columns(struct target *target, struct postgres_table *table, const char *oid,
                        struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autoptr(PGresult) found = find_columns(target, oid, error);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) namesakes = found != NULL ? namesakes_of(target, schema, error) : NULL;
    guint plain_columns = 0;

    if (namesakes == NULL)
        return -1;
    for (int row = 0; row < PQntuples(found); row++) {
        g_hash_table_insert(rows, PQgetvalue(found, row, NAME), GINT_TO_POINTER(row + 1));
        plain_columns += !result_is_true(found, row, IS_GENERATED);
    }
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *source = schema_column(schema, i);
        if (bind_column(target, table, source, found, row_of(rows, source->name), namesakes,
                        error) != 0)
            return -1;
    }
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *computed =
            &g_array_index(schema->computed, struct computed_column, i);
        int row = row_of(rows, computed->name);
        if (row >= 0 && !result_is_true(found, row, IS_GENERATED))
            return target_goes_stale(schema, computed, error);
    }
    note_special_care(table);
    g_hash_table_insert(target->tables, table->table.schema, table);
    table->table.has_extra_columns = plain_columns > schema->columns->len;
    return 0;
}

/* `names` has each table's schema and then its name. */
static GStrv identities_of(const char *names)
{
    g_auto(GStrv) parts = array_split(names);
    size_t count = g_strv_length(parts) / 2;
    GStrv identities = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++)
        identities[i] = schema_identity(parts[2 * i], parts[2 * i + 1]);
    return identities;
}

static int examine(struct target *target, struct postgres_table *table, struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autofree char *namespace = link_literal(target->link, schema->namespace);
    g_autofree char *name = link_literal(target->link, schema->name);
    g_autoptr(PGresult) found =
        link_query(target->link, error, "EXECUTE target_table(%s, %s, '%c')", namespace, name,
                   target->is_replica ? 'R' : 'O');

    if (found == NULL || PQntuples(found) == 0)
        return found != NULL ? 0 : -1;
    table->table.exists = true;
    table->table.runs_triggers = result_is_true(found, 0, FIRES_TRIGGERS);
    table->table.ancestors = identities_of(PQgetvalue(found, 0, ANCESTORS));
    table->may_skip_rows = !target->is_application && result_is_true(found, 0, MAY_SKIP_ROWS);
    table->calls_functions = !target->is_application && (table->table.runs_triggers ||
                                                         result_is_true(found, 0, CALLS_FUNCTIONS));
    table->only = *PQgetvalue(found, 0, KIND) == 'p' ? "" : "ONLY ";
    table->may_truncate = result_is_true(found, 0, MAY_TRUNCATE);
    if (check_table(target, table, found, error) != 0 ||
        check_money(target, schema, PQgetvalue(found, 0, OID), error) != 0)
        return -1;
    return bind_columns(target, table, PQgetvalue(found, 0, OID), error);
}

struct target_table *table_open(struct target *target, const struct schema *schema,
                                struct error *error)
{
    struct postgres_table *table = g_new0(struct postgres_table, 1);

    table->table.schema = schema_ref(schema);
    table->siblings = g_hash_table_ref(target->tables);
    table->name = link_table_name(target->link, schema->namespace, schema->name);
    table->columns = g_array_new(FALSE, FALSE, sizeof(struct target_column));
    g_array_set_clear_func(table->columns, clear_column);
    table->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (create_check_names(schema, error) == 0 && examine(target, table, error) == 0)
        return &table->table;
    table_close(&table->table);
    return NULL;
}

int table_has_rows(struct target *target, struct target_table *base, struct error *error)
{
    const struct postgres_table *table = postgres_table(base);
    g_autoptr(PGresult) row =
        link_query(target->link, error, "SELECT FROM %s%s LIMIT 1", table->only, table->name);

    return row != NULL ? PQntuples(row) : -1;
}

/* TRUNCATE refuses a table that a foreign key refers to, even where keys are not enforced, and one
 * with deferred triggers waiting. */
int table_empty(struct target *target, struct target_table *base, struct error *error)
{
    const struct postgres_table *table = postgres_table(base);
    const char *verb = !table->may_truncate  ? "DELETE FROM"
                       : base->runs_triggers ? "SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE"
                                             : "TRUNCATE";

    if (write_enter(target, table, error) != 0)
        return -1;
    return write_leave(target, table,
                       link_run(target->link, error, "%s %s%s", verb, table->only, table->name),
                       error);
}
