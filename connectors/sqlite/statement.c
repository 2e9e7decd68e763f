/* The prepared statements that change one row. The parameter of a column's new value is its place
 * from 1, and those of the old values and the rowid follow. */
#include "connectors/sqlite/target.h"

enum {
    USUAL_BLOBS_SIZE = 64 << 10,
    MOST_STATEMENTS = 64,
    WRITTEN = 'w',
    UNWRITTEN = '-'
};

/* What a statement does is told by a character for each column, and then the op and whether it
 * has the rowid. */
static void describe(const struct schema *schema, const struct change *change, bool has_rowid,
                     GString *uses)
{
    struct reader old_values = reader_of(change_identity(change));
    struct reader new_values = reader_of(change_latest(change));
    char *at = bytes_room(g_string_truncate(uses, 0), schema->columns->len + 2);

    if (change->op != OP_UPDATE)
        memset(at, change->op == OP_INSERT ? WRITTEN : UNWRITTEN, schema->columns->len);
    for (guint i = 0; change->op == OP_UPDATE && i < schema->columns->len; i++) {
        struct value old = row_next(&old_values);
        struct value new = row_next(&new_values);
        bool is_same_key = schema_column(schema, i)->key_rank > 0 &&
                           old.kind == new.kind &&slice_equal(old.text, new.text);
        at[i] = new.kind == VALUE_ABSENT || is_same_key ? UNWRITTEN : WRITTEN;
    }
    at += schema->columns->len;
    *at++ = (char)('0' + change->op);
    *at++ = has_rowid ? 'r' : 'k';
    bytes_done(uses, at);
}

static void put_insert(const struct schema *schema, GString *sql)
{
    for (guint i = 0; i < schema->columns->len; i++)
        lite_put_name(schema_column(schema, i)->name, g_string_append(sql, i == 0 ? " (" : ", "));
    for (guint i = 0; i < schema->columns->len; i++)
        g_string_append(sql, i == 0 ? ") VALUES (?" : ", ?");
    g_string_append_c(sql, ')');
}

/* With nothing to write, the row must still be there. */
static void put_assignments(const struct schema *schema, const char *uses, GString *sql)
{
    const char *separator = " SET ";

    for (guint i = 0; i < schema->columns->len; i++) {
        if (uses[i] != WRITTEN)
            continue;
        lite_put_name(schema_column(schema, i)->name, g_string_append(sql, separator));
        g_string_append_printf(sql, " = ?%u", i + 1);
        separator = ", ";
    }
    if (strchr(uses, WRITTEN) == NULL) {
        lite_put_name(schema_column(schema, 0)->name, g_string_append(sql, separator));
        lite_put_name(schema_column(schema, 0)->name, g_string_append(sql, " = "));
    }
}

static void put_upsert(const struct schema *schema, const char *uses, GString *sql)
{
    const char *separator = " ON CONFLICT (";

    for (guint i = 0; i < schema->columns->len; i++) {
        if (schema_column(schema, i)->key_rank == 0)
            continue;
        lite_put_name(schema_column(schema, i)->name, g_string_append(sql, separator));
        separator = ", ";
    }
    put_assignments(schema, uses, g_string_append(sql, ") DO UPDATE"));
}

static void put_comparison(const struct schema *schema, const char *collation, GString *sql)
{
    g_autoptr(GString) values = g_string_new(NULL);

    for (guint i = 0; i < schema->columns->len; i++) {
        if (!lite_matches_by(schema, i))
            continue;
        const char *separator = values->len == 0 ? "(" : ", ";
        lite_put_name(schema_column(schema, i)->name, g_string_append(sql, separator));
        g_string_append_printf(values, "%s?%u%s", separator, schema->columns->len + i + 1,
                               collation);
    }
    g_string_append_printf(sql, ") IS %s)", values->str);
}

