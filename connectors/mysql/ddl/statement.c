/* What kind a statement is of. */
#include "connectors/mysql/ddl/ddl.h"

#define OTHER_OBJECTS                                                                              \
    "procedure|function|event|package|library|tablespace|logfile group|reference system"
#define HIDDEN_VERBS                                                                               \
    "grant|revoke|set password|set default role|set role|flush|analyze table|analyze "             \
    "tables|analyze local|analyze no_write_to_binlog|release savepoint|install|uninstall"
#define DEFINED_OBJECTS "view|json|trigger|procedure|function|event|package|aggregate|sql security"

bool ddl_skip_settings(struct tokens *tokens)
{
    bool sets_mode = false;

    while (tokens_take(tokens, "set statement")) {
        tokens_skip_to(tokens, "for|sql_mode");
        sets_mode |= !tokens_see(tokens, "for");
        tokens_skip_to(tokens, "for");
        tokens_take(tokens, "for");
    }
    return sets_mode;
}

/* The place of the first that is next, or `count`. */
static unsigned take_one_of(struct tokens *tokens, const char *const *phrases, unsigned count)
{
    unsigned place = 0;

    while (place < count && !tokens_take(tokens, phrases[place]))
        place++;
    return place;
}

static void skip_definer(struct tokens *tokens)
{
    tokens_next(tokens);
    if (tokens_take(tokens, "@"))
        tokens_next(tokens);
    tokens_skip_to(tokens, DEFINED_OBJECTS);
}

static bool read_modifier(struct tokens *tokens, struct ddl_opening *opening)
{
    if (tokens_take(tokens, "or replace"))
        opening->replaces = true;
    else if (tokens_take(tokens, "unique"))
        opening->is_unique = true;
    else if (tokens_take(tokens, "ignore"))
        opening->ignores_errors = true;
    else if (tokens_take(tokens, "algorithm =|sql security"))
        tokens_next(tokens);
    else if (tokens_take(tokens, "definer ="))
        skip_definer(tokens);
    else
        return tokens_take(tokens, "online|offline|fulltext|spatial|vector|aggregate|undo|local|"
                                   "no_write_to_binlog");
    return true;
}

bool ddl_read_opening(struct tokens *tokens, struct ddl_opening *opening)
{
    static const char *const verbs[] = {
        [DDL_CREATE] = "create", [DDL_ALTER] = "alter",   [DDL_DROP] = "drop",
        [DDL_RENAME] = "rename", [DDL_REPAIR] = "repair",
    };
    static const char *const objects[DDL_UNKNOWN] = {
        [DDL_TABLE] = "table|tables",
        [DDL_INDEX] = "index",
        [DDL_VIEW] = "view|json duality view|json relational duality view",
        [DDL_SEQUENCE] = "sequence",
        [DDL_DATABASE] = "database|schema",
        [DDL_OTHER] = OTHER_OBJECTS,
        [DDL_TRIGGER] = "trigger",
        [DDL_TEMPORARY] = "temporary",
        [DDL_HIDDEN] = "user|role|server|instance|resource group",
    };

    *opening = (struct ddl_opening){.verb = take_one_of(tokens, verbs, G_N_ELEMENTS(verbs))};
    if (opening->verb == G_N_ELEMENTS(verbs))
        return false;
    while (read_modifier(tokens, opening))
        continue;
    opening->object = take_one_of(tokens, objects, G_N_ELEMENTS(objects));
    opening->is_conditional = tokens_take(tokens, "if exists|if not exists");
    return true;
}

/* Strings and comments count too: a routine may build an account statement as text. */
static bool reads_like_a_secret(struct slice sql)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("identified\\s++(by|with|via)|set\\s++password|password\\s++\\\\?\"|"
                    "(password|pwd)=|://[^\\s/@:]{0,200}+:[^\\s@]{1,200}+@",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);

    return g_regex_match_full(pattern, sql.data, (gssize)sql.length, 0, 0, NULL, NULL);
}

static bool may_hold_secret(struct tokens *tokens)
{
    while (tokens->kind != SQL_END) {
        if (tokens_see(tokens, "identified by|identified with|identified via|set password|"
                               "master_password|source_password"))
            return true;
        if (!tokens_take(tokens, "connection =|connection|password =|password|option_list ="))
            tokens_next(tokens);
        else if (tokens->kind == SQL_STRING)
            return true;
    }
    return tokens->has_failed || reads_like_a_secret(tokens->text->sql);
}

/* The servers log an id as X'..',X'..',1. */
static char *read_xa_id(struct tokens *tokens)
{
    GString *id = g_string_new(NULL);

    for (; tokens->kind != SQL_END && !tokens_see(tokens, "one phase"); tokens_next(tokens))
        bytes_put(id, tokens->token.data, tokens->token.length);
    return g_string_free(g_string_ascii_down(id), FALSE);
}

