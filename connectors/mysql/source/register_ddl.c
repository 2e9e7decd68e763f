#include "connectors/mysql/source/register_ddl.h"

#include "connectors/mysql/source/merge.h"
#include "connectors/mysql/source/present.h"
#include "connectors/mysql/source/rebuild.h"
#include "connectors/mysql/source/server.h"

#define HIDDEN "hidden" /* a note: a temporary table has had the name too */

void register_temporary(struct table_register *tables, const struct table_name *table)
{
    if (dictionary_get(&tables->dictionary, table->database, table->name) != NULL)
        register_note(tables, HIDDEN, table);
}

static bool may_be_hidden(const struct table_register *tables, const struct table_name *table)
{
    return register_has_note(tables, HIDDEN, table);
}

/* Leaves it to the server to say what has become of the tables. */
static void doubt_if_hidden(const struct table_register *tables, GArray *outcomes)
{
    bool is_doubtful = false;

    for (guint i = 0; i < outcomes->len; i++)
        is_doubtful |= may_be_hidden(tables, &outcome_at(outcomes, i)->table);
    for (guint i = 0; is_doubtful && i < outcomes->len; i++) {
        struct outcome *outcome = outcome_at(outcomes, i);
        g_clear_pointer(&outcome->definition, definition_free);
        if (outcome->kind != OUTCOME_RETARGETED)
            outcome->kind = OUTCOME_REWRITTEN;
    }
}

int register_truncate(struct table_register *tables, const struct table_name *table,
                      struct error *error)
{
    if (!register_captures(tables, table->database, table->name))
        return 0;
    if (register_entry(tables, table->database, table->name) == NULL ||
        may_be_hidden(tables, table))
        return register_gap(tables, table->database, table->name, error);
    return register_log(tables, OP_TRUNCATE, table->database, table->name, (struct slice){0},
                        error);
}

static char *column_key(const struct schema *table, const char *column)
{
    g_autofree char *folded = g_utf8_casefold(column, -1);

    return g_strconcat(table->identity, " ", folded, NULL);
}

/* A target may still have a dropped column, with its values. Notes those that the new fields lack,
 * and says whether one of them takes the name of such a column. */
static bool reuses_column(struct catalog *catalog, const struct schema *old, const GArray *fields)
{
    bool reuses = false;

    for (guint i = 0; i < fields->len; i++) {
        g_autofree char *key = column_key(old, g_array_index(fields, struct field, i).name);
        reuses |= g_hash_table_remove(catalog->once_captured, key);
    }
    for (guint i = 0; i < old->columns->len; i++) {
        if (fields_find(fields, schema_column(old, i)->name) < 0)
            g_hash_table_add(catalog->once_captured, column_key(old, schema_column(old, i)->name));
    }
    return reuses;
}

/* A table that takes the name of an earlier one does not go on from that one's rows. */
static bool needs_gap(const struct table_register *tables, const struct outcome *outcome)
{
    g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
    struct catalog *catalog = tables->output.catalog;
    const struct catalog_entry *old = catalog_get(catalog, identity);
    bool reuses = old != NULL && old->is_captured && outcome->definition != NULL &&
                  reuses_column(catalog, old->schema, outcome->definition->fields);

    return reuses || outcome->kind == OUTCOME_REWRITTEN ||
           (outcome->kind == OUTCOME_CREATED &&
            g_hash_table_contains(catalog->once_captured, identity));
}

/* `doubts_engines` if that of one of the statement's tables was in doubt before it. */
static enum engine_knowledge knowledge_after(const struct statement *statement,
                                             const struct outcome *outcome, bool doubts_engines)
{
    const char *engine = outcome->definition->engine;

    if (engine == NULL)
        return ENGINE_IS_OPEN;
    if (g_strcmp0(statement->engine, engine) != 0)
        return doubts_engines || outcome->kind == OUTCOME_CREATED ? ENGINE_IS_OPEN
                                                                  : ENGINE_IS_KNOWN;
    if (!statement->may_substitute)
        return ENGINE_IS_KNOWN;
    return strcmp(engine, "innodb") == 0 ? ENGINE_IS_LIKELY : ENGINE_IS_OPEN;
}

/* Returns 1; 0 if the definition is left to the server; or -1. */
static int take_definition(struct table_register *tables, struct outcome *outcome,
                           enum engine_knowledge engine, struct error *error)
{
    struct coordinates engine_since = {0};
    int holds = present_complete(tables, outcome->definition, engine, &engine_since, error);

