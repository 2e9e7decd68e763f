#include "connectors/mysql/ddl/handover.h"

#include "connectors/mysql/ddl/ddl.h"

static void clear_handover(void *data)
{
    struct handover *handover = data;

    g_free(handover->table.database);
    g_free(handover->table.name);
}

static void add(GArray *found, enum handover_kind kind, const char *database, const char *name)
{
    struct handover handover = {kind, {g_strdup(database), g_strdup(name)}};

    g_array_append_val(found, handover);
}

static void add_table(GArray *found, enum handover_kind kind, struct table_name table)
{
    add(found, kind, table.database, table.name);
}

static struct table_name read_name(struct tokens *tokens)
{
    return tokens_table(tokens, tokens->text->database);
}

/* A trigger is in its table's database. */
static void read_trigger(struct tokens *tokens, const struct ddl_opening *opening, GArray *found)
{
    const char *database = read_name(tokens).database;

    if (opening->verb == DDL_DROP || opening->replaces)
        add(found, HANDOVER_DROPS_TRIGGER, database, "");
    tokens_skip_to(tokens, "on");
    if (tokens_take(tokens, "on"))
        add_table(found, HANDOVER_CREATES_TRIGGER, tokens_table(tokens, database));
}

static void read_creation(struct tokens *tokens, const struct ddl_opening *opening, GArray *found)
{
    struct table_name table = read_name(tokens);

    if (opening->object == DDL_VIEW || opening->replaces)
        add_table(found, HANDOVER_REPLACES, table);
    if (opening->object == DDL_TABLE && !opening->is_conditional)
        add_table(found, HANDOVER_CREATES_TABLE, table);
}

static void read_alterations(struct tokens *tokens, GArray *found)
{
    struct table_name table = read_name(tokens);

    for (;;) {
        tokens_skip_to(tokens, "rename|convert table");
        if (tokens_take(tokens, "rename column|rename index|rename key"))
            continue;
        if (tokens_take(tokens, "rename to|rename as|rename =|rename"))
            add_table(found, HANDOVER_REPLACES, table);
        else if (!tokens_take(tokens, "convert table"))
            return;
        add_table(found, HANDOVER_REPLACES, read_name(tokens));
    }
}

static void read_list(struct tokens *tokens, enum handover_kind kind, GArray *found)
{
    do {
        add_table(found, kind, read_name(tokens));
        tokens_skip_to(tokens, ",|to");
    } while (tokens_take(tokens, ",|to"));
}

static void read_statement(struct tokens *tokens, const struct ddl_opening *opening, GArray *found)
{
    bool is_table = opening->object == DDL_TABLE;

    if (opening->object == DDL_TRIGGER) {
        read_trigger(tokens, opening, found);
    } else if (opening->object == DDL_DATABASE) {
        if (opening->verb == DDL_DROP || opening->replaces)
            add(found, HANDOVER_REPLACES, tokens_database(tokens), "");
    } else if (!is_table && opening->object != DDL_VIEW) {
        return;
    } else if (opening->verb == DDL_CREATE) {
        read_creation(tokens, opening, found);
    } else if (opening->verb == DDL_ALTER && is_table) {
        read_alterations(tokens, found);
    } else if (opening->verb == DDL_DROP && is_table) {
        read_list(tokens, HANDOVER_DROPS_TABLE, found);
    } else if (opening->verb == DDL_DROP || opening->verb == DDL_RENAME) {
        read_list(tokens, HANDOVER_REPLACES, found);
    }
}

GArray *statement_handovers(const struct statement_text *text)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct handover));
    g_auto(tokens_t) tokens = {0};
    struct ddl_opening opening;

    g_array_set_clear_func(found, clear_handover);
    tokens_start(&tokens, text);
    ddl_skip_settings(&tokens);
    if (ddl_read_opening(&tokens, &opening))
        read_statement(&tokens, &opening, found);
    return found;
}
