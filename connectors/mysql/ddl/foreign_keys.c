/* What DDL makes of a table's foreign keys. */
#include "connectors/mysql/ddl/ddl.h"

#define MADE_NAME "_ibfk_" /* between the table's name and a number */

static struct foreign_key *key_at(const GArray *keys, guint place)
{
    return &g_array_index(keys, struct foreign_key, place);
}

static int find_key(const GArray *keys, const char *name)
{
    for (guint i = 0; i < keys->len; i++) {
        if (field_names_match(key_at(keys, i)->name, name))
            return (int)i;
    }
    return -1;
}

static void replace(char **text, char *taken_over)
{
    g_free(*text);
    *text = taken_over;
}

bool ddl_refers_to(const struct foreign_key *key, struct table_name parent)
{
    return strcmp(key->parent_name, parent.name) == 0 &&
           strcmp(key->parent_database, parent.database) == 0;
}

bool ddl_rename_columns(const struct ddl_plan *plan, GStrv columns)
{
    bool has_changed = false;

    for (; *columns != NULL; columns++) {
        for (guint i = 0; i < plan->columns->len; i++) {
            const struct ddl_column *column = &g_array_index(plan->columns, struct ddl_column, i);
            if (column->old_name != NULL && field_names_match(column->old_name, *columns)) {
                has_changed |= strcmp(*columns, column->field.name) != 0;
                replace(columns, g_strdup(column->field.name));
                break;
            }
        }
    }
    return has_changed;
}

/* What follows the stem in a name such as the server makes for the table's keys, or NULL. */
static const char *made_suffix(const struct definition *table, const struct foreign_key *key)
{
    g_autofree char *stem = g_strconcat(table->name, MADE_NAME, NULL);

    return g_str_has_prefix(key->name, stem) ? key->name + strlen(stem) : NULL;
}

void ddl_rename_table(struct definition *table, struct table_name name)
{
    for (guint i = 0; i < table->foreign_keys->len; i++) {
        struct foreign_key *key = key_at(table->foreign_keys, i);
        const char *suffix = made_suffix(table, key);
        if (suffix != NULL)
            replace(&key->name, g_strconcat(name.name, MADE_NAME, suffix, NULL));
    }
    replace(&table->database, g_strdup(name.database));
    replace(&table->name, g_strdup(name.name));
}

static guint64 highest_number(const struct definition *table)
{
    guint64 highest = 0;

    for (guint i = 0; i < table->foreign_keys->len; i++) {
        const char *suffix = made_suffix(table, key_at(table->foreign_keys, i));
        guint64 number = 0;
        if (suffix != NULL && g_ascii_string_to_unsigned(suffix, 10, 0, G_MAXUINT, &number, NULL))
            highest = MAX(highest, number);
    }
    return highest;
}

static bool drop_keys(const struct ddl_plan *plan, struct definition *table)
{
    for (guint i = 0; i < plan->edits->len; i++) {
        const struct ddl_edit *edit = &g_array_index(plan->edits, struct ddl_edit, i);
        if (edit->kind != DDL_DROP_FOREIGN_KEY && edit->kind != DDL_DROP_CONSTRAINT)
            continue;

        int place = find_key(table->foreign_keys, edit->name);
        if (place >= 0)
            g_array_remove_index(table->foreign_keys, (guint)place);
        else if (edit->kind == DDL_DROP_FOREIGN_KEY && !edit->is_conditional)
            return false;
    }
    return true;
}

static bool add_keys(const struct ddl_plan *plan, const struct definition *old,
                     struct definition *table)
{
    const struct client *server = plan->text->server;
    guint64 number = highest_number(old);

    for (guint i = 0; i < plan->foreign_keys->len; i++) {
        struct foreign_key key = *key_at(plan->foreign_keys, i);
        bool is_conditional = g_hash_table_contains(plan->conditional, key.columns);
        /* MariaDB makes other names from 12.1 on. */
        if (key.name == NULL &&
            (is_conditional || (server->is_mariadb && server->version >= 120100)))
            return false;
        if (key.name != NULL && find_key(table->foreign_keys, key.name) >= 0) {
            if (is_conditional)
                continue;
            return false;
        }
        key.name = key.name != NULL ? g_strdup(key.name)
                                    : g_strdup_printf("%s" MADE_NAME "%" G_GUINT64_FORMAT,
                                                      table->name, ++number);
        key.columns = g_strdupv(key.columns);
        key.parent_database = g_strdup(key.parent_database);
        key.parent_name = g_strdup(key.parent_name);
        key.parent_columns = g_strdupv(key.parent_columns);
        g_array_append_val(table->foreign_keys, key);
    }
    return true;
}

bool ddl_spell_columns(const struct definition *table, GStrv columns)
{
    for (; *columns != NULL; columns++) {
        int place = fields_find(table->fields, *columns);
        if (place < 0)
            return false;
        replace(columns, g_strdup(fields_at(table->fields, (size_t)place)->name));
    }
    return true;
}

bool definition_keeps_foreign_keys(const struct definition *table)
{
    const char *engine = table->engine;

    return engine == NULL || strcmp(engine, "innodb") == 0 || g_str_has_prefix(engine, "ndb");
}

/* MariaDB may lose a table's foreign keys when it copies and renames it in one statement. */
static bool may_lose_keys(const struct ddl_plan *plan, const struct definition *old)
{
    return plan->text->server->is_mariadb && plan->partner == DDL_RENAMED_TO && plan->clauses > 1 &&
           old->foreign_keys->len > 0;
}

bool ddl_apply_foreign_keys(const struct ddl_plan *plan, const struct definition *old,
                            struct definition *table)
{
    GArray *keys = table->foreign_keys;

    table->has_had_foreign_keys |= plan->foreign_keys->len > 0;
    if (!definition_keeps_foreign_keys(table)) {
        g_array_set_size(keys, 0);
        return true;
    }
    if (may_lose_keys(plan, old) || !drop_keys(plan, table))
        return false;
    for (guint i = 0; i < keys->len; i++) {
        ddl_rename_columns(plan, key_at(keys, i)->columns);
        if (ddl_refers_to(key_at(keys, i), plan->table))
            ddl_rename_columns(plan, key_at(keys, i)->parent_columns);
    }
    if (!add_keys(plan, old, table))
        return false;
    for (guint i = 0; i < keys->len; i++) {
        const struct foreign_key *key = key_at(keys, i);
        if (!ddl_spell_columns(table, key->columns) ||
            g_strv_length(key->columns) != g_strv_length(key->parent_columns))
            return false;
    }
    return true;
}
