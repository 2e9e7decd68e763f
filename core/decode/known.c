/* The tables that records have named. */
#include "core/decode/private.h"
#include "core/engine/target.h"

enum {
    LONGEST_NAME = 1024,
    MOST_TABLES = 100000,
    MOST_TAGS = 4096, /* of a table; the reset of any further one is a gap */
};

void known_table_free(void *data)
{
    struct known_table *table = data;

    schema_unref(table->schema);
    g_array_unref(table->types);
    g_ptr_array_unref(table->topics);
    g_ptr_array_unref(table->tags);
    g_free(table);
}

void known_table_set_schema(struct decoder *decoder, struct known_table *table,
                            const struct schema *schema)
{
    struct schema *old = table->schema;

    table->schema = schema_ref(schema);
    schema_unref(old);
    g_array_set_size(table->types, schema_is_standard(schema) ? schema->columns->len : 0);
    for (guint i = 0; i < table->types->len; i++)
        g_array_index(table->types, struct standard_type, i) =
            standard_type_of(schema_column(schema, i));
    if (known_table_has_columns(table))
        catalog_put(decoder->output.catalog, schema->identity,
                    &(struct catalog_entry){table->schema, (char *)"", table->is_chosen});
    else
        catalog_remove(decoder->output.catalog, schema->identity);
    decoder->has_learnt = true;
}

static GString *put_key(GString *key, struct slice namespace, struct slice name)
{
    bytes_put(g_string_truncate(key, 0), namespace.data, namespace.length);
    bytes_put_byte(key, '\0');
    bytes_put(key, name.data, name.length);
    return key;
}

static struct known_table *add(struct decoder *decoder, const struct schema *schema)
{
    struct known_table *table = g_new0(struct known_table, 1);

    table->types = g_array_new(FALSE, FALSE, sizeof(struct standard_type));
    table->topics = g_ptr_array_new_with_free_func(g_free);
    table->tags = g_ptr_array_new_with_free_func(g_free);
    table->is_chosen = selection_has(decoder->setup->tables, schema->namespace, schema->name) &&
                       !g_pattern_match_simple(OWN_TABLES_GLOB, schema->name);
    known_table_set_schema(decoder, table, schema);
    g_hash_table_insert(
        decoder->tables,
        put_key(g_string_new(NULL), slice_of_text(schema->namespace), slice_of_text(schema->name)),
        table);
    return table;
}

static struct known_table *add_named(struct decoder *decoder, const GString *key,
                                     struct error *error)
{
    const char *name = key->str + strlen(key->str) + 1;

    if (*name == '\0' || name + strlen(name) != key->str + key->len || key->len > LONGEST_NAME) {
        error_format(error, ESOURCEGAP, "it has no usable name of a table");
        return NULL;
    }
    if (g_hash_table_size(decoder->tables) >= MOST_TABLES) {
        error_format(error, ESOURCEGAP, "it names a new table, and %d are the most", MOST_TABLES);
        return NULL;
    }

    g_autoptr(schema_ref_t) schema = schema_seal(schema_new(STANDARD_DIALECT, key->str, name));
    return add(decoder, schema);
}

static void set_flags(struct decoder *decoder, struct known_table *table, unsigned flags)
{
    decoder->has_learnt |= table->flags != flags;
    table->flags = flags;
}

static bool has_topic(const struct known_table *table, const char *topic)
{
    return g_ptr_array_find_with_equal_func(table->topics, topic, g_str_equal, NULL);
}

/* Returns whether the record shows that changes have been logged in no certain order. */
static bool note_place(struct decoder *decoder, struct known_table *table)
{
    const struct input *record = decoder->record;

    if (table->topics->len == 0)
        table->partition = record->partition;
    if (!has_topic(table, record->topic)) {
        g_ptr_array_add(table->topics, g_strdup(record->topic));
        decoder->has_learnt = true;
    }
    if (record->stamp != NULL || (table->flags & TABLE_SCATTERED) ||
        (table->topics->len == 1 && table->partition == record->partition))
        return false;
    set_flags(decoder, table, table->flags | TABLE_SCATTERED);
    return table->flags & TABLE_NEEDS_ORDER;
}

