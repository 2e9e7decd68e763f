/* The tables that a statement may write, and the functions that it may call. A name too many does
 * less harm than one too few. */
#include "connectors/mysql/ddl/ddl.h"

#define MODIFIERS "low_priority|high_priority|delayed|quick|ignore|history from"
#define NO_FUNCTIONS "values|null|in|as|on|using|join|from|where|and|or|not|exists|update|select"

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

/* Leaves the tokens where the calls may start. */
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

void ddl_read_calls(struct tokens *tokens, GArray *calls)
{
    g_autoptr(GHashTable) seen = new_set();

    while (tokens->kind != SQL_END) {
        if (!tokens_see_name(tokens) || tokens_see(tokens, NO_FUNCTIONS)) {
            tokens_next(tokens);
            continue;
        }

        struct table_name name = tokens_table(tokens, tokens->text->database);
        if (tokens_see(tokens, "("))
            add_once(&(struct names){calls, seen}, name);
    }
}

void ddl_read_write(struct tokens *tokens, struct statement *statement)
{
    g_autoptr(GHashTable) seen = new_set();

    /* MariaDB runs the statement that it analyzes. */
    if (tokens_take(tokens, "analyze") && tokens_take(tokens, "format ="))
        tokens_next(tokens);
    read_written(tokens, &(struct names){statement->tables, seen});
    ddl_read_calls(tokens, statement->calls);
    if (tokens->has_failed)
        g_array_set_size(statement->tables, 0);
}
