/* The clauses of an ALTER TABLE, and the statements that stand for one of them. */
#include "connectors/mysql/ddl/ddl.h"

#define COPYING_CLAUSES                                                                            \
    "algorithm = copy|algorithm copy|order by|partition by|remove partitioning|drop primary "      \
    "key|add check|add constraint|add foreign key|alter check|alter constraint"

enum {
    MOST_FAILURES = 64 /* each may have read to the statement's end */
};

static struct ddl_edit *add_edit(struct ddl_plan *plan, struct ddl_edit edit)
{
    g_array_append_val(plan->edits, edit);
    return &g_array_index(plan->edits, struct ddl_edit, plan->edits->len - 1);
}

static struct ddl_edit *read_edit(struct tokens *tokens, struct ddl_plan *plan,
                                  enum ddl_edit_kind kind)
{
    bool is_conditional = tokens_take(tokens, "if exists");

    return add_edit(plan, (struct ddl_edit){kind, is_conditional, .name = tokens_name(tokens)});
}

/* Such clauses come last, and have commas of their own. */
static void skip_rest(struct tokens *tokens)
{
    tokens_skip_to(tokens, ";");
}

static struct ddl_column *read_placed_column(struct tokens *tokens, struct ddl_plan *plan,
                                             bool is_conditional)
{
    struct ddl_column *column = ddl_read_column(tokens, plan, is_conditional);

    column->is_first = tokens_take(tokens, "first");
    if (tokens_take(tokens, "after"))
        column->after = tokens_name(tokens);
    return column;
}

static void read_add(struct tokens *tokens, struct ddl_plan *plan)
{
    if (ddl_read_constraint(tokens, plan))
        return;
    tokens_take(tokens, "column");

    bool is_conditional = tokens_take(tokens, "if not exists");
    if (tokens_take(tokens, "("))
        ddl_read_elements(tokens, plan, is_conditional);
    else
        read_placed_column(tokens, plan, is_conditional);
}

static void read_change(struct tokens *tokens, struct ddl_plan *plan, bool has_two_names)
{
    tokens_take(tokens, "column");

    bool is_conditional = tokens_take(tokens, "if exists");
    struct tokens ahead = *tokens;
    const char *old_name = tokens_name(has_two_names ? tokens : &ahead);
    read_placed_column(tokens, plan, is_conditional)->old_name = old_name;
}

static void read_drop(struct tokens *tokens, struct ddl_plan *plan)
{
    if (tokens_take(tokens, "primary key")) {
        add_edit(plan, (struct ddl_edit){DDL_DROP_INDEX, .name = DDL_PRIMARY});
    } else if (tokens_take(tokens, "index|key")) {
        read_edit(tokens, plan, DDL_DROP_INDEX);
    } else if (tokens_take(tokens, "foreign key")) {
        read_edit(tokens, plan, DDL_DROP_FOREIGN_KEY);
    } else if (tokens_take(tokens, "constraint")) {
        read_edit(tokens, plan, DDL_DROP_CONSTRAINT);
    } else if (tokens_take(tokens, "check")) {
        tokens_name(tokens);
    } else if (tokens_take(tokens, "period for|period if exists for")) {
        read_edit(tokens, plan, DDL_DROP_PERIOD);
    } else {
        tokens_take(tokens, "column");
        read_edit(tokens, plan, DDL_DROP_COLUMN);
        tokens_take(tokens, "restrict|cascade");
    }
}

static void read_partner(struct tokens *tokens, struct ddl_plan *plan, enum ddl_partner partner)
{
    struct table_name table = tokens_table(tokens, tokens->text->database);

    if (tokens->has_failed)
        return;
    plan->partner = partner;
    plan->partner_table = table;
}

static void read_column_rename(struct tokens *tokens, struct ddl_plan *plan)
{
    bool is_conditional = tokens_take(tokens, "if exists");
    const char *old_name = tokens_name(tokens);

    tokens_expect(tokens, "to");

    struct ddl_column *column = ddl_plan_add_column(plan, tokens_name(tokens));
    column->old_name = old_name;
    column->is_only_renamed = true;
    column->is_conditional = is_conditional;
}

static void read_rename(struct tokens *tokens, struct ddl_plan *plan)
{
    if (tokens_take(tokens, "column")) {
        read_column_rename(tokens, plan);
    } else if (tokens_take(tokens, "index|key")) {
        struct ddl_edit *edit = read_edit(tokens, plan, DDL_RENAME_INDEX);
        tokens_expect(tokens, "to");
        edit->new_name = tokens_name(tokens);
    } else {
        tokens_take(tokens, "to|as|=");
        read_partner(tokens, plan, DDL_RENAMED_TO);
    }
}

static void read_alter(struct tokens *tokens, struct ddl_plan *plan)
{
    if (!tokens_take(tokens, "index|key|check|constraint")) {
        tokens_take(tokens, "column");
        read_edit(tokens, plan, DDL_TOUCH_COLUMN);
    }
    tokens_skip_to(tokens, ",");
}

