/* The tables that a statement may write or read, and the functions that it may call. A name too
 * many does less harm than one too few. */
#include "connectors/mysql/ddl/ddl.h"

#define MODIFIERS "low_priority|high_priority|delayed|quick|ignore|history from"
#define NO_NAMES "values|null|in|on|using|exists|and|or|not|dual|lateral"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

struct names {
    GArray *list;
    GHashTable *seen; /* by schema_identity */
};

static void add_once(struct names *names, struct table_name name)
{
    if (g_hash_table_add(names->seen, schema_identity(name.database, name.name)))
        ddl_add_table(names->list, name);
}

static void read_table(struct tokens *tokens, struct names *tables)
{
    add_once(tables, tokens_table(tokens, tokens->text->database));
}

/* All that UPDATE or DELETE names as a table, aliases too. Subqueries are never written. */
static void read_table_references(struct tokens *tokens, struct names *tables)
{
    bool expects_table = true;
    bool has_joined = false;

    while (tokens->kind != SQL_END && !tokens_see(tokens, "set|where|order by|returning")) {
        if (tokens_take(tokens, "join|straight_join")) {
            expects_table = has_joined = true;
        } else if (tokens_take(tokens, ",|from") || (!has_joined && tokens_take(tokens, "using"))) {
            expects_table = true;
        } else if (tokens_take(tokens, "for order by|for join|{ oj")) {
            continue;
        } else if (!expects_table || tokens_see(tokens, "( select|( with|( values|( table")) {
            expects_table = false;
            tokens_skip(tokens);
        } else if (!tokens_take(tokens, "(")) {
            expects_table = false;
            read_table(tokens, tables);
        }
    }
}

static void skip_modifiers(struct tokens *tokens)
{
    while (tokens_take(tokens, MODIFIERS))
        continue;
}

/* Leaves the tokens where the calls and reads may start. */
static void read_written(struct tokens *tokens, struct names *tables)
{
    struct tokens ahead = *tokens;

    if (tokens_take(tokens, "insert|replace")) {
        skip_modifiers(tokens);
        tokens_take(tokens, "into");
        read_table(tokens, tables);
        return;
    }
    if (tokens_take(tokens, "load data|load xml")) {
        tokens_skip_to(tokens, "into table");
        tokens_expect(tokens, "into table");
        read_table(tokens, tables);
        return;
    }
    if (tokens_see(&ahead, "with"))
        tokens_skip_to(&ahead, "update|delete|select");
    if (tokens_take(&ahead, "update|delete")) {
        skip_modifiers(&ahead);
        read_table_references(&ahead, tables);
    }
    if (ahead.has_failed)
        tokens_fail(tokens);
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct uses {
    struct statement *statement;
    struct names reads;
    GHashTable *calls;
    GString *lists; /* for the text and each open parenthesis, whether a table follows a comma */
    bool expects_table;
};

static void add_call(struct uses *uses, struct slice word, bool is_apart)
{
    g_autofree char *name = g_ascii_strdown(word.data, (gssize)word.length);
    char *call = g_strconcat(name, is_apart ? " (" : "(", NULL);

    if (strspn(name, PLAIN_CHARACTERS) < word.length)
        uses->statement->calls_other_names = true;
    else if (!g_hash_table_contains(uses->calls, call))
        g_ptr_array_add(uses->statement->calls, g_strdup(call));
    g_hash_table_add(uses->calls, call);
}

static void read_use(struct tokens *tokens, struct uses *uses)
{
    struct tokens first = *tokens;
    struct table_name name = tokens_table(tokens, tokens->text->database);

    if (tokens_see(tokens, "(")) {
        struct slice word = first.token;
        bool is_word = first.kind == SQL_WORD;
        tokens_next(&first);
        if (is_word && tokens_see(&first, "("))
            add_call(uses, word, word.data + word.length != first.token.data);
        else
            uses->statement->calls_other_names = true;
    } else if (uses->expects_table && *name.database != '\0') {
        add_once(&uses->reads, name);
    }
    uses->expects_table = false;
}

/* Takes what decides whether a table comes next. */
static bool read_structure(struct tokens *tokens, struct uses *uses)
{
    uint8_t *is_in_list = (uint8_t *)&uses->lists->str[uses->lists->len - 1];

    if (tokens_take(tokens, "for order by|for group by|for join|{ oj"))
        return true;
    if (tokens_take(tokens, "from|join|straight_join|table")) {
        *is_in_list = uses->expects_table = true;
    } else if (tokens_take(tokens, "select|where|group by|order by|update|set")) {
        *is_in_list = uses->expects_table = false;
    } else if (tokens_take(tokens, ",")) {
        uses->expects_table = *is_in_list;
    } else if (tokens_take(tokens, "(")) {
        g_string_append_c(uses->lists, (char)uses->expects_table);
    } else if (tokens_take(tokens, ")")) {
        g_string_truncate(uses->lists, MAX(uses->lists->len - 1, 1));
        uses->expects_table = false;
    } else {
        return false;
    }
    return true;
}

/* A list of columns may follow the name that AS or WITH gives. */
static bool skip_alias(struct tokens *tokens)
{
    if (!tokens_take(tokens, "as|with recursive|with"))
        return false;
    if (tokens_see_name(tokens) && !tokens_see(tokens, "select|table|with"))
        tokens_next(tokens);
    return true;
}

void ddl_read_uses(struct tokens *tokens, struct statement *statement)
{
    g_autoptr(GHashTable) reads = new_set();
    g_autoptr(GHashTable) calls = new_set();
    g_autoptr(GString) lists = g_string_new_len("", 1);
    struct uses uses = {statement, {statement->reads, reads}, .calls = calls, .lists = lists};

    while (tokens->kind != SQL_END) {
        if (read_structure(tokens, &uses) || skip_alias(tokens))
            continue;
        if (tokens_see_name(tokens) && !tokens_see(tokens, NO_NAMES))
            read_use(tokens, &uses);
        else
            tokens_next(tokens);
    }
}

void ddl_read_write(struct tokens *tokens, struct statement *statement)
{
    g_autoptr(GHashTable) seen = new_set();

    /* MariaDB runs the statement that it analyzes. */
    if (tokens_take(tokens, "analyze") && tokens_take(tokens, "format ="))
        tokens_next(tokens);
    read_written(tokens, &(struct names){statement->tables, seen});
    ddl_read_uses(tokens, statement);
    if (tokens->has_failed)
        g_array_set_size(statement->tables, 0);
}
