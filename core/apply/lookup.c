#include "core/apply/lookup.h"

#include "core/apply/scope.h"
#include "core/base/arena.h"
#include "core/model/row.h"
#include "core/rules/normal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    KEYS_A_STATEMENT = 250,
    MOST_SIEVES = 4,
    LONGEST_SIEVED = 256,
    USUAL_KEY = 64 << 10
};

struct entry {
    struct found found;
    XXH128_hash_t key; /* of the table and the key's normal form */
    bool is_wanted;
};

struct lookup {
    struct worker *worker;
    GHashTable *entries;
    GHashTable *wanted; /* struct applied_table -> an array of struct slice: the rows to look for */
    struct arena arena;
    GString *scratch;

    /* While it reads. */
    struct applied_table *table;
    size_t bytes;
    size_t most_bytes;
};

static guint hash_of(const void *entry)
{
    return (guint)((const struct entry *)entry)->key.low64;
}

static gboolean keys_equal(const void *a, const void *b)
{
    return XXH128_isEqual(((const struct entry *)a)->key, ((const struct entry *)b)->key);
}

struct lookup *lookup_new(struct worker *worker)
{
    struct lookup *lookup = g_new0(struct lookup, 1);

    lookup->worker = worker;
    lookup->entries = g_hash_table_new(hash_of, keys_equal);
    lookup->wanted = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    lookup->scratch = g_string_new(NULL);
    return lookup;
}

void lookup_clear(struct lookup *lookup)
{
    g_hash_table_remove_all(lookup->entries);
    g_hash_table_remove_all(lookup->wanted);
    arena_clear(&lookup->arena);
    bytes_reset(&lookup->scratch, USUAL_KEY);
    lookup->bytes = 0;
}

void lookup_free(struct lookup *lookup)
{
    lookup_clear(lookup);
    g_hash_table_unref(lookup->entries);
    g_hash_table_unref(lookup->wanted);
    g_string_free(lookup->scratch, TRUE);
    g_free(lookup);
}

struct slice lookup_keep(struct lookup *lookup, struct slice row)
{
    lookup->bytes += row.length;
    return arena_copy(&lookup->arena, row);
}

size_t lookup_size(const struct lookup *lookup)
{
    return lookup->bytes;
}

static struct entry probe_for(struct lookup *lookup, const struct applied_table *table,
                              struct slice row)
{
    const struct schema *schema = table->bound->schema;
    GString *key = g_string_truncate(lookup->scratch, 0);
    struct reader values = reader_of(row);

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        struct value value = row_next(&values);
        if (column->key_rank > 0 || !schema->has_key)
            normal_put(column, value, key);
    }
    return (struct entry){.key = XXH3_128bits_withSeed(key->str, key->len, schema->table_id)};
}

struct found *lookup_add(struct lookup *lookup, struct applied_table *table, struct slice row,
                         bool reads)
{
    struct entry probe = probe_for(lookup, table, row);
    struct entry *entry = g_hash_table_lookup(lookup->entries, &probe);

    if (entry == NULL) {
        entry = arena_allocate(&lookup->arena, sizeof *entry);
        *entry = probe;
        g_hash_table_add(lookup->entries, entry);
    }
    if (reads && !entry->is_wanted) {
        GArray *rows = g_hash_table_lookup(lookup->wanted, table);
        if (rows == NULL) {
            rows = g_array_new(FALSE, FALSE, sizeof row);
            g_hash_table_insert(lookup->wanted, table, rows);
        }
        g_array_append_val(rows, row);
        entry->is_wanted = true;
    }
    return &entry->found;
}

/* A condition may give more rows than were asked for: under a collation, or without a key. */
static int take_row(void *data, struct slice row, struct error *error G_GNUC_UNUSED)
{
    struct lookup *lookup = data;
    struct entry probe = probe_for(lookup, lookup->table, row);
    struct entry *entry = g_hash_table_lookup(lookup->entries, &probe);

    if (entry == NULL || !entry->is_wanted || entry->found.count++ > 0)
        return 0;
    if (lookup->bytes <= lookup->most_bytes)
        entry->found.row = lookup_keep(lookup, row);
    return 0;
}