static bool add_tag(struct known_table *table, struct slice tag)
{
    for (guint i = 0; i < table->tags->len; i++) {
        if (slice_equal(tag, slice_of_text(table->tags->pdata[i])))
            return false;
    }
    if (table->tags->len == MOST_TAGS)
        return false;
    g_ptr_array_add(table->tags, g_strndup(tag.data, tag.length));
    return true;
}

/* Streams keep no order among them. Returns whether the record's own has had its rows erased by
 * another, which may have been meant to come later, or only to erase its own. */
static bool note_writer(struct decoder *decoder, struct known_table *table)
{
    const struct input *record = decoder->record;

    decoder->has_new_tag = record->tag.data != NULL && add_tag(table, record->tag);
    decoder->has_learnt |= decoder->has_new_tag;
    if (record->stamp == NULL || record->tag.data != NULL || record->stamp->stream == table->stream)
        return false;

    bool is_ousted = (table->flags & TABLE_OUSTED) && record->stamp->stream == table->former_stream;
    table->flags &= ~(unsigned)TABLE_OUSTED;
    table->former_stream = table->stream;
    table->stream = record->stamp->stream;
    decoder->has_learnt = true;
    return is_ousted;
}

int known_table_own_up(struct decoder *decoder, struct known_table *table, struct error *error)
{
    if (!(table->flags & TABLE_MISSED) || !table->is_chosen || !known_table_has_columns(table))
        return 0;
    set_flags(decoder, table, table->flags & ~(unsigned)TABLE_MISSED);
    return decoder_log(decoder, OP_GAP, table->schema, error);
}

static struct known_table *find(struct decoder *decoder, struct slice namespace, struct slice name,
                                struct error *error)
{
    GString *key = put_key(decoder->text, namespace, name);

    return g_hash_table_lookup(decoder->tables, key) ?: add_named(decoder, key, error);
}

int known_table_get(struct decoder *decoder, struct slice namespace, struct slice name,
                    struct known_table **table, struct error *error)
{
    struct known_table *found = find(decoder, namespace, name, error);

    if (found == NULL)
        return -1;

    bool is_ousted = note_writer(decoder, found);
    decoder->is_passed_over = !found->is_chosen;
    if (note_place(decoder, found) || is_ousted || !found->is_chosen)
        set_flags(decoder, found, found->flags | TABLE_MISSED);
    *table = found->is_chosen ? found : NULL;
    return known_table_own_up(decoder, found, error);
}

int known_tables_take_cascade(struct decoder *decoder, struct error *error)
{
    const struct json_node *children =
        document_parse(decoder->key, decoder->record->cascade, error);

    if (children == NULL)
        return unreadable(error, "its header `cascade` is damaged");
    FOR_EACH_NODE (child, children) {
        if (node_is(node_get(child, "exact"), "true") && !decoder->is_passed_over)
            continue;

        struct known_table *table =
            find(decoder, node_get(child, "schema")->text, node_get(child, "table")->text, error);
        if (table == NULL ||
            known_table_tell(decoder, table, OP_GAP, (struct slice){0}, error) != 0)
            return -1;
    }
    return 0;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(struct known_table *const *)a)->schema->label,
                  (*(struct known_table *const *)b)->schema->label);
}

GPtrArray *known_tables_of_topic(const struct decoder *decoder)
{
    GPtrArray *tables = g_ptr_array_new();
    struct known_table *table;
    GHashTableIter each;

    g_hash_table_iter_init(&each, decoder->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (has_topic(table, decoder->record->topic))
            g_ptr_array_add(tables, table);
    }
    g_ptr_array_sort(tables, compare_labels);
    return tables;
}

