/* Binding a schema to the table of that name in the file. SQLite ignores the case of ASCII letters
 * in names. */
#include "connectors/sqlite/target.h"
#include "core/model/fit.h"

static const char table_sql[] =
    "SELECT t.name, t.type, t.wr, t.strict, s.sql LIKE '%%CONFLICT%%',"
    " EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = t.name COLLATE "
    "NOCASE)"
    " FROM pragma_table_list(%Q) t JOIN sqlite_schema s ON s.name = t.name AND s.type <> 'trigger'"
    " WHERE t.schema = 'main'";

enum {
    TABLE_NAME,
    KIND,
    LACKS_ROWID,
    IS_STRICT,
    MENTIONS_CONFLICT,
    HAS_TRIGGERS
};

static const char columns_sql[] =
    "SELECT c.name, c.type, c.\"notnull\" OR c.pk > 0, c.hidden > 0, c.pk = 1 OR c.cid IN ("
    "  SELECT part.cid FROM pragma_index_list(%Q) i, pragma_index_info(i.name) part"
    "  WHERE i.\"unique\" AND NOT i.partial AND part.seqno = 0) FROM pragma_table_xinfo(%Q) c";

enum {
    NAME,
    TYPE_NAME,
    NOT_NULL,
    IS_GENERATED,
    LEADS_INDEX
};

static bool is_true(char *const *row, int column)
{
    return *row[column] == '1';
}

static char *const *find_column(GHashTable *columns, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    return g_hash_table_lookup(columns, lower);
}

static int check_names(const struct schema *schema, struct error *error)
{
    const char *earlier = NULL;
    const char *twin = target_find_twins(schema, g_ascii_strdown, &earlier);

    if (twin == NULL)
        return 0;
    error_set(error, EINVAL, "%s.%s differs from another column only in case, which SQLite ignores",
              schema->label, twin);
    error_hint(error, "give it another name with a `rename` rule in the applier's config");
    return error_as_conflict(error);
}

static int check_table(const struct schema *schema, char *const *found, struct error *error)
{
    if (strcmp(found[TABLE_NAME], schema->name) != 0) {
        error_set(error, EEXIST,
                  "%s differs from the target's %s only in case, which SQLite ignores",
                  schema->label, found[TABLE_NAME]);
        error_hint(error, "add a `rename` rule to the applier's config: to that very name if it is "
                          "the same table, or else to another");
    } else if (strcmp(found[KIND], "table") != 0) {
        error_set(error, EINVAL, "%s is not an ordinary table on the target", schema->label);
        error_hint(error, "rename or drop it, or exclude the table");
    } else {
        return 0;
    }
    return error_as_conflict(error);
}

static int fail_as_missing(const struct schema *schema, const struct column *column,
                           struct error *error)
{
    g_autoptr(GString) add = g_string_new("ALTER TABLE ");

    lite_put_name(schema->name, add);
    lite_put_name(column->name, g_string_append(add, " ADD COLUMN "));
    g_string_append_printf(add, " %s", lite_type_to_create(column));
    return target_lacks_column(schema, column, g_strchomp(add->str), error);
}

static void note_collation(const struct target *target, struct lite_table *table,
                           const char *column)
{
    const char *collation = NULL;

    sqlite3_table_column_metadata(target->lite->handle, "main", table->table.schema->name, column,
                                  NULL, &collation, NULL, NULL, NULL);
    if (table->loose_collation == NULL && collation != NULL &&
        g_ascii_strcasecmp(collation, "BINARY") != 0)
        table->loose_collation = g_strdup(collation);
}

