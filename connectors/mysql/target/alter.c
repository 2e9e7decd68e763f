#include "connectors/mysql/target/alter.h"

#include "connectors/mysql/source/mark.h"
#include "connectors/mysql/target/mark.h"
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

/* A column's line in SHOW CREATE TABLE, after its name. MODIFY must repeat all that is to stay. */
static const char line_pattern[] =
    "^(?<type>\\w+(?:\\((?:'(?:[^'\\\\]|\\\\.)*+'|[^')])*+\\))?"
    "(?: unsigned| zerofill| CHARACTER SET \\w+| COLLATE \\w+| /\\*[^*]*\\*/(?=.* NULL))*)"
    "(?<nullness> NOT NULL)?(?<rest>.*?),?$";

struct alterer {
    struct target *target;
    const struct alteration *alteration;
    const char *table; /* quoted */
    const struct definition *definition;
    const struct field *field; /* the alteration's column, or NULL */
    GString *actions;          /* each after ", " */

    /* What the server's refusals have called for. */
    bool lengthens;
    bool hashes_key;
};

static const struct field *find_field(const struct definition *definition, const char *name)
{
    return name != NULL ? fields_named(definition->fields, name) : NULL;
}

static void put_action(struct alterer *alterer, const char *action, const char *name)
{
    g_string_append_printf(alterer->actions, ", %s ", action);
    client_put_name(alterer->actions, name);
}

static int put_type(struct alterer *alterer, bool *is_long, struct error *error)
{
    struct column_type type;
    int result =
        column_type_choose(alterer->target, alteration_column(alterer->alteration), &type, error);

    if (result == 0 && type.is_string && alterer->lengthens)
        column_type_lengthen(&type);
    if (result == 0)
        column_type_put(&type, g_string_append_c(alterer->actions, ' '));
    *is_long = type.is_string && type.width == 0;
    column_type_clear(&type);
    return result;
}

static GMatchInfo *read_line(const struct alterer *alterer, char **line, struct error *error)
{
    g_autoptr(MYSQL_RES) shown =
        client_query(alterer->target->client, error,
                     "SET SESSION sql_quote_show_create = 1; SHOW CREATE TABLE %s", alterer->table);
    g_autoptr(GRegex) regex = g_regex_new(line_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) start = g_string_new("\n  ");
    g_autoptr(GMatchInfo) parts = NULL;

    if (shown == NULL)
        return NULL;
    client_put_name(start, alterer->field->name);

    MYSQL_ROW row = mysql_fetch_row(shown);
    const char *at = row != NULL ? strstr(row[1], g_string_append_c(start, ' ')->str) : NULL;
    *line = at != NULL ? g_strndup(at + start->len, strcspn(at + start->len, "\n")) : g_strdup("");
    if (g_regex_match(regex, *line, 0, &parts))
        return g_steal_pointer(&parts);
    error_set(error, ENOTSUP, "cannot read the definition of its column %s", alterer->field->name);
    error_hint(error, "change the column yourself, and the applier goes on by itself");
    return NULL;
}

static void put_part(const GMatchInfo *parts, const char *name, GString *sql)
{
    g_autofree char *text = g_match_info_fetch_named(parts, name);

    g_string_append(sql, text ?: "");
}

/* The key's invisible columns go with it. */
static int put_rekey(struct alterer *alterer, struct error *error)
{
    const struct definition *definition = alterer->definition;
    const struct schema *schema = alterer->alteration->table;
    g_autoptr(GString) key = g_string_new(NULL);

    for (guint i = 0; i < definition->indexes->len; i++) {
        if (((const struct table_index *)definition->indexes->pdata[i])->kind == INDEX_PRIMARY)
            g_string_append(alterer->actions, ", DROP PRIMARY KEY");
    }
    for (guint i = 0; i < definition->fields->len; i++) {
        const struct field *field = fields_at(definition->fields, i);
        if (field->key_rank > 0 && schema_find_column(schema, field->name) < 0 &&
            (g_str_has_prefix(field->name, KEY_HASH_COLUMN) ||
             g_str_has_prefix(field->name, ROW_ID_COLUMN)))
            put_action(alterer, "DROP COLUMN", field->name);
    }
    if (creation_put_key(alterer->target, schema, alterer->hashes_key, key, error) != 0)
        return -1;
    if (key->len > 0)
        g_string_append_printf(alterer->actions, ", ADD (%s)", key->str + strlen(", "));
    return 0;
}

