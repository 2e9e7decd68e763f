#include "connectors/postgres/alter.h"

#include "connectors/postgres/mark.h"
#include "connectors/postgres/namesakes.h"

/* Appliers that share a table take turns, so that what one has seen holds when it acts. */
static const char state_sql[] =
    "SELECT pg_advisory_xact_lock(hashtext('cdcfs'), hashtext(%s));"
    "SELECT c.oid, a.attname IS NOT NULL, a.attnotnull, a.attgenerated <> '',"
    " format_type(a.atttypid, a.atttypmod), EXISTS (SELECT FROM pg_attribute"
    "  WHERE attrelid = c.oid AND attname = %s AND attnum > 0),"
    " (SELECT format('DROP CONSTRAINT %%I, ', conname) FROM pg_constraint"
    "  WHERE conrelid = c.oid AND contype = 'p'),"
    " (SELECT string_agg(format('ALTER TABLE %%s DROP CONSTRAINT %%I; ', conrelid::regclass,"
    "   conname), '') FROM pg_constraint WHERE confrelid = c.oid AND conparentid = 0),"
    " CASE c.relkind WHEN 'r' THEN 'ONLY ' END, CASE WHEN NOT pg_has_role(c.relowner, 'USAGE')"
    "  THEN format('ALTER TABLE %%s OWNER TO %%I;', c.oid::regclass, current_user) END,"
    " a.attinhcount > 0, a.attnum, a.attcollation::regcollation"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = %s AND a.attnum > 0"
    " WHERE n.nspname = %s AND c.relname = %s AND c.relkind IN ('r', 'p')";

enum {
    OID,
    HAS_COLUMN,
    NOT_NULL,
    IS_GENERATED,
    TYPE_NAME,
    HAS_OLD_NAME,
    DROP_KEY,
    DROP_REFERENCES,
    ONLY,
    TAKE_OWNERSHIP,
    IS_INHERITED,
    NUMBER,
    COLLATION
};

/* What keeps a column from taking a type: the generated columns that read it, and without a name,
 * its default if the server would not convert that. Before PostgreSQL 15 the former depend on it
 * themselves. */
static const char obstacles_sql[] =
    "SELECT CASE WHEN adnum <> %2$s THEN attname END, pg_get_expr(adbin, adrelid)"
    " FROM pg_attrdef e JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum"
    " WHERE adrelid = %1$s AND CASE WHEN adnum = %2$s THEN NOT EXISTS (SELECT FROM pg_type t"
    "   WHERE t.oid = to_regtype(%3$s) AND (typcategory = 'S' OR t.oid = atttypid OR EXISTS ("
    "   SELECT FROM pg_cast WHERE castsource = atttypid AND casttarget = t.oid AND castcontext <> "
    "'e')))"
    "  ELSE attgenerated <> '' AND EXISTS (SELECT FROM pg_depend WHERE refobjid = adrelid"
    "   AND refclassid = 'pg_class'::regclass AND refobjsubid = %2$s AND (classid, objid, objsubid)"
    "   IN ((e.tableoid, e.oid, 0), (refclassid, adrelid, adnum))) END";

static PGresult *look_at(struct link *link, const struct alteration *alteration,
                         struct error *error)
{
    g_autofree char *namespace = link_literal(link, alteration->table->namespace);
    g_autofree char *name = link_literal(link, alteration->table->name);
    g_autofree char *column = link_literal(link, alteration->column ?: "");
    g_autofree char *old_name = link_literal(link, alteration->old_name ?: "");

    return link_query(link, error, state_sql, name, old_name, column, namespace, name);
}

/* Appends what takes the obstacles away to `before`, and what brings them back to `after`. */
static int put_detour(struct target *target, const struct alteration *alteration,
                      const PGresult *state, const char *type, GString *before, GString *after,
                      struct error *error)
{
    g_autofree char *literal = link_literal(target->link, type);
    g_autoptr(PGresult) obstacles =
        link_query(target->link, error, obstacles_sql, PQgetvalue(state, 0, OID),
                   PQgetvalue(state, 0, NUMBER), literal);

