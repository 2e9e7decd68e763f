#include "core/channel/table.h"

#include "core/channel/channel.h"
#include "core/channel/log_file.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"

#include <inttypes.h>
#include <limits.h>

const struct schema *table_schema(const struct object *table)
{
    return table->own;
}

static void put_escaped(GString *out, const char *name, const char *special)
{
    for (; *name != '\0'; name++) {
        if (g_ascii_iscntrl(*name) || strchr(special, *name) != NULL)
            g_string_append_printf(out, "%%%02X", (unsigned)*name);
        else
            g_string_append_c(out, *name);
    }
}

/* No two tables share a name: the first dot is always the one between schema and table. */
static char *directory_name(const struct schema *schema)
{
    enum {
        KEPT = 200
    };
    GString *name = g_string_new(NULL);

    put_escaped(name, schema->namespace, "%/.");
    g_string_append_c(name, '.');
    put_escaped(name, schema->name, "%/");
    if (name->len > NAME_MAX) {
        g_string_truncate(name, (gsize)(g_utf8_prev_char(name->str + KEPT) - name->str));
        g_string_append_printf(name, "%%~%016" PRIx64, schema->table_id);
    }
    return g_string_free(name, FALSE);
}

/* A table that leaves the channel keeps its directory for as long as it has readers. */
void tables_update(struct object *channel)
{
    const GPtrArray *schemas = channel_of(channel)->tables;
    g_autoptr(GPtrArray) before = object_descendants(channel, &table_kind);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < schemas->len; i++) {
        g_autofree char *name = directory_name(schemas->pdata[i]);
        struct object *table = object_child(channel, &table_kind, name);
        if (table == NULL)
            table = object_new(&table_kind, channel, name);
        schema_unref(table->own);
        table->own = schema_ref(schemas->pdata[i]);
        g_hash_table_add(present, table);
    }
    for (guint i = 0; i < before->len; i++) {
        struct object *table = before->pdata[i];
        if (!g_hash_table_contains(present, table) && table->streams.length == 0)
            object_detach(table, ESTALE);
    }
}

void tables_take_news(struct object *channel, GHashTable *schemas)
{
    const struct schema *schema;
    GHashTableIter each;

    g_hash_table_iter_init(&each, schemas);
    while (g_hash_table_iter_next(&each, (void **)&schema, NULL)) {
        g_autofree char *name = directory_name(schema);
        struct object *table = object_child(channel, &table_kind, name);
        if (table != NULL)
            streams_wake(table);
    }
}

static void show_columns(struct object *table, GString *out)
{
    const struct schema *schema = table_schema(table);

    for (guint i = 0; i < schema->columns->len; i++) {
        render_column(schema_column(schema, i), out);
        g_string_append_c(out, '\n');
    }
}

static void free_table(struct object *table)
{
    schema_unref(table->own);
}

const struct kind table_kind = {
    .noun = "table",
    .directory = "tables",
    .files = (const struct file_kind[]){{"columns", .show = show_columns, .who = ROLE_READER},
                                        LOG_FILES,
                                        {0}},
    .is_derived = true,
    .free = free_table,
};
