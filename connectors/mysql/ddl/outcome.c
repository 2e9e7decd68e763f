/* What each kind of DDL makes of the tables that it names. */
#include "connectors/mysql/ddl/outcome_list.h"

struct reading {
    struct tokens tokens;
    struct ddl_opening opening;
    struct outcome_list list;
};

static struct table_name read_name(struct reading *reading)
{
    return tokens_table(&reading->tokens, reading->tokens.text->database);
}

static struct definition *copy_if_known(const struct reading *reading, struct table_name table)
{
    const struct definition *known = outcome_list_find(&reading->list, table);

    return known != NULL ? definition_copy(known) : NULL;
}

/* Foreign keys are not copied, but their indexes are. */
static struct definition *make_like(const struct reading *reading, struct table_name model,
                                    struct table_name name)
{
    struct definition *table = copy_if_known(reading, model);

    if (table != NULL) {
        g_array_set_size(table->foreign_keys, 0);
        ddl_rename_table(table, name);
    }
    return table;
}

static struct definition *make_sequence(struct reading *reading, struct table_name name)
{
    static const char columns[] =
        "(next_not_cached_value bigint NOT NULL, minimum_value bigint NOT NULL, "
        "maximum_value bigint NOT NULL, start_value bigint NOT NULL, increment bigint NOT NULL, "
        "cache_size bigint unsigned NOT NULL, cycle_option tinyint unsigned NOT NULL, "
        "cycle_count bigint NOT NULL) SEQUENCE = 1";
    struct statement_text text = {slice_of_text(columns), "",
                                  .server = reading->tokens.text->server};
    g_auto(tokens_t) tokens = {0};
    g_auto(ddl_plan_t) plan = {0};

    tokens_skip_to(&reading->tokens, "as");
    if (reading->tokens.kind != SQL_END)
        return NULL; /* its columns have other types */
    tokens_start(&tokens, &text);
    ddl_plan_start(&plan, &text, name);
    return ddl_read_table(&tokens, &plan);
}

static void create(struct reading *reading)
{
    struct tokens *tokens = &reading->tokens;
    struct table_name name = read_name(reading);
    bool was_there = outcome_list_has(&reading->list, name);
    g_auto(ddl_plan_t) plan = {0};
    struct definition *table = NULL;

    if (tokens->has_failed || (was_there && reading->opening.is_conditional))
        return;
    ddl_plan_start(&plan, tokens->text, name);
    if (reading->opening.object == DDL_VIEW)
        table = definition_new(DEFINITION_VIEW, name.database, name.name);
    else if (reading->opening.object == DDL_SEQUENCE)
        table = make_sequence(reading, name);
    else if (tokens_take(tokens, "like|( like"))
        table = make_like(reading, read_name(reading), name);
    else
        table = ddl_read_table(tokens, &plan);

    bool replaces_rows =
        was_there && reading->opening.replaces && reading->opening.object != DDL_VIEW;
    outcome_list_put(&reading->list,
                     plan.changes_rows || replaces_rows ? OUTCOME_REWRITTEN : OUTCOME_CREATED, name,
                     table);
}

static bool is_same_name(struct table_name a, struct table_name b)
{
    return strcmp(a.database, b.database) == 0 && strcmp(a.name, b.name) == 0;
}

static void involve_partner(struct reading *reading, const struct ddl_plan *plan)
{
    struct outcome_list *list = &reading->list;
    struct table_name partner = plan->partner_table;

    if (plan->partner == DDL_RENAMED_TO && !is_same_name(plan->table, partner))
        outcome_list_rename(list, plan->table, partner);
    else if (plan->partner == DDL_EXCHANGED_WITH)
        outcome_list_put(list, OUTCOME_REWRITTEN, partner, copy_if_known(reading, partner));
    else if (plan->partner == DDL_SPLIT_INTO)
        outcome_list_put(list, OUTCOME_REWRITTEN, partner,
                         make_like(reading, plan->table, partner));
    else if (plan->partner == DDL_ABSORBS)
        outcome_list_put(list, OUTCOME_DROPPED, partner, NULL);
}

static void carry_out(struct reading *reading, const struct ddl_plan *plan)
{
    const struct definition *old = outcome_list_find(&reading->list, plan->table);
    bool keeps_rows = false;
    struct definition *table = old != NULL ? ddl_plan_apply(plan, old, &keeps_rows) : NULL;

    outcome_list_put(&reading->list, keeps_rows ? OUTCOME_ALTERED : OUTCOME_REWRITTEN, plan->table,
                     table);
    outcome_list_rename_columns(&reading->list, plan);
    involve_partner(reading, plan);
}