/* New ranges must cover the old ones, but rows that new lists leave out are deleted. */
static void read_reorganization(struct tokens *tokens, struct ddl_plan *plan)
{
    for (; tokens->kind != SQL_END; tokens_next(tokens))
        plan->changes_rows |= tokens_see(tokens, "values in");
}

static bool read_partition_move(struct tokens *tokens, struct ddl_plan *plan)
{
    if (tokens_take(tokens, "exchange partition")) {
        tokens_name(tokens);
        tokens_expect(tokens, "with table");
        read_partner(tokens, plan, DDL_EXCHANGED_WITH);
    } else if (tokens_take(tokens, "convert partition")) {
        tokens_name(tokens);
        tokens_expect(tokens, "to table");
        read_partner(tokens, plan, DDL_SPLIT_INTO);
    } else if (tokens_take(tokens, "convert table")) {
        read_partner(tokens, plan, DDL_ABSORBS);
    } else {
        return tokens_take(tokens, "drop partition|truncate partition|repair partition|discard|"
                                   "import");
    }
    return true;
}

static bool read_storage_clause(struct tokens *tokens, struct ddl_plan *plan)
{
    if (read_partition_move(tokens, plan)) {
        plan->changes_rows = true;
        skip_rest(tokens);
    } else if (tokens_take(tokens, "reorganize partition")) {
        read_reorganization(tokens, plan);
    } else if (tokens_take(tokens, "add partition|coalesce partition|rebuild partition|"
                                   "optimize partition|analyze partition|check partition|"
                                   "remove partitioning|upgrade partitioning|order by|"
                                   "secondary_load|secondary_unload")) {
        skip_rest(tokens);
    } else if (tokens_take(tokens, "algorithm =|algorithm|lock =|lock")) {
        tokens_name(tokens);
    } else {
        return tokens_take(tokens,
                           "force|disable keys|enable keys|with validation|without validation");
    }
    return true;
}

static void read_clause(struct tokens *tokens, struct ddl_plan *plan)
{
    plan->may_copy |= tokens_see(tokens, COPYING_CLAUSES);
    if (read_storage_clause(tokens, plan))
        return;
    if (tokens_see(tokens, "add system versioning|drop system versioning")) {
        plan->sets_kind = true;
        plan->kind = tokens_see(tokens, "add") ? DEFINITION_VERSIONED_TABLE : DEFINITION_TABLE;
        tokens_skip_to(tokens, ",");
    } else if (tokens_take(tokens, "add")) {
        read_add(tokens, plan);
    } else if (tokens_take(tokens, "change")) {
        read_change(tokens, plan, true);
    } else if (tokens_take(tokens, "modify")) {
        read_change(tokens, plan, false);
    } else if (tokens_take(tokens, "drop")) {
        read_drop(tokens, plan);
    } else if (tokens_take(tokens, "rename")) {
        read_rename(tokens, plan);
    } else if (tokens_take(tokens, "alter")) {
        read_alter(tokens, plan);
    } else if (tokens_take(tokens, "convert to")) {
        while (ddl_read_charset(tokens, &plan->conversion))
            continue;
    } else if (!ddl_read_option(tokens, plan)) {
        tokens_fail(tokens);
    }
}

/* Goes on after a clause that is not understood, for a later one may rename the table. */
void ddl_read_alterations(struct tokens *tokens, struct ddl_plan *plan)
{
    unsigned failures = 0;

    if (tokens_take(tokens, "wait"))
        tokens_skip(tokens);
    tokens_take(tokens, "nowait");
    while (tokens->kind != SQL_END && !tokens_see(tokens, ";")) {
        struct tokens start = *tokens;
        plan->clauses++;
        read_clause(tokens, plan);
        if (tokens->has_failed && ++failures < MOST_FAILURES) {
            *tokens = start;
            tokens_skip_to(tokens, ",");
        }
        tokens_take(tokens, ",");
    }
    plan->is_obscure = failures > 0 || tokens->has_failed;
}

void ddl_read_index_statement(struct tokens *tokens, const struct ddl_opening *opening,
                              struct ddl_plan *plan)
{
    const char *name = tokens_name(tokens);
    bool is_hashed = tokens_see(tokens, "using hash|type hash");

    tokens_skip_to(tokens, "on");
    tokens_expect(tokens, "on");
    plan->table = tokens_table(tokens, tokens->text->database);
    if (opening->verb == DDL_DROP || opening->replaces)
        add_edit(plan, (struct ddl_edit){DDL_DROP_INDEX, .name = name});
    if (opening->verb == DDL_CREATE) {
        struct table_index *index = ddl_plan_add_index(
            plan, opening->is_unique ? INDEX_UNIQUE : INDEX_PLAIN, name, opening->is_conditional);
        index->is_hashed = is_hashed;
        ddl_read_index_parts(tokens, index);
    }
    plan->is_obscure |= tokens->has_failed;
}