    for (int row = 0; row < PQntuples(obstacles); row++) {
        const char *generated = PQgetvalue(obstacles, row, 0);
        const struct computed_column *computed = schema_find_computed(alteration->table, generated);
        g_autofree char *name =
            link_identifier(target->link, *generated != '\0' ? generated : alteration->column);
        if (*generated == '\0' && alteration->kind == ALTER_RETYPE) {
            g_string_append_printf(before, "ALTER COLUMN %s DROP DEFAULT, ", name);
            g_string_append_printf(after, ", ALTER COLUMN %s SET DEFAULT (%s)::text::%s", name,
                                   PQgetvalue(obstacles, row, 1), type);
        } else if (computed != NULL) {
            if (create_check_locale(target, alteration->table, computed, error) != 0)
                return -1;
            g_string_append_printf(before, "DROP COLUMN %s, ", name);
            create_put_computed(target, computed, g_string_append(after, ", ADD COLUMN "));
        }
    }
    return obstacles != NULL ? 0 : -1;
}

static int put_retype(struct target *target, const struct alteration *alteration,
                      const PGresult *state, const char *name, GString *action, struct error *error)
{
    const struct column *column = alteration_column(alteration);
    g_autofree char *type = column_type_to_create(column);
    bool widens = alteration->kind == ALTER_WIDEN;
    bool has_other_collation = !widens && column->is_native && column->collation != NULL &&
                               strcmp(column->collation, PQgetvalue(state, 0, COLLATION)) != 0;

    if (!result_is_true(state, 0, HAS_COLUMN) ||
        (strcmp(type, PQgetvalue(state, 0, TYPE_NAME)) == 0 && !has_other_collation))
        return 0;

    int holds = widens ? table_holds_column(target, PQgetvalue(state, 0, OID), column, error) : 0;
    if (holds != 0)
        return MIN(holds, 0);

    g_autoptr(GString) after = g_string_new(NULL);
    if (put_detour(target, alteration, state, type, action, after, error) != 0)
        return -1;

    g_autofree char *collate = column_collation_to_create(column);
    g_string_append_printf(action, "ALTER COLUMN %s TYPE %s%s", name, type, collate);
    if (!widens)
        g_string_append_printf(action, " USING %s::text::%s", name, type);
    g_string_append(action, after->str);
    return 0;
}

static void put_addition(struct target *target, const struct alteration *alteration,
                         const char *name, GString *action)
{
    g_string_append(action, "ADD COLUMN ");
    if (alteration->kind == ALTER_ADD_COMPUTED) {
        create_put_computed(target, schema_find_computed(alteration->table, alteration->column),
                            action);
    } else {
        g_autofree char *type = column_type_to_create(alteration_column(alteration));
        g_autofree char *collate = column_collation_to_create(alteration_column(alteration));
        g_string_append_printf(action, "%s %s%s", name, type, collate);
    }
}

/* Appends what follows ALTER TABLE and its name, unless nothing is to be done. */
static int put_action(struct target *target, const struct alteration *alteration,
                      const PGresult *state, GString *action, struct error *error)
{
    g_autofree char *name = link_identifier(target->link, alteration->column ?: "");
    g_autofree char *old_name = link_identifier(target->link, alteration->old_name ?: "");
    bool has_column = result_is_true(state, 0, HAS_COLUMN);

    switch (alteration->kind) {
    case ALTER_ADD:
    case ALTER_ADD_COMPUTED:
        if (!has_column)
            put_addition(target, alteration, name, action);
        return 0;
    case ALTER_WIDEN:
    case ALTER_RETYPE:
        return put_retype(target, alteration, state, name, action, error);
    case ALTER_RELAX:
        if (result_is_true(state, 0, NOT_NULL))
            g_string_append_printf(action, "ALTER COLUMN %s DROP NOT NULL", name);
        return 0;
    case ALTER_RENAME:
        if (!has_column && result_is_true(state, 0, HAS_OLD_NAME))
            g_string_append_printf(action, "RENAME COLUMN %s TO %s", old_name, name);
        return 0;
    case ALTER_REKEY:
        create_put_key(target, alteration->table,
                       g_string_append(action, PQgetvalue(state, 0, DROP_KEY)));
        return 0;
    default:
        /* An inherited column goes with its parent's. */
        if ((alteration->kind == ALTER_DROP ? has_column
                                            : result_is_true(state, 0, IS_GENERATED)) &&
            !result_is_true(state, 0, IS_INHERITED))
            g_string_append_printf(action, "DROP COLUMN %s", name);
        return 0;
    }
}