static bool is_passed_over(const struct reading *reading, struct table_name name)
{
    return reading->tokens.has_failed ||
           (reading->opening.is_conditional && !outcome_list_has(&reading->list, name));
}

/* A table that is not known may exist all the same, and pass its rows to one that is. */
static void alter_table(struct reading *reading, struct table_name name)
{
    g_auto(ddl_plan_t) plan = {0};
    bool seems_absent = is_passed_over(reading, name);

    ddl_plan_start(&plan, reading->tokens.text, name);
    plan.changes_rows = reading->opening.ignores_errors;
    ddl_read_alterations(&reading->tokens, &plan);
    if (!seems_absent || plan.partner != DDL_NO_PARTNER)
        carry_out(reading, &plan);
}

static void alter(struct reading *reading)
{
    struct table_name name = read_name(reading);

    if (reading->opening.object == DDL_TABLE) {
        alter_table(reading, name);
    } else if (is_passed_over(reading, name)) {
        return;
    } else if (reading->opening.object == DDL_VIEW) {
        outcome_list_put(&reading->list, OUTCOME_ALTERED, name,
                         definition_new(DEFINITION_VIEW, name.database, name.name));
    } else {
        outcome_list_put(&reading->list, OUTCOME_REWRITTEN, name, copy_if_known(reading, name));
    }
}

static void change_index(struct reading *reading)
{
    g_auto(ddl_plan_t) plan = {0};

    ddl_plan_start(&plan, reading->tokens.text, (struct table_name){0});
    ddl_read_index_statement(&reading->tokens, &reading->opening, &plan);
    if (*plan.table.name != '\0')
        carry_out(reading, &plan);
}

static void rename_table(struct reading *reading, struct table_name from)
{
    tokens_skip_to(&reading->tokens, "to");
    tokens_expect(&reading->tokens, "to");

    struct table_name to = read_name(reading);
    if (!reading->tokens.has_failed &&
        !(is_passed_over(reading, from) && outcome_list_has(&reading->list, to)))
        outcome_list_rename(&reading->list, from, to);
}

/* A repair may throw damaged rows away, but does nothing in InnoDB. */
static void repair_table(struct reading *reading, struct table_name name)
{
    struct definition *table = copy_if_known(reading, name);
    bool is_innodb = table != NULL && g_strcmp0(table->engine, "innodb") == 0;

    outcome_list_put(&reading->list, is_innodb ? OUTCOME_ALTERED : OUTCOME_REWRITTEN, name, table);
}

/* DROP VIEW IF EXISTS is logged even if the name is a table's, and the other way round. */
static void drop_table(struct reading *reading, struct table_name name)
{
    const struct definition *table = outcome_list_find(&reading->list, name);
    enum ddl_object object = reading->opening.object;

    if (table != NULL && reading->opening.is_conditional &&
        ((table->kind == DEFINITION_VIEW) != (object == DDL_VIEW) ||
         (object == DDL_SEQUENCE && table->kind != DEFINITION_SEQUENCE)))
        return;
    if (!is_passed_over(reading, name))
        outcome_list_put(&reading->list, OUTCOME_DROPPED, name, NULL);
}

static void read_list(struct reading *reading, void (*take)(struct reading *, struct table_name))
{
    do {
        struct table_name name = read_name(reading);
        if (!reading->tokens.has_failed)
            take(reading, name);
    } while (tokens_take(&reading->tokens, ","));
}

static void read_statement(struct reading *reading)
{
    const struct ddl_opening *opening = &reading->opening;

    if (opening->object == DDL_DATABASE) {
        if (opening->verb == DDL_DROP || opening->replaces)
            outcome_list_drop_database(&reading->list, tokens_database(&reading->tokens));
    } else if (opening->object == DDL_INDEX) {
        change_index(reading);
    } else if (opening->verb == DDL_CREATE) {
        create(reading);
    } else if (opening->verb == DDL_ALTER) {
        alter(reading);
    } else if (opening->verb == DDL_DROP) {
        read_list(reading, drop_table);
    } else {
        read_list(reading, opening->verb == DDL_RENAME ? rename_table : repair_table);
    }
}

GArray *statement_outcomes(const struct statement_text *text, GHashTable *definitions)
{
    struct statement_text session = *text;
    struct reading reading;

    tokens_start(&reading.tokens, &session);
    outcome_list_start(&reading.list, definitions);
    if (ddl_skip_settings(&reading.tokens))
        session.is_strict = false;
    if (ddl_read_opening(&reading.tokens, &reading.opening) && reading.opening.object < DDL_OTHER)
        read_statement(&reading);
    tokens_clear(&reading.tokens);
    return outcome_list_finish(&reading.list);
}
