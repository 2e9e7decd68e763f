/* The body of a CREATE TABLE, and the options that ALTER TABLE takes too. */
#include "connectors/mysql/ddl/ddl.h"

#define QUERY_STARTS "select|table|values row|( values|( with"

void ddl_read_elements(struct tokens *tokens, struct ddl_plan *plan, bool is_conditional)
{
    do {
        if (!ddl_read_constraint(tokens, plan))
            ddl_read_column(tokens, plan, is_conditional);
    } while (tokens_take(tokens, ","));
    tokens_expect(tokens, ")");
}

/* Nothing but a query can follow it. */
static void skip_partitioning(struct tokens *tokens)
{
    long depth = 0;

    while (tokens->kind != SQL_END) {
        if (tokens_see(tokens, QUERY_STARTS) || (depth == 0 && tokens_see(tokens, "values")))
            tokens_fail(tokens);
        depth += tokens_see(tokens, "(") - tokens_see(tokens, ")");
        tokens_next(tokens);
    }
}

static void skip_option_value(struct tokens *tokens)
{
    tokens_take(tokens, "=");
    tokens_skip(tokens);
}

/* Any name will do before an equals sign, for MariaDB's engines have options of their own. */
static bool skip_plain_option(struct tokens *tokens)
{
    struct tokens ahead = *tokens;

    if (!tokens_take(&ahead, "auto_increment|autoextend_size|avg_row_length|checksum|comment|"
                             "compression|data directory|delay_key_write|encryption|"
                             "engine_attribute|index directory|insert_method|key_block_size|"
                             "max_rows|min_rows|pack_keys|page_checksum|password|row_format|"
                             "secondary_engine|secondary_engine_attribute|stats_auto_recalc|"
                             "stats_persistent|stats_sample_pages|storage|table_checksum|"
                             "tablespace|transactional")) {
        tokens_name(&ahead);
        if (!tokens_see(&ahead, "="))
            return false;
    }
    skip_option_value(&ahead);
    *tokens = ahead;
    return true;
}

static void set_kind(struct ddl_plan *plan, enum definition_kind kind)
{
    plan->sets_kind = true;
    plan->kind = kind;
}

bool ddl_read_option(struct tokens *tokens, struct ddl_plan *plan)
{
    tokens_take(tokens, "default");
    if (tokens_take(tokens, "engine =|engine|storage engine =|storage engine")) {
        plan->engine = tokens_setting(tokens);
    } else if (tokens_take(tokens, "with system versioning")) {
        set_kind(plan, DEFINITION_VERSIONED_TABLE);
    } else if (tokens_take(tokens, "sequence =|sequence")) {
        set_kind(plan, tokens_number(tokens) > 0 ? DEFINITION_SEQUENCE : DEFINITION_TABLE);
    } else if (tokens_take(tokens, "union|connection")) {
        plan->changes_rows = true; /* they are those of other tables */
        skip_option_value(tokens);
    } else if (tokens_take(tokens, "partition by")) {
        skip_partitioning(tokens);
    } else {
        return tokens_take(tokens, "start transaction") ||
               ddl_read_charset(tokens, &plan->defaults) || skip_plain_option(tokens);
    }
    return true;
}

struct definition *ddl_read_table(struct tokens *tokens, struct ddl_plan *plan)
{
    g_autoptr(definition_t) empty =
        definition_new(DEFINITION_TABLE, plan->table.database, plan->table.name);
    bool keeps_rows = false;

    tokens_expect(tokens, "(");
    ddl_read_elements(tokens, plan, false);
    while (ddl_read_option(tokens, plan))
        tokens_take(tokens, ",");
    tokens_take(tokens, ";");
    if (tokens->has_failed || tokens->kind != SQL_END)
        return NULL;
    return ddl_plan_apply(plan, empty, &keeps_rows);
}
