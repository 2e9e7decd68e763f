/* The definition of an index, a foreign key, a check or a period. */
#include "connectors/mysql/ddl/ddl.h"

#define CONSTRAINT_KINDS "primary|unique|foreign|check"

static void read_part(struct tokens *tokens, struct table_index *index)
{
    const char *column = "";
    unsigned prefix = 0;

    if (tokens_see(tokens, "("))
        tokens_skip(tokens);
    else
        column = tokens_name(tokens);
    if (tokens_take(tokens, "(")) {
        prefix = tokens_number(tokens);
        tokens_expect(tokens, ")");
    }
    if (tokens_take(tokens, "without overlaps"))
        prefix = DDL_WITHOUT_OVERLAPS;
    tokens_take(tokens, "asc|desc");
    table_index_add_part(index, column, prefix);
}

static void skip_index_options(struct tokens *tokens, struct table_index *index, const char *stop)
{
    while (tokens->kind != SQL_END && !tokens_see(tokens, stop)) {
        index->is_hashed |= tokens_see(tokens, "using hash|type hash");
        tokens_skip(tokens);
    }
}

void ddl_read_index_parts(struct tokens *tokens, struct table_index *index)
{
    skip_index_options(tokens, index, "(");
    tokens_expect(tokens, "(");
    do
        read_part(tokens, index);
    while (tokens_take(tokens, ","));
    tokens_expect(tokens, ")");
    skip_index_options(tokens, index, ",|)");
}

static void read_index(struct tokens *tokens, struct ddl_plan *plan, enum index_kind kind,
                       const char *name)
{
    tokens_take(tokens, "key|index");

    bool is_conditional = tokens_take(tokens, "if not exists");
    if (!tokens_see(tokens, "(|using"))
        name = tokens_name(tokens);
    ddl_read_index_parts(tokens, ddl_plan_add_index(plan, kind, name, is_conditional));
}

static GStrv read_names(struct tokens *tokens)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    tokens_expect(tokens, "(");
    do
        g_strv_builder_add(names, tokens_name(tokens));
    while (tokens_take(tokens, ","));
    tokens_expect(tokens, ")");
    return g_strv_builder_end(names);
}

static enum cascade_action read_action(struct tokens *tokens)
{
    if (tokens_take(tokens, "cascade"))
        return CASCADE_FOLLOW;
    if (tokens_take(tokens, "set null"))
        return CASCADE_SET_NULL;
    tokens_expect(tokens, "restrict|no action|set default");
    return CASCADE_NOTHING;
}

void ddl_read_reference(struct tokens *tokens, struct ddl_plan *plan, const char *name,
                        GStrv columns)
{
    struct table_name parent = tokens_table(tokens, plan->table.database);
    struct foreign_key key = {
        .name = g_strdup(name),
        .columns = columns,
        .parent_database = g_strdup(parent.database),
        .parent_name = g_strdup(parent.name),
        .parent_columns = tokens_see(tokens, "(") ? read_names(tokens) : g_new0(char *, 1),
    };

    tokens_take(tokens, "match full|match partial|match simple");
    while (tokens_see(tokens, "on delete|on update")) {
        enum cascade_action *action =
            tokens_see(tokens, "on delete") ? &key.on_delete : &key.on_update;
        tokens_take(tokens, "on delete|on update");
        *action = read_action(tokens);
    }
    g_array_append_val(plan->foreign_keys, key);
}

static void read_foreign_key(struct tokens *tokens, struct ddl_plan *plan, const char *name)
{
    const struct client *server = tokens->text->server;
    bool is_conditional = tokens_take(tokens, "if not exists");
    const char *index_name = tokens_see(tokens, "(") ? NULL : tokens_name(tokens);
    GStrv columns = read_names(tokens);

    if (name == NULL && (server->is_mariadb || server->version < 80016))
        name = index_name;
    tokens_expect(tokens, "references");
    ddl_read_reference(tokens, plan, name, columns);
    if (is_conditional)
        g_hash_table_add(plan->conditional, columns);
}

/* Its parts are in the order in which they enter a key: the end, and then the start. */
static void read_period(struct tokens *tokens, struct ddl_plan *plan)
{
    struct table_index *period = ddl_plan_add_index(plan, INDEX_PERIOD, tokens_name(tokens), false);
    g_auto(GStrv) columns = read_names(tokens);

    for (guint i = g_strv_length(columns); i > 0; i--)
        table_index_add_part(period, columns[i - 1], 0);
}

/* Where VECTOR is not reserved, it may also be a column's name. */
static bool take_vector_index(struct tokens *tokens)
{
    const struct client *server = tokens->text->server;

    return server->is_mariadb && server->version >= 110700 && tokens_take(tokens, "vector");
}

bool ddl_read_constraint(struct tokens *tokens, struct ddl_plan *plan)
{
    const char *name = NULL;

    if (tokens_take(tokens, "constraint if not exists|constraint") &&
        !tokens_see(tokens, CONSTRAINT_KINDS))
        name = tokens_name(tokens);
    if (tokens_take(tokens, "primary"))
        read_index(tokens, plan, INDEX_PRIMARY, name);
    else if (tokens_take(tokens, "unique"))
        read_index(tokens, plan, INDEX_UNIQUE, name);
    else if (tokens_see(tokens, "key|index") || tokens_take(tokens, "fulltext|spatial") ||
             take_vector_index(tokens))
        read_index(tokens, plan, INDEX_PLAIN, name);
    else if (tokens_take(tokens, "foreign key"))
        read_foreign_key(tokens, plan, name);
    else if (tokens_take(tokens, "check"))
        tokens_skip_to(tokens, ",|)");
    else if (tokens_take(tokens, "period for"))
        read_period(tokens, plan);
    else
        return false;
    return true;
}
