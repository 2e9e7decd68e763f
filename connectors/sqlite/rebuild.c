#include "connectors/sqlite/rebuild.h"

#define FORMER_TABLE "$GRADELY_REBUILT$"

/* An item's token is one of these with the blanks before it, or a whole group in parentheses. */
static const char token_pattern[] =
    "(?<blank>\\s+|--[^\\n]*|/\\*.*?(?:\\*/|\\z))|(?:'[^']*')++|(?:\"[^\"]*\")++|(?:`[^`]*`)++"
    "|\\[[^]]*]|[\\w$\\x80-\\xff]+|.";

static GPtrArray *add_item(struct blueprint *blueprint)
{
    GPtrArray *item = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(blueprint->items, item);
    return item;
}

/* Each comment and each run of white space becomes a " ". */
static GPtrArray *split(const char *sql)
{
    g_autoptr(GRegex) regex = g_regex_new(token_pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *pieces = g_ptr_array_new_with_free_func(g_free);

    for (g_regex_match(regex, sql, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(pieces, g_match_info_get_match_count(match) > 1
                                    ? g_strdup(" ")
                                    : g_match_info_fetch(match, 0));
    return pieces;
}

void blueprint_read(struct blueprint *blueprint, const char *sql)
{
    g_autoptr(GPtrArray) pieces = split(sql);
    g_autoptr(GString) token = g_string_new(NULL);
    GPtrArray *item = NULL;
    int depth = 0;

    *blueprint = (struct blueprint){
        g_string_new(NULL), g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        g_string_new(NULL), false};
    for (guint i = 0; i < pieces->len; i++) {
        const char *piece = pieces->pdata[i];
        depth += (*piece == '(') - (*piece == ')');
        if (item == NULL) {
            g_string_append(blueprint->head, piece);
            item = depth > 0 ? add_item(blueprint) : NULL;
        } else if (depth == 0 || blueprint->tail->len > 0) {
            g_string_append(blueprint->tail, piece);
        } else if (depth == 1 && *piece == ',') {
            item = add_item(blueprint);
        } else {
            g_string_append(token, piece);
            if (depth > 1 || *piece == ' ')
                continue;
            g_ptr_array_add(item, g_strdup(token->str));
            g_string_truncate(token, 0);
        }
    }
}

void blueprint_clear(struct blueprint *blueprint)
{
    g_string_free(blueprint->head, TRUE);
    g_ptr_array_unref(blueprint->items);
    g_string_free(blueprint->tail, TRUE);
}

/* `words` are in upper case, with a blank before and after each. */
static bool is_among(const GPtrArray *item, guint place, const char *words)
{
    if (place >= item->len)
        return false;

    const char *token = item->pdata[place];
    g_autofree char *word = g_strdup_printf(" %s ", token + strspn(token, " "));
    return strcasestr(words, word) != NULL;
}

/* Removes a column's constraint of one or two words, and its options. */
static void remove_constraint(struct blueprint *blueprint, guint column, const char *first,
                              const char *second)
{
    GPtrArray *item = blueprint->items->pdata[column];

    for (guint i = item->len; i-- > 1;) {
        if (!is_among(item, i, first) || (second != NULL && !is_among(item, i + 1, second)))
            continue;
        guint end = i + 1 + (second != NULL);
        while (is_among(item, end,
                        " ASC DESC ON CONFLICT ROLLBACK ABORT FAIL IGNORE REPLACE AUTOINCREMENT "))
            end++;
        g_ptr_array_remove_range(item, i, end - i);
        g_ptr_array_insert(item, (int)i, g_strdup(" "));
        blueprint->is_edited = true;
    }
}

void blueprint_set_type(struct blueprint *blueprint, guint column, const char *type)
{
    GPtrArray *item = blueprint->items->pdata[column];

    while (item->len > 1 &&
           !is_among(item, 1,
                     " CONSTRAINT PRIMARY NOT NULL UNIQUE CHECK DEFAULT COLLATE REFERENCES "
                     "GENERATED AS "))
        g_ptr_array_remove_index(item, 1);
    g_ptr_array_insert(item, 1, g_strdup_printf(" %s ", type));
    blueprint->is_edited = true;
}

void blueprint_allow_null(struct blueprint *blueprint, guint column)
{
    remove_constraint(blueprint, column, " NOT ", " NULL ");
}

static bool is_key(const GPtrArray *constraint)
{
    return is_among(constraint, is_among(constraint, 0, " CONSTRAINT ") ? 2 : 0, " PRIMARY ");
}

void blueprint_set_key(struct blueprint *blueprint, guint column_count, const char *key)
{
    for (guint i = blueprint->items->len; i-- > 0;) {
        if (i < column_count)
            remove_constraint(blueprint, i, " PRIMARY ", " KEY ");
        else if (is_key(blueprint->items->pdata[i]))
            g_ptr_array_remove_index(blueprint->items, i);
    }
    g_string_prepend(blueprint->tail, key);
    blueprint->is_edited = true;
}

static bool is_name(const char *piece, const char *name)
{
    g_autoptr(GString) spelled = g_string_new(NULL);

    if (*piece == '"' || *piece == '`')
        lite_put_quoted(slice_of_text(name), *piece, spelled);
    else
        g_string_printf(spelled, *piece == '[' ? "[%s]" : "%s", name);
    return g_ascii_strcasecmp(piece, spelled->str) == 0;
}

/* A constraint's own columns are in its first parentheses. */
static bool is_on_column(const GPtrArray *constraint, const char *name)
{
    for (guint i = 0; i < constraint->len; i++) {
        const char *token = constraint->pdata[i];
        if (token[strspn(token, " ")] != '(')
            continue;
        g_autoptr(GPtrArray) pieces = split(token);
        for (guint j = 0; j < pieces->len; j++) {
            if (is_name(pieces->pdata[j], name))
                return true;
        }
        break;
    }
    return false;
}

void blueprint_release(struct blueprint *blueprint, guint column_count, guint column,
                       const char *name)
{
    remove_constraint(blueprint, column, " UNIQUE ", NULL);
    for (guint i = blueprint->items->len; i-- > column_count;) {
        if (is_key(blueprint->items->pdata[i]) || !is_on_column(blueprint->items->pdata[i], name))
            continue;
        g_ptr_array_remove_index(blueprint->items, i);
        blueprint->is_edited = true;
    }
}

static char *statement_of(const struct blueprint *blueprint)
{
    GString *sql = g_string_new(blueprint->head->str);

    for (guint i = 0; i < blueprint->items->len; i++) {
        const GPtrArray *item = blueprint->items->pdata[i];
        g_string_append(sql, i > 0 ? "," : "");
        for (guint j = 0; j < item->len; j++)
            g_string_append(sql, item->pdata[j]);
    }
    return g_string_free(g_string_append(sql, blueprint->tail->str), FALSE);
}

static const char *first_value(const GPtrArray *rows, guint row)
{
    return *(GStrv)rows->pdata[row];
}

/* With legacy_alter_table, the views, triggers and foreign keys that name the table go on doing so
 * when it is renamed. */
static int replace(struct lite *lite, const char *table, const char *create, struct error *error)
{
    g_autoptr(GPtrArray) columns = lite_query(
        lite, error,
        "SELECT group_concat(printf('\"%%w\"', name)) FROM pragma_table_xinfo(%Q) WHERE hidden = 0",
        table);

    if (columns == NULL)
        return -1;

    g_autoptr(GPtrArray) none = lite_query(
        lite, error,
        "PRAGMA legacy_alter_table = ON; ALTER TABLE \"%w\" RENAME TO \"" FORMER_TABLE "\"; %s;"
        " INSERT OR ABORT INTO \"%w\" (%s) SELECT %s FROM \"" FORMER_TABLE "\";"
        " DROP TABLE \"" FORMER_TABLE "\"",
        table, create, table, first_value(columns, 0), first_value(columns, 0));
    sqlite3_db_config(lite->handle, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, 0, NULL);
    return none != NULL ? 0 : -1;
}

int lite_rebuild(struct lite *lite, const char *table, const struct blueprint *blueprint,
                 struct error *error)
{
    g_autofree char *create = statement_of(blueprint);
    g_autoptr(GPtrArray) dependents =
        lite_query(lite, error,
                   "SELECT sql FROM sqlite_schema WHERE type IN ('index', 'trigger')"
                   " AND tbl_name = %Q COLLATE NOCASE AND sql IS NOT NULL ORDER BY rowid",
                   table);
    int result = dependents != NULL ? replace(lite, table, create, error) : -1;

    for (guint i = 0; result == 0 && i < dependents->len; i++)
        result = lite_run(lite, first_value(dependents, i), NULL, error);
    if (result != 0 && error->class == ERROR_CONFLICT)
        error_hint(error, ALTERATION_HINT, create);
    return result;
}