/* An index is only of use under its own collation, which may take other rows for equal. */
static void put_condition(const struct lite_table *table, bool has_rowid, GString *sql)
{
    const struct schema *schema = table->table.schema;
    bool picks_one = !schema->has_key && table->rowid != NULL;

    g_string_append(sql, " WHERE ");
    if (has_rowid) {
        g_string_append_printf(sql, "%s = ?%u", table->rowid, schema->columns->len + 1);
        return;
    }
    if (picks_one) {
        g_string_append_printf(sql, "%s = (SELECT %s FROM ", table->rowid, table->rowid);
        lite_put_name(schema->name, sql);
        g_string_append(sql, " WHERE ");
    }
    put_comparison(schema, "", sql);
    if (!schema->has_key || table->loose_collation != NULL)
        put_comparison(schema, " COLLATE BINARY", g_string_append(sql, " AND "));
    g_string_append(sql, picks_one ? " LIMIT 1)" : "");
}

/* OR ABORT is left out where it can be, since it also overrides the statements in triggers. */
static char *sql_for(const struct lite_table *table, enum op op, const char *uses, bool has_rowid)
{
    const struct schema *schema = table->table.schema;
    const char *resolution = table->may_resolve_conflicts ? "OR ABORT " : "";
    GString *sql = g_string_new(NULL);

    if (op == OP_DELETE)
        g_string_append(sql, "DELETE FROM ");
    else
        g_string_printf(sql, op == OP_INSERT ? "INSERT %sINTO " : "UPDATE %s", resolution);
    lite_put_name(schema->name, sql);
    if (op == OP_UPDATE)
        put_assignments(schema, uses, sql);
    if (op == OP_INSERT)
        put_insert(schema, sql);
    else
        put_condition(table, has_rowid, sql);
    if (table->table.upserts)
        put_upsert(schema, uses, sql);
    return g_string_free(sql, FALSE);
}

static sqlite3_stmt *find_statement(struct target *target, struct lite_table *table, enum op op,
                                    bool has_rowid, struct error *error)
{
    sqlite3_stmt *statement = g_hash_table_lookup(table->statements, target->uses->str);

    if (statement != NULL)
        return statement;
    if (g_hash_table_size(table->statements) >= MOST_STATEMENTS)
        g_hash_table_remove_all(table->statements);

    g_autofree char *sql = sql_for(table, op, target->uses->str, has_rowid);
    statement = lite_prepare(target->lite, sql, error);
    if (statement != NULL)
        g_hash_table_insert(table->statements, g_strdup(target->uses->str), statement);
    return statement;
}

static bool bind_values(struct target *target, const struct lite_table *table,
                        sqlite3_stmt *statement, const struct change *change, bool matches)
{
    const struct schema *schema = table->table.schema;
    struct reader old_values = reader_of(change_identity(change));
    struct reader new_values = reader_of(change_latest(change));
    int codes = SQLITE_OK;

    bytes_reset(&target->blobs, USUAL_BLOBS_SIZE);
    bytes_room(target->blobs, (change_identity(change).length + change_latest(change).length) / 2);
    for (guint i = 0; i < schema->columns->len && codes == SQLITE_OK; i++) {
        struct value old = matches ? row_next(&old_values) : (struct value){0};
        struct value new = row_next(&new_values);
        if (target->uses->str[i] == WRITTEN)
            codes =
                lite_bind(statement, (int)i + 1, lite_table_store(table, i, new, target->blobs));
        if (matches && lite_matches_by(schema, i) && codes == SQLITE_OK)
            codes = lite_bind(statement, (int)(schema->columns->len + i + 1),
                              lite_table_store(table, i, old, target->blobs));
    }
    return codes == SQLITE_OK;
}

int64_t lite_change(struct target *target, struct lite_table *table, const struct change *change,
                    const int64_t *rowid, struct error *error)
{
    const struct schema *schema = table->table.schema;

    describe(schema, change, rowid != NULL, target->uses);

    sqlite3_stmt *statement = find_statement(target, table, change->op, rowid != NULL, error);
    if (statement == NULL)
        return -1;
    if (!bind_values(target, table, statement, change, change->op != OP_INSERT && rowid == NULL))
        return lite_fail(target->lite, error);
    if (rowid != NULL)
        sqlite3_bind_int64(statement, (int)schema->columns->len + 1, *rowid);
    if (lite_step(target->lite, statement, error) == 0)
        return sqlite3_changes64(target->lite->handle);
    if (error->code == EEXIST && table->loose_collation != NULL)
        return error_hint(
            error,
            "the target's key has the collation %s, under which keys that differ on the "
            "source can be equal: drop the table, which is then copied anew; or delete or change "
            "the row that is in the way",
            table->loose_collation);
    return -1;
}