/* A key that can no longer have the whole column, or has only a prefix of it, is made anew. */
static int put_modification(struct alterer *alterer, struct error *error)
{
    g_autofree char *line = NULL;
    g_autoptr(GMatchInfo) parts = read_line(alterer, &line, error);
    bool is_long = false;

    if (parts == NULL)
        return -1;
    put_action(alterer, "MODIFY", alterer->field->name);
    if (alterer->alteration->kind == ALTER_RELAX) {
        put_part(parts, "type", g_string_append_c(alterer->actions, ' '));
        put_part(parts, "rest", g_string_append(alterer->actions, " NULL"));
        return 0;
    }
    if (put_type(alterer, &is_long, error) != 0)
        return -1;
    g_string_append(alterer->actions, alterer->field->not_null ? " NOT NULL" : " NULL");
    put_part(parts, "rest", alterer->actions);
    return alterer->field->key_rank > 0 && (is_long || alterer->hashes_key)
               ? put_rekey(alterer, error)
               : 0;
}

static bool has_part(const struct table_index *index, const char *column)
{
    for (guint i = 0; i < index->parts->len; i++) {
        if (field_names_match(g_array_index(index->parts, struct index_part, i).column, column))
            return true;
    }
    return false;
}

/* The server would keep a unique index, on the columns that are left. */
static void put_drop(struct alterer *alterer)
{
    const struct definition *definition = alterer->definition;
    const char *name = alterer->field->name;

    for (guint i = 0; i < definition->foreign_keys->len; i++) {
        const struct foreign_key *key =
            &g_array_index(definition->foreign_keys, struct foreign_key, i);
        if (g_strv_contains((const char *const *)key->columns, name))
            put_action(alterer, "DROP FOREIGN KEY", key->name);
    }
    for (guint i = 0; i < definition->indexes->len; i++) {
        const struct table_index *index = definition->indexes->pdata[i];
        if ((index->kind == INDEX_UNIQUE || index->kind == INDEX_PLAIN) && has_part(index, name))
            put_action(alterer, "DROP INDEX", index->name);
    }
    put_action(alterer, "DROP COLUMN", name);
}

/* MySQL does not rename a column that the key's hash is made of. */
static int put_rename(struct alterer *alterer, const struct field *old, struct error *error)
{
    put_action(alterer, "RENAME COLUMN", old->name);
    client_put_name(g_string_append(alterer->actions, " TO "), alterer->alteration->column);
    if (old->key_rank == 0 || alterer->target->client->is_mariadb ||
        find_field(alterer->definition, KEY_HASH_COLUMN) == NULL)
        return 0;
    alterer->hashes_key = true;
    return put_rekey(alterer, error);
}

static int put_addition(struct alterer *alterer, struct error *error)
{
    bool is_long;

    put_action(alterer, "ADD COLUMN", alterer->alteration->column);
    if (put_type(alterer, &is_long, error) != 0)
        return -1;
    g_string_append(alterer->actions, " NULL");
    return 0;
}

/* The source logs its computed columns as ordinary ones, and has no custom types. */
static int put_actions(struct alterer *alterer, struct error *error)
{
    const struct alteration *alteration = alterer->alteration;
    const struct field *field = alterer->field;
    const struct field *old = find_field(alterer->definition, alteration->old_name);

    switch (alteration->kind) {
    case ALTER_ADD:
        return field == NULL ? put_addition(alterer, error) : 0;
    case ALTER_WIDEN:
        if (field != NULL && binding_holds(field, alteration_column(alteration)))
            return 0;
        G_GNUC_FALLTHROUGH;
    case ALTER_RETYPE:
        return field != NULL && !field->is_generated ? put_modification(alterer, error) : 0;
    case ALTER_RELAX:
        return field != NULL && field->not_null && !field->is_generated
                   ? put_modification(alterer, error)
                   : 0;
    case ALTER_RENAME:
        return old != NULL && (field == NULL || field == old) &&
                       strcmp(old->name, alteration->column) != 0
                   ? put_rename(alterer, old, error)
                   : 0;
    case ALTER_DROP:
        if (field != NULL && strcmp(field->name, alteration->column) == 0)
            put_drop(alterer);
        return 0;
    case ALTER_REKEY:
        return put_rekey(alterer, error);
    default:
        return 0;
    }
}