static bool may_read(const struct computed_column *computed, const struct column *column)
{
    g_autoptr(GString) name = g_string_new(column->name);

    g_string_replace(name, "\"", "\"\"", 0);

    g_autofree char *escaped = g_regex_escape_string(name->str, -1);
    g_autofree char *word = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);
    return g_regex_match_simple(word, computed->expression, 0, 0);
}

/* A column gets the source's collation only once a generated one may depend on it. */
static int put_collations(struct target *target, const struct schema *schema,
                          const struct computed_column *computed, const PGresult *state,
                          GString *sql, struct error *error)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (!column->is_native || column->collation == NULL || !may_read(computed, column))
            continue;
        g_autofree char *name = link_literal(target->link, column->name);
        g_autofree char *collation = link_literal(target->link, column->collation);
        g_autoptr(PGresult) change =
            link_query(target->link, error,
                       "SELECT format('ALTER TABLE %%s ALTER COLUMN %%I TYPE %%s COLLATE %%s; ', "
                       "attrelid::regclass,"
                       " attname, format_type(atttypid, atttypmod), %s) FROM pg_attribute"
                       " WHERE attrelid = %s AND attname = %s AND attcollation <> 0"
                       " AND attcollation::regcollation::text <> %s",
                       collation, PQgetvalue(state, 0, OID), name, collation);
        if (change == NULL)
            return -1;
        if (PQntuples(change) > 0)
            g_string_prepend(sql, PQgetvalue(change, 0, 0));
    }
    return 0;
}

static int put_statements(struct target *target, const struct alteration *alteration,
                          const PGresult *state, GString *sql, struct error *error)
{
    const struct schema *schema = alteration->table;
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    const char *drop_references = PQgetvalue(state, 0, DROP_REFERENCES);

    switch (alteration->kind) {
    case ALTER_TYPES:
        if (link_run(target->link, error, CREATION_LOCK_SQL) != 0)
            return -1;
        return create_plan_types(target, schema, sql, error);
    case ALTER_REDEFINE:
        return namesakes_redefine(target, alteration, PQgetvalue(state, 0, OID), error);
    case ALTER_EMPTY:
        g_string_printf(sql, "%s %s%s;", *drop_references != '\0' ? "DELETE FROM" : "TRUNCATE",
                        PQgetvalue(state, 0, ONLY), table);
        return 0;
    case ALTER_DROP_TABLE:
        g_string_printf(sql, "%sDROP TABLE %s;", drop_references, table);
        return 0;
    default:
        if (put_action(target, alteration, state, sql, error) != 0)
            return -1;
        if (sql->len > 0) {
            g_autofree char *action = g_strdup(sql->str);
            g_string_printf(sql, "ALTER TABLE %s %s;", table, action);
        }
        if (alteration->kind != ALTER_ADD_COMPUTED || sql->len == 0)
            return 0;

        const struct computed_column *computed = schema_find_computed(schema, alteration->column);
        if (create_check_locale(target, schema, computed, error) != 0)
            return -1;
        return put_collations(target, schema, computed, state, sql, error);
    }
}

static int alter_in_transaction(struct target *target, const struct alteration *alteration,
                                struct error *error)
{
    g_autoptr(PGresult) state = look_at(target->link, alteration, error);
    g_autoptr(GString) sql = g_string_new(NULL);

    if (state == NULL || PQntuples(state) == 0)
        return state != NULL ? 0 : -1;
    if (put_statements(target, alteration, state, sql, error) != 0 ||
        (sql->len > 0 && postgres_mark(target, alteration->trail, error) != 0))
        return -1;
    if (sql->len == 0 || link_run(target->link, error, "%s", sql->str) == 0)
        return 0;
    if (link_failed_with(target->link, SQLSTATE_NO_PRIVILEGE) && alteration->kind != ALTER_TYPES &&
        !PQgetisnull(state, 0, TAKE_OWNERSHIP))
        return error_hint(error, "%s  or run this as its owner:  %s",
                          PQgetvalue(state, 0, TAKE_OWNERSHIP), sql->str);
    return error->class == ERROR_CONFLICT ? error_hint(error, ALTERATION_HINT, sql->str) : -1;
}

int postgres_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    struct error ignored;

    if (create_check_names(alteration->table, error) != 0 ||
        link_run(target->link, error, "BEGIN") != 0)
        return -1;
    if (alter_in_transaction(target, alteration, error) == 0)
        return link_run(target->link, error, "COMMIT");
    link_run(target->link, &ignored, "ROLLBACK");
    return -1;
}
