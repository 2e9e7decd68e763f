/* MySQL's statements, one a part, and the definitions that they lead to. */
#include "connectors/mysql/ddl/statement.h"
#include "tests/fuzz/capture.h"
#include "tests/fuzz/mysql_server.h"

/* A channel that resumes must know as much as it did. */
static void check_definition(const struct definition *table)
{
    g_autofree char *saved = definition_save(table);
    g_autoptr(definition_t) loaded = definition_load(saved);

    require(loaded != NULL, slice_of_text(saved));

    g_autofree char *saved_again = definition_save(loaded);
    require(strcmp(saved, saved_again) == 0, slice_of_text(saved));

    g_autoptr(schema_ref_t) schema =
        schema_seal(fields_to_schema(table->database, table->name, table->fields));
    check_change(&(struct change){OP_DDL, .schema = schema});
}

static void follow(const struct statement_text *text, GHashTable *tables)
{
    g_autoptr(GArray) outcomes = statement_outcomes(text, tables);

    for (guint i = 0; i < outcomes->len; i++) {
        struct outcome *outcome = outcome_at(outcomes, i);
        g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
        require(outcome->definition != NULL || outcome->kind != OUTCOME_ALTERED, text->sql);
        if (outcome->definition != NULL)
            check_definition(outcome->definition);
        if (outcome->kind == OUTCOME_DROPPED)
            g_hash_table_remove(tables, identity);
        else
            g_hash_table_insert(tables, g_steal_pointer(&identity),
                                g_steal_pointer(&outcome->definition));
    }
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    g_autoptr(GHashTable) tables =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, definition_free);
    struct statement_text text = {
        .database = "d",
        .has_ansi_quotes = variant & VARIANT_ANSI_QUOTES,
        .has_backslash_escapes = !(variant & VARIANT_NO_BACKSLASHES),
        .has_real_as_float = variant & VARIANT_ANSI_QUOTES,
        .has_explicit_timestamp_defaults = !(variant & VARIANT_TOLERANT),
        .is_strict = variant & VARIANT_STRICT,
        .has_other_types = variant & VARIANT_OTHER_TYPES,
        .server = server_of(variant),
    };

    for (guint i = 0; i < parts->len && slice_is_utf8(text.sql = part_at(parts, i)); i++) {
        g_auto(statement_t) statement;
        statement_read(&text, &statement);
        if (statement.kind == STATEMENT_DDL)
            follow(&text, tables);
    }
}
