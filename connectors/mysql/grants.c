/* What the account may do with a table. Only SHOW GRANTS counts its roles on every server. */
#include "connectors/mysql/grants.h"

#include "connectors/mysql/field.h"

#include <mysqld_error.h>

struct table_in_question {
    const char *database;
    const char *name;
    bool folds_names;
};

/* Takes `*` or a quoted name. The caller frees the result, which is NULL for `*`. */
static char *take_name(const char **text)
{
    const char *at = *text;

    if (*at != '`') {
        *text += *at != '\0';
        return NULL;
    }

    GString *name = g_string_new(NULL);
    for (at++; *at != '\0' && (*at != '`' || *++at == '`'); at++)
        g_string_append_c(name, *at);
    *text = at;
    return g_string_free(name, FALSE);
}

/* As LIKE does. */
static bool matches_pattern(const char *pattern, const char *name)
{
    for (; *pattern != '%'; pattern++) {
        if (*pattern == '\0' || *name == '\0')
            return *pattern == *name;
        if (*pattern == '_') {
            name = g_utf8_next_char(name);
            continue;
        }
        pattern += *pattern == '\\' && pattern[1] != '\0';
        if (*pattern != *name++)
            return false;
    }
    pattern += strspn(pattern, "%");
    for (; !matches_pattern(pattern, name); name = g_utf8_next_char(name)) {
        if (*name == '\0')
            return false;
    }
    return true;
}

static bool names_match(const char *a, const char *b, bool folds)
{
    return folds ? field_names_match(a, b) : strcmp(a, b) == 0;
}

/* `object` is what follows ON. */
static bool covers(const char *object, const struct table_in_question *table)
{
    if (*object != '*' && *object != '`')
        return false;

    g_autofree char *database = take_name(&object);
    if (*object++ != '.')
        return false;

    g_autofree char *name = take_name(&object);
    if (database == NULL)
        return true;
    if (name != NULL)
        return names_match(database, table->database, table->folds_names) &&
               names_match(name, table->name, table->folds_names);

    g_autofree char *folded = g_utf8_strdown(table->database, -1);
    return matches_pattern(database, table->folds_names ? folded : table->database);
}

/* Takes the list before ON, without the columns that a privilege may name. */
static GStrv take_privileges(const char **text)
{
    g_autoptr(GString) list = g_string_new(NULL);
    bool is_in_columns = false;

    while (**text != '\0' && !g_str_has_prefix(*text, " ON ")) {
        if (**text == '`') {
            g_free(take_name(text));
            continue;
        }
        is_in_columns |= **text == '(';
        if (!is_in_columns && **text != ' ')
            g_string_append_c(list, **text);
        is_in_columns &= *(*text)++ != ')';
    }
    *text += **text != '\0' ? strlen(" ON ") : 0;
    return g_strsplit(list->str, ",", -1);
}

/* A REVOKE takes one database out of a global grant, and leaves narrower grants alone. */
static bool is_granted(MYSQL_RES *grants, const char *privilege,
                       const struct table_in_question *table)
{
    bool is_global = false;
    bool is_revoked = false;

    mysql_data_seek(grants, 0);
    for (MYSQL_ROW row; (row = mysql_fetch_row(grants)) != NULL;) {
        const char *at = row[0] + strcspn(row[0], " ");
        g_auto(GStrv) list = take_privileges(&at);
        const char *const *privileges = (const char *const *)list;
        if (!covers(at, table) || (!g_strv_contains(privileges, privilege) &&
                                   !g_strv_contains(privileges, "ALLPRIVILEGES")))
            continue;
        if (g_str_has_prefix(row[0], "REVOKE "))
            is_revoked = true;
        else if (*at == '*')
            is_global = true;
        else
            return true;
    }
    return is_global && !is_revoked;
}

int grants_allow(struct client *client, const char *privilege, const char *database,
                 const char *name, struct error *error)
{
    struct table_in_question table = {database, name, client->folds_names};
    g_autoptr(MYSQL_RES) grants = client_query(client, error, "SHOW GRANTS");

    if (grants == NULL)
        return client->failure == ER_OPTION_PREVENTS_STATEMENT ? 1 : -1;
    return is_granted(grants, privilege, &table);
}

int grants_require(struct client *client, const char *database, const char *name,
                   const char *privileges, struct error *error)
{
    struct table_in_question table = {database, name, client->folds_names};
    g_autoptr(MYSQL_RES) grants = client_query(client, error, "SHOW GRANTS");
    g_auto(GStrv) wanted = g_strsplit(privileges, ", ", -1);
    g_autoptr(GString) lacking = g_string_new(NULL);

    /* A server that runs with skip-grant-tables refuses the question, and nothing else. */
    if (grants == NULL)
        return client->failure == ER_OPTION_PREVENTS_STATEMENT ? 0 : -1;
    for (char **privilege = wanted; *privilege != NULL; privilege++) {
        if (!is_granted(grants, *privilege, &table))
            g_string_append_printf(lacking, "%s%s", lacking->len > 0 ? ", " : "", *privilege);
    }
    if (lacking->len == 0)
        return 0;

    g_autoptr(GString) quoted = g_string_new(NULL);
    client_put_name(quoted, database);
    error_set(error, EACCES, "the account lacks %s on %s.%s on the target", lacking->str, database,
              name);
    error_hint(error, "GRANT %s ON %s.* TO %s;", lacking->str, quoted->str, client->account);
    return error_as_conflict(error);
}