    if (holds > 0)
        dictionary_put(&tables->dictionary, g_steal_pointer(&outcome->definition), NULL)
            ->engine_since = engine_since;
    return holds;
}

static int take_definitions(struct table_register *tables, const struct statement *statement,
                            GArray *outcomes, bool doubts_engines, struct error *error)
{
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(struct table_name));
    bool has_parents = false;

    for (guint i = 0; i < outcomes->len; i++) {
        struct outcome *outcome = outcome_at(outcomes, i);
        has_parents |= outcome->definition != NULL && outcome->definition->foreign_keys->len > 0;

        int is_taken =
            outcome->definition == NULL
                ? 0
                : take_definition(tables, outcome,
                                  knowledge_after(statement, outcome, doubts_engines), error);
        if (is_taken < 0)
            return -1;
        if (is_taken)
            continue;
        if (outcome->kind == OUTCOME_DROPPED)
            dictionary_remove(&tables->dictionary, outcome->table.database, outcome->table.name);
        else
            g_array_append_val(unknown, outcome->table);
    }
    if ((unknown->len > 0 || has_parents) &&
        register_fetch(tables, (struct table_name *)(void *)unknown->data, unknown->len, error) !=
            0)
        return -1;
    /* One that the server no longer has exists until the binlog drops it. */
    for (guint i = 0; i < unknown->len; i++) {
        const struct table_name *table = &g_array_index(unknown, struct table_name, i);
        if (dictionary_get(&tables->dictionary, table->database, table->name) == NULL)
            g_hash_table_insert(tables->dictionary.settled,
                                schema_identity(table->database, table->name), NULL);
    }
    register_record(tables, outcomes);
    return 0;
}

/* What the server gave for a table whose columns are known in a later state says nothing of when
 * its foreign keys came; nor does a parent that has been renamed meanwhile. */
static int gap_unsettled_children(struct table_register *tables, const GArray *outcomes,
                                  struct error *error)
{
    for (guint i = 0; i < outcomes->len; i++) {
        const struct outcome *outcome = outcome_at(outcomes, i);
        if (outcome->kind != OUTCOME_REWRITTEN || g_hash_table_size(tables->dictionary.ahead) == 0)
            continue;

        g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
        if (g_hash_table_contains(tables->dictionary.ahead, identity) &&
            register_gap_below(tables, outcome->table.database, outcome->table.name, error) != 0)
            return -1;
    }
    return 0;
}

int register_take_ddl(struct table_register *tables, const struct query *query,
                      const struct coordinates *place, struct error *error)
{
    struct slice sql = query->statement.may_hold_secret ? (struct slice){0} : query->text.sql;
    bool doubts_engines = false;

    dictionary_settle(&tables->dictionary, place);

    g_autoptr(GArray) outcomes = statement_outcomes(&query->text, tables->dictionary.settled);
    g_autofree bool *gaps = g_new0(bool, outcomes->len + 1);
    if (outcomes->len == 0)
        return register_log(tables, OP_DDL, "", "", sql, error);
    doubt_if_hidden(tables, outcomes);
    for (guint i = 0; i < outcomes->len; i++) {
        bool is_in_doubt =
            present_engine_is_in_doubt(tables, &outcome_at(outcomes, i)->table, place);
        doubts_engines |= is_in_doubt;
        gaps[i] = needs_gap(tables, outcome_at(outcomes, i)) ||
                  (is_in_doubt && query->statement.engine != NULL);
    }
    if (merge_take_ddl(tables, &query->statement, outcomes, error) != 0 ||
        take_definitions(tables, &query->statement, outcomes, doubts_engines, error) != 0)
        return -1;
    for (guint i = 0; i < outcomes->len; i++) {
        const struct table_name *table = &outcome_at(outcomes, i)->table;
        if (outcome_at(outcomes, i)->kind == OUTCOME_RETARGETED ||
            server_table_is_ours(table->name))
            continue;
        if (register_log(tables, OP_DDL, table->database, table->name, sql, error) != 0 ||
            (gaps[i] && register_gap(tables, table->database, table->name, error) != 0))
            return -1;
        if (!gaps[i] && outcome_at(outcomes, i)->kind == OUTCOME_ALTERED &&
            rebuild_check(tables, query, table, error) != 0)
            return -1;
    }
    return gap_unsettled_children(tables, outcomes, error);
}