/* Appends a condition for the rows that have, at `places`, the values of one of these. */
static void put_match(struct lookup *lookup, const GArray *places, const struct slice *rows,
                      size_t count, GString *sql)
{
    g_autofree struct slice *keys = g_new(struct slice, count);
    struct arena arena = {0};

    for (size_t i = 0; i < count; i++) {
        g_string_truncate(lookup->scratch, 0);
        for (guint place = 0; place < places->len; place++)
            row_put(lookup->scratch, row_value_at(rows[i], g_array_index(places, size_t, place)));
        keys[i] = arena_copy(&arena, slice_of(lookup->scratch));
    }
    table_put_keys(lookup->worker, lookup->table, places, keys, count, sql);
    arena_clear(&arena);
}

static int read_matching(struct lookup *lookup, GString *sql, struct error *error)
{
    struct worker *worker = lookup->worker;

    table_put_scope(worker, lookup->table, sql->len > 0 ? " AND " : "", sql);
    return worker->ops->read_rows(worker->target, lookup->table->bound,
                                  sql->len > 0 ? sql->str : NULL, true, take_row, lookup, error);
}

static bool is_tag(const struct applied_table *table, size_t place)
{
    return table->projection->has_tag && table->projection->tag_column == place;
}

static int read_by_key(struct lookup *lookup, const struct slice *rows, size_t count,
                       struct error *error)
{
    const struct schema *schema = lookup->table->bound->schema;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GString) sql = g_string_new(NULL);

    for (size_t i = 0; i < schema->columns->len; i++) {
        if (schema_column(schema, i)->key_rank > 0 && !is_tag(lookup->table, i))
            g_array_append_val(places, i);
    }
    for (size_t first = 0; first < count && lookup->bytes <= lookup->most_bytes;
         first += KEYS_A_STATEMENT) {
        put_match(lookup, places, rows + first, MIN(count - first, KEYS_A_STATEMENT),
                  g_string_truncate(sql, 0));
        if (read_matching(lookup, sql, error) != 0)
            return -1;
    }
    return 0;
}

/* Text also stands for types that have no `=`, such as PostgreSQL's xml. */
static bool can_be_compared(const struct column *column)
{
    const unsigned plain = 1 << TYPE_BOOLEAN | 1 << TYPE_INTEGER | 1 << TYPE_DECIMAL |
                           1 << TYPE_DATE | 1 << TYPE_DATETIME | 1 << TYPE_INSTANT;

    if (column->array_delimiter != 0)
        return false;
    if (column->type != TYPE_TEXT)
        return plain >> column->type & 1;
    return column->extent.characters > 0 || strcmp(column->type_name, "text") == 0 ||
           strcmp(column->type_name, "uuid") == 0;
}

static bool can_sieve_by(const struct applied_table *table, size_t place, const struct slice *rows,
                         size_t count)
{
    if (is_tag(table, place) || !can_be_compared(schema_column(table->bound->schema, place)))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct value value = row_value_at(rows[i], place);
        if (value.kind != VALUE_TEXT || value.text.length > LONGEST_SIEVED)
            return false;
    }
    return true;
}

/* One pass over the table. A few columns sieve out most rows on the server. */
static int read_by_content(struct lookup *lookup, const struct slice *rows, size_t count,
                           struct error *error)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GString) sql = g_string_new(NULL);
    int sieves = 0;

    for (size_t i = 0; i < lookup->table->bound->schema->columns->len && sieves < MOST_SIEVES;
         i++) {
        if (!can_sieve_by(lookup->table, i, rows, count))
            continue;
        g_array_append_val(g_array_set_size(places, 0), i);
        put_match(lookup, places, rows, count, g_string_append(sql, sieves++ > 0 ? " AND " : ""));
    }
    return read_matching(lookup, sql, error);
}

int lookup_read(struct lookup *lookup, size_t most_bytes, struct error *error)
{
    GHashTableIter each;
    const GArray *rows;

    lookup->most_bytes = most_bytes;
    g_hash_table_iter_init(&each, lookup->wanted);
    while (g_hash_table_iter_next(&each, (void **)&lookup->table, (void **)&rows)) {
        const struct schema *schema = lookup->table->bound->schema;
        if ((schema->has_key ? read_by_key : read_by_content)(
                lookup, (const struct slice *)(void *)rows->data, rows->len, error) != 0)
            return error_wrap(error, "cannot look up rows of %s", schema->label);
        if (lookup->bytes > most_bytes)
            return 0;
    }
    return 1;
}
