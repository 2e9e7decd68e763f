#include "connectors/postgres/statement.h"

static unsigned use_of(const struct postgres_table *table, guint index, enum op op,
                       struct value old, struct value new)
{
    const struct schema *schema = table->table.schema;
    bool is_key = schema_column(schema, index)->key_rank > 0;
    unsigned use = op != OP_INSERT && (is_key || !schema->has_key) ? USE_MATCHES : 0;

    if (op == OP_DELETE || new.kind == VALUE_ABSENT)
        return use;
    if (op == OP_INSERT)
        return USE_WRITES;

    bool is_same = old.kind == new.kind &&slice_equal(old.text, new.text);
    if (is_key && is_same)
        return use;
    if (target_column(table, index)->is_identity && !is_key)
        return use | USE_CHECKS;
    return use | USE_WRITES;
}

void statement_uses(const struct postgres_table *table, const struct change *change, GString *uses)
{
    struct reader old_values = reader_of(change_identity(change));
    struct reader new_values = reader_of(change_latest(change));

    g_string_truncate(uses, 0);
    bytes_put_byte(uses, USE_BASE + (int)change->op);
    for (guint i = 0; i < table->columns->len; i++) {
        struct value old = row_next(&old_values);
        bytes_put_byte(uses,
                       USE_BASE + (int)use_of(table, i, change->op, old, row_next(&new_values)));
    }
}

/* The rows of a set of inserts need not be alike. */
void statement_set_uses(const struct postgres_table *table, enum op op, struct slice row,
                        GString *uses)
{
    statement_uses(table, &(struct change){.op = op, .after = row}, uses);
    if (op == OP_INSERT)
        memset(uses->str + 1, USE_BASE + USE_WRITES, uses->len - 1);
}

/* The pieces of a statement, each a list. */
struct parts {
    GString *inputs; /* of a set */
    GString *names;  /* of the columns that are written */
    GString *values; /* for them */
    GString *assignments;
    GString *matches; /* conditions on `t` */
    GString *stored;  /* the matched columns of a table without a key */
    GString *sought;  /* and what they are compared with */
    unsigned parameters;
};

G_GNUC_PRINTF(3, 4)
static void add(GString *list, const char *separator, const char *format, ...)
{
    va_list arguments;

    g_string_append(list, list->len > 0 ? separator : "");
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

static char *next_parameter(struct parts *parts, bool is_set, const char *cast)
{
    unsigned number = ++parts->parameters;

    if (!is_set)
        return g_strdup_printf("$%u::text::%s", number, cast);
    add(parts->inputs, ", ", "pg_catalog.unnest($%u::text[]) AS v%u", number, number);
    return g_strdup_printf("u.v%u::%s", number, cast);
}

static void add_column(struct parts *parts, const struct target_column *column, unsigned use,
                       bool has_key, bool is_set)
{
    if (use & USE_MATCHES) {
        g_autofree char *old =
            next_parameter(parts, is_set, has_key ? column->cast : column->base_name);
        if (has_key)
            add(parts->matches, " AND ", "t.%s %s %s", column->name, column->equals, old);
        add(parts->stored, ", ", "s.%s", column->name);
        add(parts->sought, ", ", "%s", old);
    }
    if (use & (USE_WRITES | USE_CHECKS)) {
        g_autofree char *new = next_parameter(parts, is_set, column->cast);
        if (use & USE_CHECKS) {
            add(parts->matches, " AND ", "t.%s = %s", column->name, new);
        } else {
            add(parts->names, ", ", "%s", column->name);
            add(parts->values, ", ", "%s", new);
            add(parts->assignments, ", ", "%s = %s", column->name, new);
        }
    }
}

/* Without a key, rows are compared as text, which every type has, and which tells 1.0 from 1.00.
 * Each given row then picks one of its equals. */
static char *match_by_content(const struct postgres_table *table, struct parts *parts, bool is_set)
{
    if (!is_set) {
        add(parts->matches, " AND ",
            "(t.tableoid, t.ctid) = (SELECT s.tableoid, s.ctid FROM %s%s s"
            " WHERE ROW(%s)::text = (SELECT ROW(%s)::text) LIMIT 1)",
            table->only, table->name, parts->stored->str, parts->sought->str);
        return NULL;
    }
    add(parts->matches, " AND ", "t.tableoid = u.part AND t.ctid = u.place AND u.rank <= u.wanted");
    return g_strdup_printf(
        "(SELECT s.tableoid AS part, s.ctid AS place, sought.wanted,"
        " row_number() OVER (PARTITION BY sought.content) AS rank FROM %s%s s JOIN"
        " (SELECT ROW(%s)::text COLLATE \"C\" AS content, count(*) AS wanted "
        "FROM (SELECT %s) u GROUP BY 1)"
        " sought ON ROW(%s)::text COLLATE \"C\" = sought.content) u",
        table->only, table->name, parts->sought->str, parts->inputs->str, parts->stored->str);
}

static char *assemble_insert(const struct postgres_table *table, const struct parts *parts,
                             bool is_set)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    GString *sql = g_string_new(NULL);

    g_string_printf(sql, "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE ", table->name,
                    parts->names->str);
    if (is_set)
        g_string_append_printf(sql, "SELECT %s FROM (SELECT %s) u", parts->values->str,
                               parts->inputs->str);
    else
        g_string_append_printf(sql, "VALUES (%s)", parts->values->str);
    for (guint i = 0; table->table.upserts && i < table->columns->len; i++) {
        const char *name = target_column(table, i)->name;
        if (schema_column(table->table.schema, i)->key_rank > 0)
            add(key, ", ", "%s", name);
        else
            add(others, ", ", "%s = EXCLUDED.%s", name, name);
    }
    if (table->table.upserts)
        g_string_append_printf(sql, " ON CONFLICT (%s) DO %s%s", key->str,
                               others->len > 0 ? "UPDATE SET " : "NOTHING", others->str);
    return g_string_free(sql, FALSE);
}

