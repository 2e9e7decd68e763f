/* Which virtual columns have no value of their own. Expressions are read as SHOW CREATE TABLE
 * spells them, with one name for each function. */
#include "connectors/mysql/ddl/ddl.h"

/* MySQL allows only the first line's in a generated column. */
#define UNSTEADY_WORDS                                                                             \
    "from_unixtime|monthname|dayname|"                                                             \
    "unix_timestamp|current_timestamp|curdate|curtime|sysdate|utc_date|utc_time|utc_timestamp|"    \
    "rand|random_bytes|uuid (|uuid_short|uuid_v4|uuid_v7|sys_guid|encrypt|user|current_user|"      \
    "session_user|system_user|current_role|database|connection_id|version|last_insert_id|"         \
    "row_count|found_rows|@"

/* Without a mode, it takes the session's. */
static bool is_week_without_mode(struct tokens ahead)
{
    if (!tokens_take(&ahead, "week ("))
        return false;
    tokens_skip_to(&ahead, ",|)");
    return !tokens_see(&ahead, ",");
}

/* The names of days and months are in the session's language. */
static bool is_format_with_names(struct tokens ahead)
{
    if (!tokens_take(&ahead, "date_format ("))
        return false;
    tokens_skip_to(&ahead, ",");
    tokens_next(&ahead);
    if (ahead.kind == SQL_WORD) /* the introducer of a charset */
        tokens_next(&ahead);
    return ahead.kind != SQL_STRING ||
           (g_regex_match_simple("%[MWab]", tokens_string(&ahead), 0, 0) &&
            !tokens_see(&ahead, ","));
}

/* Passes `unix_timestamp(column)` if that is a timestamp, which needs no time zone for it. */
static bool take_seconds(struct tokens *tokens, const GArray *fields)
{
    struct tokens ahead = *tokens;

    if (!tokens_take(&ahead, "unix_timestamp (") || ahead.kind != SQL_NAME)
        return false;

    const struct field *field = fields_named(fields, tokens_name(&ahead));
    if (field == NULL || field->type != FIELD_TIMESTAMP || field->is_unsteady ||
        !tokens_take(&ahead, ")"))
        return false;
    *tokens = ahead;
    return true;
}

static bool take_unsteady_column(struct tokens *tokens, const GArray *fields)
{
    const struct field *field = fields_named(fields, tokens_name(tokens));

    return field != NULL && (field->is_unsteady || (field->type == FIELD_TIMESTAMP &&
                                                    !tokens_see(tokens, "is null|is not null")));
}

static bool is_unsteady(struct tokens tokens, const GArray *fields)
{
    int depth = 0;

    do {
        depth += tokens_see(&tokens, "(") - tokens_see(&tokens, ")");
        if (take_seconds(&tokens, fields))
            continue;
        if (tokens_see(&tokens, UNSTEADY_WORDS) || is_week_without_mode(tokens) ||
            is_format_with_names(tokens))
            return true;
        if (tokens.kind != SQL_NAME)
            tokens_next(&tokens);
        else if (take_unsteady_column(&tokens, fields))
            return true;
    } while (depth > 0 && tokens.kind != SQL_END);
    return false;
}

/* MariaDB lets an expression read a later virtual column, so this goes on until nothing changes. */
void ddl_mark_unsteady(const struct ddl_plan *plan, struct definition *table)
{
    for (bool has_found = true; has_found;) {
        has_found = false;
        for (guint i = 0; i < plan->columns->len; i++) {
            const struct ddl_column *column = &g_array_index(plan->columns, struct ddl_column, i);
            struct field *field =
                column->field.is_virtual ? fields_named(table->fields, column->field.name) : NULL;
            if (field != NULL && !field->is_unsteady &&
                (field->type == FIELD_TIMESTAMP || is_unsteady(column->expression, table->fields)))
                has_found = field->is_unsteady = true;
        }
    }
}