bool known_table_relies_on_order(struct decoder *decoder, struct known_table *table)
{
    if (decoder->record->stamp != NULL)
        return decoder->record->tag.data == NULL;
    if (!decoder->record->is_in_order)
        set_flags(decoder, table, table->flags | TABLE_NEEDS_ORDER);
    return !(table->flags & TABLE_SCATTERED);
}

int known_table_tell(struct decoder *decoder, struct known_table *table, enum op op,
                     struct slice sql, struct error *error)
{
    bool is_known = table != NULL && table->is_chosen && known_table_has_columns(table);

    if (op == OP_TRUNCATE && table != NULL && !known_table_relies_on_order(decoder, table))
        op = OP_GAP;
    if (op == OP_TRUNCATE && table != NULL && table->former_stream != 0)
        set_flags(decoder, table, table->flags | TABLE_OUSTED);
    if (op == OP_GAP && table != NULL && !is_known)
        set_flags(decoder, table, table->flags | TABLE_MISSED);
    if (!is_known && (op != OP_DDL || sql.data == NULL))
        return 0;
    if (op == OP_GAP) {
        if (!g_ptr_array_find(decoder->gaps, table->schema, NULL))
            g_ptr_array_add(decoder->gaps, table->schema);
        return 0;
    }
    return lane_add(decoder->lane,
                    &(struct change){op, is_known ? table->schema : decoder->nameless, .sql = sql},
                    error);
}

int known_table_drop(struct decoder *decoder, struct known_table *table, struct slice sql,
                     struct error *error)
{
    if (!decoder->record->is_in_order || !known_table_relies_on_order(decoder, table))
        return known_table_tell(decoder, table, OP_GAP, (struct slice){0}, error);

    g_autoptr(schema_ref_t) gone = schema_seal(
        schema_new(table->schema->dialect, table->schema->namespace, table->schema->name));
    known_table_set_schema(decoder, table, gone);
    table->width = 0;
    return lane_add(decoder->lane, &(struct change){OP_DDL, gone, .sql = sql}, error);
}

bool decoder_has_learnt(const struct decoder *decoder)
{
    return decoder->has_learnt;
}

void decoder_save(struct decoder *decoder, GString *out)
{
    struct known_table *table;
    GHashTableIter each;

    bytes_put_varint(out, g_hash_table_size(decoder->tables));
    g_hash_table_iter_init(&each, decoder->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        bytes_put_counted(out, slice_of(table->schema->encoded));
        bytes_put_varint(out, table->flags);
        bytes_put_varint(out, table->width);
        bytes_put_varint(out, (uint64_t)table->partition);
        bytes_put_varint(out, table->topics->len);
        for (guint i = 0; i < table->topics->len; i++)
            bytes_put_text(out, table->topics->pdata[i]);
        bytes_put_varint(out, table->tags->len);
        for (guint i = 0; i < table->tags->len; i++)
            bytes_put_text(out, table->tags->pdata[i]);
        bytes_put_varint(out, table->stream);
        bytes_put_varint(out, table->former_stream);
    }
    decoder->has_learnt = false;
}

void decoder_restore(struct decoder *decoder, struct reader *in)
{
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        g_autoptr(schema_ref_t) schema = schema_decode(reader_counted(in));
        if (schema == NULL) {
            in->overrun = true;
            return;
        }

        struct known_table *table = add(decoder, schema);
        table->flags = (unsigned)reader_varint(in);
        table->width = (unsigned)reader_varint(in);
        table->partition = (int)reader_varint(in);
        for (uint64_t topics = reader_varint(in); topics > 0 && !in->overrun; topics--)
            g_ptr_array_add(table->topics, reader_text(in));
        for (uint64_t tags = reader_varint(in); tags > 0 && !in->overrun; tags--)
            g_ptr_array_add(table->tags, reader_text(in));
        table->stream = reader_varint(in);
        table->former_stream = reader_varint(in);
    }
    decoder->has_learnt = false;
}