static int run_marked(const struct alterer *alterer, const char *sql, const char *privileges,
                      struct error *error)
{
    const struct schema *schema = alterer->alteration->table;
    struct client *client = alterer->target->client;

    if (grants_require(client, schema->namespace, schema->name, privileges, error) != 0)
        return -1;
    alterer->target->may_be_unflushed = true;
    if (client_run(client, error, MARK_START "%s" MARK_END "%s", alterer->alteration->trail, sql) ==
        0)
        return 0;
    return error->class == ERROR_CONFLICT ? error_hint(error, ALTERATION_HINT, sql) : -1;
}

/* Returns whether there is something else to try. */
static bool give_way(struct alterer *alterer)
{
    unsigned refusal = alterer->target->client->failure;

    if (creation_wants_long_strings(refusal) && !alterer->lengthens)
        return alterer->lengthens = true;
    if (creation_wants_hashed_key(refusal) && !alterer->hashes_key)
        return alterer->hashes_key = true;
    return false;
}

static int alter_table(struct alterer *alterer, struct error *error)
{
    do {
        g_string_truncate(alterer->actions, 0);
        if (put_actions(alterer, error) != 0)
            return -1;
        if (alterer->actions->len == 0)
            return 0;
        g_autofree char *sql = g_strdup_printf("ALTER TABLE %s %s;", alterer->table,
                                               alterer->actions->str + strlen(", "));
        if (run_marked(alterer, sql, "ALTER", error) == 0)
            return 0;
        /* Another applier that shares the table has been quicker. */
        if (alterer->alteration->kind == ALTER_ADD &&
            alterer->target->client->failure == ER_DUP_FIELDNAME)
            return 0;
    } while (give_way(alterer));
    return -1;
}

/* Unlike TRUNCATE, this needs no further privilege. */
static int delete_rows(const struct alterer *alterer, struct error *error)
{
    struct target *target = alterer->target;
    struct error ignored;

    target->may_be_unflushed = true;
    if (client_run(target->client, error, "%s", mysql_target_ops.words.begin) == 0 &&
        server_mark(target, alterer->alteration->trail, error) == 0 &&
        client_run(target->client, error, "DELETE FROM %s; COMMIT", alterer->table) == 0)
        return 0;
    client_run(target->client, &ignored, "ROLLBACK");
    return -1;
}

/* An account whose privilege is for this table alone can only leave the drop unmarked. */
static int drop_table(struct alterer *alterer, struct error *error)
{
    const struct alteration *alteration = alterer->alteration;
    g_autofree char *plain = g_strdup_printf("DROP TABLE IF EXISTS %s", alterer->table);
    g_autoptr(GString) marked = g_string_new(plain);

    mark_put_names(marked, alteration->table->namespace, alteration->trail);
    if (run_marked(alterer, marked->str, "DROP", error) == 0)
        return 0;
    return alterer->target->client->failure == ER_TABLEACCESS_DENIED_ERROR
               ? run_marked(alterer, plain, "DROP", error)
               : -1;
}

int server_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    const struct schema *schema = alteration->table;
    g_autofree char *table = client_table_name(schema->namespace, schema->name);
    g_autoptr(definition_t) definition = NULL;
    g_autoptr(GString) actions = g_string_new(NULL);

    if (definition_fetch(target->client, schema->namespace, schema->name, &definition, error) != 0)
        return -1;
    if (definition == NULL || definition->kind == DEFINITION_VIEW)
        return 0;

    struct alterer alterer = {target,
                              alteration,
                              table,
                              definition,
                              find_field(definition, alteration->column),
                              .actions = actions};
    if (alteration->kind == ALTER_EMPTY)
        return delete_rows(&alterer, error);
    return (alteration->kind == ALTER_DROP_TABLE ? drop_table : alter_table)(&alterer, error);
}
