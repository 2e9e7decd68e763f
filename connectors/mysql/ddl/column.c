/* A column's definition. */
#include "connectors/mysql/ddl/ddl.h"

/* What DEFAULT and ON UPDATE take: a literal, a name, a call, or an expression in parentheses. */
static void skip_operand(struct tokens *tokens)
{
    while (tokens_take(tokens, "-|+|@|next value for|previous value for"))
        continue;
    if (tokens_take(tokens, "case")) {
        tokens_skip_to(tokens, "end|,");
        tokens_expect(tokens, "end");
        return;
    }

    bool is_name = tokens_see_name(tokens);
    tokens_skip(tokens);
    while (is_name && tokens_take(tokens, "."))
        tokens_name(tokens);
    if (is_name && tokens_see(tokens, "("))
        tokens_skip(tokens);
    while (tokens->kind == SQL_STRING)
        tokens_next(tokens);
}

static bool read_text_attribute(struct tokens *tokens, struct ddl_column *column)
{
    if (tokens_take(tokens, "binary"))
        column->has_binary_collation = true;
    else if (tokens_take(tokens, "ascii"))
        column->text.charset = "latin1";
    else if (tokens_take(tokens, "unicode"))
        column->text.charset = "ucs2";
    else if (tokens_take(tokens, "byte"))
        column->text.charset = "binary";
    else
        return ddl_read_charset(tokens, &column->text);
    return true;
}

/* Looks at the expression in parentheses that is at hand. */
static unsigned names_ahead(struct tokens ahead)
{
    unsigned names = 0;
    int depth = 0;

    do {
        depth += tokens_see(&ahead, "(") - tokens_see(&ahead, ")");
        if (tokens_see_name(&ahead))
            names |= field_name_bit(tokens_name(&ahead));
        else
            tokens_next(&ahead);
    } while (depth > 0 && ahead.kind != SQL_END);
    return names;
}

static void read_generation(struct tokens *tokens, struct ddl_column *column)
{
    struct field *field = &column->field;

    field->is_generated = true;
    if (tokens_take(tokens, "row start|row end")) {
        field->not_null = true;
        return;
    }
    column->expression = *tokens;
    field->reads = names_ahead(*tokens);
    /* The servers differ over whether such a timestamp is NOT NULL. */
    if (!tokens_see(tokens, "(") ||
        (field->type == FIELD_TIMESTAMP && !tokens->text->has_explicit_timestamp_defaults))
        tokens_fail(tokens);
    tokens_skip(tokens);
    field->is_virtual = !tokens_take(tokens, "stored|persistent");
    tokens_take(tokens, "virtual");
}

static bool read_value_attribute(struct tokens *tokens, struct ddl_column *column)
{
    struct field *field = &column->field;

    if (tokens_take(tokens, "not null enable|not null")) {
        field->not_null = true;
    } else if (tokens_take(tokens, "null")) {
        /* MariaDB does not let it undo AUTO_INCREMENT. */
        field->not_null = field->is_auto_increment && tokens->text->server->is_mariadb;
    } else if (tokens_take(tokens, "default")) {
        column->has_default = !tokens_see(tokens, "null|( null )");
        skip_operand(tokens);
    } else if (tokens_take(tokens, "on update")) {
        skip_operand(tokens);
    } else if (tokens_see(tokens, "auto_increment|serial default value")) {
        column->is_unique |= tokens_see(tokens, "serial");
        field->not_null = field->is_auto_increment = true;
        tokens_take(tokens, "auto_increment|serial default value");
    } else if (tokens_take(tokens, "generated always as|as")) {
        read_generation(tokens, column);
    } else {
        return false;
    }
    return true;
}

/* MySQL before 9 reads it and does nothing. */
static void read_reference(struct tokens *tokens, struct ddl_plan *plan, struct ddl_column *column,
                           const char *name)
{
    const struct client *server = tokens->text->server;
    char *columns[] = {column->field.name, NULL};

    ddl_read_reference(tokens, plan, name, g_strdupv(columns));
    column->has_reference = server->is_mariadb || server->version >= 90000;
    if (!column->has_reference)
        g_array_set_size(plan->foreign_keys, plan->foreign_keys->len - 1);
}

static bool read_constraint(struct tokens *tokens, struct ddl_plan *plan, struct ddl_column *column)
{
    const char *name = NULL;

    if (tokens_take(tokens, "constraint") && !tokens_see(tokens, "check|references"))
        name = tokens_name(tokens);
    if (tokens_take(tokens, "primary key|key"))
        column->is_primary = true;
    else if (tokens_take(tokens, "unique key|unique"))
        column->is_unique = true;
    else if (tokens_take(tokens, "references"))
        read_reference(tokens, plan, column, name);
    else if (tokens_take(tokens, "check"))
        tokens_skip(tokens);
    else
        return false;
    return true;
}

/* Attributes that say nothing of the values. */
static bool skip_attribute(struct tokens *tokens)
{
    struct tokens ahead = *tokens;

    if (tokens_take(tokens, "comment|column_format|storage|srid|compressed =|engine_attribute|"
                            "secondary_engine_attribute")) {
        tokens_take(tokens, "=");
        tokens_skip(tokens);
        return true;
    }
    if (tokens_take(tokens, "visible|invisible|compressed|enforced|not enforced|not secondary|"
                            "without system versioning"))
        return true;
    /* MariaDB's engines have attributes of their own. */
    tokens_name(&ahead);
    if (!tokens_take(&ahead, "="))
        return false;
    tokens_skip(&ahead);
    *tokens = ahead;
    return true;
}

static bool read_versioning(struct tokens *tokens, struct ddl_plan *plan)
{
    if (!tokens_take(tokens, "with system versioning"))
        return false;
    plan->sets_kind = true;
    plan->kind = DEFINITION_VERSIONED_TABLE;
    return true;
}

static void add_inline_index(struct ddl_plan *plan, const struct ddl_column *column,
                             enum index_kind kind)
{
    table_index_add_part(ddl_plan_add_index(plan, kind, NULL, column->is_conditional),
                         column->field.name, 0);
}

struct ddl_column *ddl_read_column(struct tokens *tokens, struct ddl_plan *plan,
                                   bool is_conditional)
{
    struct ddl_column *column = ddl_plan_add_column(plan, tokens_name(tokens));

    column->is_conditional = is_conditional;
    ddl_read_type(tokens, column);
    if (column->field.type == FIELD_TIMESTAMP)
        column->field.not_null = !tokens->text->has_explicit_timestamp_defaults;
    while (read_text_attribute(tokens, column) || read_value_attribute(tokens, column) ||
           read_constraint(tokens, plan, column) || read_versioning(tokens, plan) ||
           skip_attribute(tokens))
        continue;
    column->field.not_null |= column->is_primary;
    if (column->is_primary)
        add_inline_index(plan, column, INDEX_PRIMARY);
    if (column->is_unique && !(column->is_primary && plan->text->server->is_mariadb))
        add_inline_index(plan, column, INDEX_UNIQUE);
    return column;
}