/* A null in a key would be taken as a request for the next rowid. */
static int bind_column(const struct target *target, struct lite_table *table, guint index,
                       char *const *found, bool is_strict, struct error *error)
{
    const struct schema *schema = table->table.schema;
    const struct column *column = schema_column(schema, index);

    if (found == NULL)
        return fail_as_missing(schema, column, error);
    if (is_true(found, IS_GENERATED)) {
        error_set(error, EINVAL,
                  "%s.%s is generated on the target, which so cannot take the source's values",
                  schema->label, column->name);
        error_hint(
            error,
            "make it a plain column, or leave it out with an `omit` rule in the applier's config");
        return error_as_conflict(error);
    }
    table->affinities[index] = lite_affinity(found[TYPE_NAME], is_strict);
    table->table.extents[index] = lite_measure(column->type, table->affinities[index]);
    table->table.extents[index].lacks |= is_true(found, NOT_NULL) ? LACKS_NULL : 0;
    if (column->key_rank > 0) {
        table->is_indexed |= is_true(found, LEADS_INDEX);
        note_collation(target, table, column->name);
    }
    return 0;
}

static const char *name_rowid(GHashTable *columns)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid", NULL};
    const char *const *name = names;

    while (*name != NULL && g_hash_table_contains(columns, *name))
        name++;
    return *name;
}

static int bind_columns(struct target *target, struct lite_table *table, char *const *found,
                        struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autoptr(GPtrArray) rows =
        lite_query(target->lite, error, columns_sql, schema->name, schema->name);
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint plain_columns = 0;

    if (rows == NULL)
        return -1;
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        g_hash_table_insert(columns, g_ascii_strdown(row[NAME], -1), row);
        plain_columns += !is_true(row, IS_GENERATED);
    }
    table->table.extents = g_new0(struct extent, schema->columns->len);
    for (guint i = 0; i < schema->columns->len; i++) {
        if (bind_column(target, table, i, find_column(columns, schema_column(schema, i)->name),
                        is_true(found, IS_STRICT), error) != 0)
            return -1;
    }
    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *computed =
            &g_array_index(schema->computed, struct computed_column, i);
        char *const *column = find_column(columns, computed->name);
        if (column != NULL && !is_true(column, IS_GENERATED))
            return target_goes_stale(schema, computed, error);
    }
    table->table.extents = fit_keep_uncertain(schema, table->table.extents);
    table->table.has_extra_columns = plain_columns > schema->columns->len;
    table->rowid = is_true(found, LACKS_ROWID) ? NULL : name_rowid(columns);
    return 0;
}

static int examine(struct target *target, struct lite_table *table, struct error *error)
{
    g_autoptr(GPtrArray) rows =
        lite_query(target->lite, error, table_sql, table->table.schema->name);

    if (rows == NULL || rows->len == 0)
        return rows != NULL ? 0 : -1;

    char *const *found = rows->pdata[0];
    table->table.exists = true;
    table->table.runs_triggers = target->fires_triggers && is_true(found, HAS_TRIGGERS);
    table->may_resolve_conflicts = is_true(found, MENTIONS_CONFLICT);
    if (check_table(table->table.schema, found, error) != 0)
        return -1;
    return bind_columns(target, table, found, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

struct target_table *lite_table_open(struct target *target, const struct schema *schema,
                                     struct error *error)
{
    struct lite_table *table = g_new0(struct lite_table, 1);

    table->table.schema = schema_ref(schema);
    table->affinities = g_new0(enum affinity, schema->columns->len);
    table->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    if (check_names(schema, error) == 0 && examine(target, table, error) == 0)
        return &table->table;
    lite_table_close(&table->table);
    return NULL;
}

void lite_table_close(struct target_table *base)
{
    struct lite_table *table = lite_table(base);

    schema_unref(base->schema);
    g_free(base->extents);
    g_free(table->affinities);
    g_free(table->loose_collation);
    g_hash_table_unref(table->statements);
    g_free(table);
}

int lite_table_has_rows(struct target *target, struct target_table *table, struct error *error)
{
    g_autoptr(GPtrArray) rows =
        lite_query(target->lite, error, "SELECT 1 FROM \"%w\" LIMIT 1", table->schema->name);

    return rows != NULL ? (int)rows->len : -1;
}

int lite_table_empty(struct target *target, struct target_table *table, struct error *error)
{
    g_autoptr(GPtrArray) none =
        lite_query(target->lite, error, "DELETE FROM \"%w\"", table->schema->name);

    return none != NULL ? 0 : -1;
}
