#include "core/engine/catalog.h"

#include "core/base/store.h"

#include <xxhash.h>

#define CATALOG_FILE "catalog"

static void free_entry(void *data)
{
    struct catalog_entry *entry = data;

    schema_unref(entry->schema);
    g_free(entry->memo);
    g_free(entry);
}

void catalog_free(struct catalog *catalog)
{
    if (catalog == NULL)
        return;
    g_hash_table_unref(catalog->entries);
    g_hash_table_unref(catalog->once_captured);
    g_hash_table_unref(catalog->arrivals);
    g_free(catalog);
}

const struct catalog_entry *catalog_get(const struct catalog *catalog, const char *key)
{
    return g_hash_table_lookup(catalog->entries, key);
}

static void note_arrival(struct catalog *catalog, const char *identity, uint64_t trx)
{
    g_hash_table_insert(catalog->arrivals, g_strdup(identity), g_memdup2(&trx, sizeof trx));
}

void catalog_put(struct catalog *catalog, const char *key, const struct catalog_entry *entry)
{
    const struct catalog_entry *old = catalog_get(catalog, key);

    if (old != NULL && old->is_captured == entry->is_captured &&
        old->schema->fingerprint == entry->schema->fingerprint &&
        strcmp(old->memo, entry->memo) == 0)
        return;

    struct catalog_entry copy = {schema_ref(entry->schema), g_strdup(entry->memo),
                                 entry->is_captured};
    if (copy.is_captured &&
        g_hash_table_add(catalog->once_captured, g_strdup(copy.schema->identity)) &&
        catalog->log != NULL)
        note_arrival(catalog, copy.schema->identity, log_writer_trx(catalog->log));
    g_hash_table_insert(catalog->entries, g_strdup(key), g_memdup2(&copy, sizeof copy));
    catalog->is_changed = true;
}

void catalog_remove(struct catalog *catalog, const char *key)
{
    catalog->is_changed |= g_hash_table_remove(catalog->entries, key);
}

void catalog_remove_all(struct catalog *catalog)
{
    g_hash_table_remove_all(catalog->entries);
    catalog->is_changed = true;
}

void catalog_narrow(struct catalog *catalog, const struct selection *chosen)
{
    struct catalog_entry *entry;
    GHashTableIter each;

    g_hash_table_iter_init(&each, catalog->entries);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        if (entry->is_captured &&
            !selection_has(chosen, entry->schema->namespace, entry->schema->name)) {
            entry->is_captured = false;
            catalog->is_changed = true;
        }
    }
}

static bool decode(struct catalog *catalog, struct slice content)
{
    struct reader in = reader_of(content);
    uint64_t checksum = reader_varint(&in);

    if (checksum != XXH3_64bits(in.at, (size_t)(in.end - in.at)))
        return false;
    for (uint64_t left = reader_varint(&in); left > 0 && !in.overrun; left--) {
        g_autofree char *key = reader_text(&in);
        g_autofree char *memo = reader_text(&in);
        g_autoptr(schema_ref_t) schema = schema_decode(reader_counted(&in));
        if (schema == NULL)
            return false;
        catalog_put(catalog, key, &(struct catalog_entry){schema, memo, reader_byte(&in)});
    }
    while (reader_has_more(&in)) {
        g_autofree char *identity = reader_text(&in);
        if (*identity == '\0')
            break;
        g_hash_table_add(catalog->once_captured, g_steal_pointer(&identity));
    }
    while (reader_has_more(&in)) {
        g_autofree char *identity = reader_text(&in);
        note_arrival(catalog, identity, reader_varint(&in));
    }
    return !in.overrun;
}

struct catalog *catalog_decode(struct slice content)
{
    g_autoptr(catalog_t) catalog = g_new0(struct catalog, 1);

    catalog->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    catalog->once_captured = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalog->arrivals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (content.length > 0 && !decode(catalog, content))
        return NULL;
    catalog->is_changed = false;
    return g_steal_pointer(&catalog);
}

struct catalog *catalog_load(const char *directory, struct error *error)
{
    g_autoptr(GString) content = store_read(directory, CATALOG_FILE, error);
    struct catalog *catalog = content != NULL ? catalog_decode(slice_of(content)) : NULL;

    if (content != NULL && catalog == NULL) {
        error_set(error, EIO, "%s/" CATALOG_FILE " is damaged", directory);
        error_hint(error, "delete it and mount again; every table then gets a gap");
    }
    return catalog;
}

void catalog_encode(const struct catalog *catalog, GString *content)
{
    char checksum[VARINT_MAX];
    struct catalog_entry *entry;
    GHashTableIter each;
    uint64_t *trx;
    char *key;

    bytes_put_varint(content, g_hash_table_size(catalog->entries));
    g_hash_table_iter_init(&each, catalog->entries);
    while (g_hash_table_iter_next(&each, (void **)&key, (void **)&entry)) {
        bytes_put_text(content, key);
        bytes_put_text(content, entry->memo);
        bytes_put_counted(content, slice_of(entry->schema->encoded));
        bytes_put_byte(content, entry->is_captured);
    }
    g_hash_table_iter_init(&each, catalog->once_captured);
    while (g_hash_table_iter_next(&each, (void **)&key, NULL))
        bytes_put_text(content, key);
    bytes_put_text(content, "");
    g_hash_table_iter_init(&each, catalog->arrivals);
    while (g_hash_table_iter_next(&each, (void **)&key, (void **)&trx)) {
        bytes_put_text(content, key);
        bytes_put_varint(content, *trx);
    }

    char *end = varint_write(checksum, XXH3_64bits(content->str, content->len));
    g_string_prepend_len(content, checksum, end - checksum);
}

int catalog_save(struct catalog *catalog, const char *directory, struct error *error)
{
    g_autoptr(GString) content = g_string_new(NULL);

    catalog_encode(catalog, content);
    if (store_write(directory, CATALOG_FILE, slice_of(content), error) != 0)
        return -1;
    catalog->is_changed = false;
    return 0;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(struct schema *const *)a)->label, (*(struct schema *const *)b)->label);
}

GPtrArray *catalog_captured(const struct catalog *catalog)
{
    GPtrArray *schemas = g_ptr_array_new_with_free_func(schema_unref);
    struct catalog_entry *entry;
    GHashTableIter each;

    g_hash_table_iter_init(&each, catalog->entries);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        if (entry->is_captured)
            g_ptr_array_add(schemas, schema_ref(entry->schema));
    }
    g_ptr_array_sort(schemas, compare_labels);
    return schemas;
}
