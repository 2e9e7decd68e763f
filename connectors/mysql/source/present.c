#include "connectors/mysql/source/present.h"

#include "connectors/mysql/source/server.h"

bool present_engine_is_in_doubt(const struct table_register *tables, const struct table_name *table,
                                const struct coordinates *place)
{
    const struct known_table *known =
        dictionary_get(&tables->dictionary, table->database, table->name);

    return known != NULL && known->engine_since.epoch > 0 &&
           coordinates_compare(place, &known->engine_since) < 0;
}

static bool has_virtual_columns(const struct definition *table)
{
    for (guint i = 0; i < table->fields->len; i++) {
        if (fields_at(table->fields, i)->is_virtual)
            return true;
    }
    return false;
}

static void take_unsteady(struct definition *table, const struct definition *present)
{
    for (guint i = 0; i < table->fields->len; i++) {
        struct field *field = fields_at(table->fields, i);
        const struct field *now = fields_named(present->fields, field->name);
        if (field->is_virtual && now != NULL)
            field->is_unsteady = now->is_unsteady;
    }
}

int present_complete(struct table_register *tables, struct definition *table,
                     enum engine_knowledge engine, struct coordinates *engine_since,
                     struct error *error)
{
    struct client *client = tables->dictionary.client;
    bool kept_keys = definition_keeps_foreign_keys(table);
    g_autoptr(definition_t) present = NULL;

    if (!definition_is_table(table) || (engine == ENGINE_IS_KNOWN && !has_virtual_columns(table)) ||
        !server_table_is_chosen(tables->setup->tables, table->database, table->name))
        return 1;
    if (definition_fetch(client, table->database, table->name, &present, error) != 0 &&
        error->code != EACCES && error->code != ENOTSUP)
        return -1;
    if (present != NULL)
        take_unsteady(table, present);
    if (engine == ENGINE_IS_KNOWN ||
        (engine == ENGINE_IS_LIKELY && (present == NULL || definition_flaw(present) == NULL)))
        return 1;
    *engine_since = tables->progress->position;
    if (server_binlog_end(client, engine_since, error) != 0)
        return -1;
    if (present != NULL && present->engine != NULL) {
        g_free(table->engine);
        table->engine = g_steal_pointer(&present->engine);
    }
    return !table->has_had_foreign_keys || kept_keys == definition_keeps_foreign_keys(table);
}

int present_complete_all(struct table_register *tables, struct error *error)
{
    struct known_table *known;
    GHashTableIter each;

    g_hash_table_iter_init(&each, tables->dictionary.tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&known)) {
        if (present_complete(tables, known->definition,
                             known->definition->engine == NULL ? ENGINE_IS_OPEN : ENGINE_IS_KNOWN,
                             &known->engine_since, error) < 0)
            return -1;
    }
    return 0;
}