static bool read_transaction_control(struct tokens *tokens, struct statement *statement)
{
    static const struct {
        const char *phrases;
        enum statement_kind kind;
    } controls[] = {
        {"begin|start transaction|xa start|xa begin", STATEMENT_BEGIN},
        {"commit", STATEMENT_COMMIT},
        {"rollback to savepoint|rollback to", STATEMENT_ROLLBACK_TO},
        {"rollback", STATEMENT_ROLLBACK},
        {"savepoint", STATEMENT_SAVEPOINT},
        {"xa end", STATEMENT_XA_END},
        {"xa commit", STATEMENT_XA_COMMIT},
        {"xa rollback", STATEMENT_XA_ROLLBACK},
    };
    bool is_xa = tokens_see(tokens, "xa");

    if (tokens_see(tokens, "begin not atomic"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(controls); i++) {
        if (!tokens_take(tokens, controls[i].phrases))
            continue;
        statement->kind = controls[i].kind;
        if (is_xa)
            statement->name = read_xa_id(tokens);
        else if (statement->kind == STATEMENT_SAVEPOINT || statement->kind == STATEMENT_ROLLBACK_TO)
            statement->name = g_strdup(tokens_setting(tokens));
        return true;
    }
    return false;
}

static void clear_table_name(void *data)
{
    struct table_name *table = data;

    g_free(table->database);
    g_free(table->name);
}

GArray *table_names_new(void)
{
    GArray *tables = g_array_new(FALSE, FALSE, sizeof(struct table_name));

    g_array_set_clear_func(tables, clear_table_name);
    return tables;
}

void ddl_add_table(GArray *tables, struct table_name table)
{
    struct table_name copy = {g_strdup(table.database), g_strdup(table.name)};

    g_array_append_val(tables, copy);
}

static void read_truncate(struct tokens *tokens, struct statement *statement)
{
    struct table_name table = tokens_table(tokens, tokens->text->database);

    if (tokens->has_failed)
        return;
    statement->kind = STATEMENT_TRUNCATE;
    ddl_add_table(statement->tables, table);
}

static void read_optimize(struct tokens *tokens, struct statement *statement)
{
    statement->kind = STATEMENT_OPTIMIZE;
    tokens_take(tokens, "local|no_write_to_binlog");
    tokens_take(tokens, "table|tables");
    do
        ddl_add_table(statement->tables, tokens_table(tokens, tokens->text->database));
    while (tokens_take(tokens, ","));
}

/* The last ALGORITHM counts. */
static bool is_in_place(struct tokens tokens)
{
    bool found = false;

    for (;;) {
        tokens_skip_to(&tokens, "algorithm");
        if (!tokens_take(&tokens, "algorithm =|algorithm"))
            return found;
        found = tokens_see(&tokens, "instant|inplace|nocopy");
    }
}

static void read_temporary(struct tokens *tokens, struct statement *statement)
{
    tokens_take(tokens, "table|sequence");
    tokens_take(tokens, "if not exists");

    struct table_name table = tokens_table(tokens, tokens->text->database);
    statement->temporary = (struct table_name){g_strdup(table.database), g_strdup(table.name)};
}

static void read_engine(struct tokens tokens, bool is_temporary, struct statement *statement)
{
    statement->may_merge = is_temporary && tokens_see(&tokens, "like|( like");
    for (;;) {
        tokens_skip_to(&tokens, "engine|union|select");
        if (tokens_take(&tokens, "union")) {
            statement->may_merge = true;
        } else if (!tokens_take(&tokens, "engine =|engine")) {
            return;
        } else if (tokens_see_name(&tokens) || tokens.kind == SQL_STRING) {
            g_free(statement->engine);
            statement->engine = g_strdup(tokens_setting(&tokens));
        }
    }
}

static void read_ddl(struct tokens *tokens, const struct ddl_opening *opening,
                     struct statement *statement)
{
    struct tokens query = *tokens;

    if (opening->object == DDL_UNKNOWN)
        return;
    statement->kind = opening->object >= DDL_TEMPORARY ? STATEMENT_HIDDEN : STATEMENT_DDL;
    statement->is_in_place = is_in_place(*tokens);
    statement->may_hold_secret = statement->kind == STATEMENT_DDL && may_hold_secret(tokens);
    if (opening->object == DDL_TABLE)
        read_engine(query, false, statement);
    if (opening->verb != DDL_CREATE ||
        (opening->object != DDL_TABLE && opening->object != DDL_TEMPORARY))
        return;
    if (opening->object == DDL_TEMPORARY) {
        read_temporary(&query, statement);
        read_engine(query, true, statement);
    }
    while (query.kind != SQL_END && !tokens_see(&query, "select|table|values row|values ("))
        tokens_next(&query);
    ddl_read_uses(&query, statement);
}

void statement_read(const struct statement_text *text, struct statement *statement)
{
    g_auto(tokens_t) tokens = {0};
    struct ddl_opening opening;

    *statement =
        (struct statement){STATEMENT_WRITE, .tables = table_names_new(), .reads = table_names_new(),
                           .calls = g_ptr_array_new_with_free_func(g_free)};
    tokens_start(&tokens, text);
    statement->may_substitute = ddl_skip_settings(&tokens) || text->substitutes_engines;
    if (read_transaction_control(&tokens, statement))
        return;
    if (tokens_see(&tokens, HIDDEN_VERBS) || (tokens.kind == SQL_END && !tokens.has_failed))
        statement->kind = STATEMENT_HIDDEN;
    else if (tokens_take(&tokens, "truncate table|truncate"))
        read_truncate(&tokens, statement);
    else if (tokens_take(&tokens, "optimize"))
        read_optimize(&tokens, statement);
    else if (ddl_read_opening(&tokens, &opening))
        read_ddl(&tokens, &opening, statement);
    else
        ddl_read_write(&tokens, statement);
}

void statement_clear(struct statement *statement)
{
    g_clear_pointer(&statement->name, g_free);
    g_clear_pointer(&statement->engine, g_free);
    g_clear_pointer(&statement->temporary.database, g_free);
    g_clear_pointer(&statement->temporary.name, g_free);
    g_clear_pointer(&statement->tables, g_array_unref);
    g_clear_pointer(&statement->reads, g_array_unref);
    g_clear_pointer(&statement->calls, g_ptr_array_unref);
}