static char *assemble(const struct postgres_table *table, enum op op, struct parts *parts,
                      bool is_set)
{
    if (op == OP_INSERT && parts->names->len == 0)
        return g_strdup_printf("INSERT INTO %s DEFAULT VALUES", table->name);
    if (op == OP_INSERT)
        return assemble_insert(table, parts, is_set);

    g_autofree char *input = !table->table.schema->has_key ? match_by_content(table, parts, is_set)
                             : is_set ? g_strdup_printf("(SELECT %s) u", parts->inputs->str)
                                      : NULL;
    const char *joiner = op == OP_DELETE ? "USING" : parts->names->len > 0 ? "FROM" : ",";
    g_autofree char *rest = g_strdup_printf("%s %s WHERE %s", input != NULL ? joiner : "",
                                            input != NULL ? input : "", parts->matches->str);
    /* With nothing to write, the rows must still be there. */
    if (op == OP_UPDATE && parts->names->len == 0)
        return g_strdup_printf("SELECT FROM %s%s t %s", table->only, table->name, rest);

    g_autofree char *change =
        op == OP_DELETE ? g_strdup_printf("DELETE FROM %s%s t %s", table->only, table->name, rest)
                        : g_strdup_printf("UPDATE %s%s t SET %s %s", table->only, table->name,
                                          parts->assignments->str, rest);
    if (is_set || !table->may_skip_rows)
        return g_steal_pointer(&change);
    /* A row counts if it was there, whatever a trigger makes of its change. */
    return g_strdup_printf("WITH change AS (%s) SELECT FROM %s%s t %s", change, table->only,
                           table->name, rest);
}

char *statement_sql(const struct postgres_table *table, const char *uses, bool is_set)
{
    g_autoptr(GString) inputs = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) assignments = g_string_new(NULL);
    g_autoptr(GString) matches = g_string_new(NULL);
    g_autoptr(GString) stored = g_string_new(NULL);
    g_autoptr(GString) sought = g_string_new(NULL);
    struct parts parts = {inputs, names, values, assignments, matches, stored, sought, 0};

    for (guint i = 0; i < table->columns->len; i++)
        add_column(&parts, target_column(table, i), (unsigned)(uses[i + 1] - USE_BASE),
                   table->table.schema->has_key, is_set);
    return assemble(table, (enum op)(uses[0] - USE_BASE), &parts, is_set);
}
