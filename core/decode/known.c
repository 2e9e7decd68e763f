/* The tables that records have named. */
#include "core/decode/private.h"
#include "core/engine/target.h"

enum {
    LONGEST_NAME = 1024,
    MOST_TABLES = 100000,
};

void known_table_free(void *data)
{
    struct known_table *table = data;

    schema_unref(table->schema);
    g_array_unref(table->types);
    g_ptr_array_unref(table->topics);
    g_ptr_array_unref(table->tags);
    g_array_unref(table->writers);
    stragglers_forget(table);
    g_free(table->parents);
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
    table->parents = g_strdup("");
    table->tags = g_ptr_array_new_with_free_func(g_free);
    table->writers = g_array_new(FALSE, FALSE, sizeof(struct writer));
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

void known_table_flag(struct decoder *decoder, struct known_table *table, unsigned flag,
                      bool is_set)
{
    unsigned flags = is_set ? table->flags | flag : table->flags & ~flag;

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
    if (!record->is_in_order)
        known_table_flag(decoder, table, TABLE_MAY_SCATTER, true);
    if (record->stamp != NULL || (table->flags & TABLE_SCATTERED) ||
        (table->topics->len == 1 && table->partition == record->partition))
        return false;
    known_table_flag(decoder, table, TABLE_SCATTERED, true);
    return table->flags & TABLE_NEEDS_ORDER;
}

int known_table_own_up(struct decoder *decoder, struct known_table *table, struct error *error)
{
    if (!(table->flags & TABLE_MISSED) || !known_table_is_shown(table))
        return 0;
    known_table_flag(decoder, table, TABLE_MISSED, false);
    return decoder_log(decoder, OP_GAP, table->schema, error);
}

struct known_table *known_table_find(struct decoder *decoder, struct slice namespace,
                                     struct slice name, struct error *error)
{
    GString *key = put_key(decoder->text, namespace, name);

    return g_hash_table_lookup(decoder->tables, key) ?: add_named(decoder, key, error);
}

int known_table_get(struct decoder *decoder, struct slice namespace, struct slice name,
                    struct known_table **table, struct error *error)
{
    struct known_table *found = known_table_find(decoder, namespace, name, error);

    if (found == NULL)
        return -1;
    /* In the other formats a change may be several records, and those with a key overwrite. */
    decoder->is_dropped =
        decoder->is_repeat && (decoder->decode == decode_line ||
                               (known_table_has_columns(found) && !found->schema->has_key));
    decoder->is_passed_over = !found->is_chosen;
    *table = found->is_chosen && !decoder->is_dropped ? found : NULL;
    if (decoder->is_dropped)
        return 0;
    if (note_place(decoder, found) || !found->is_chosen)
        known_table_flag(decoder, found, TABLE_MISSED, true);
    if (cascades_check_parents(decoder, found, error) != 0)
        return -1;
    holes_note_parents(decoder, found);
    if (writers_note(decoder, found) && known_table_is_shown(found))
        return decoder_log_gap(decoder, (struct gap){found->schema, GAP_TWO_WRITERS}, error);
    return known_table_own_up(decoder, found, error);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(struct known_table *const *)a)->schema->label,
                  (*(struct known_table *const *)b)->schema->label);
}

GPtrArray *known_tables_of_topic(const struct decoder *decoder, const char *topic)
{
    GPtrArray *tables = g_ptr_array_new();
    struct known_table *table;
    GHashTableIter each;

    g_hash_table_iter_init(&each, decoder->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (has_topic(table, topic))
            g_ptr_array_add(tables, table);
    }
    g_ptr_array_sort(tables, compare_labels);
    return tables;
}

bool known_table_relies_on_order(struct decoder *decoder, struct known_table *table)
{
    if (decoder->record->stamp != NULL)
        return true;
    if (!decoder->record->is_in_order)
        known_table_flag(decoder, table, TABLE_NEEDS_ORDER, true);
    return !(table->flags & TABLE_SCATTERED);
}

void known_table_add_gap(struct decoder *decoder, struct known_table *table, enum gap_cause cause)
{
    if (!known_table_is_shown(table)) {
        known_table_flag(decoder, table, TABLE_MISSED, true);
        return;
    }
    for (guint i = 0; i < decoder->gaps->len; i++) {
        if (g_array_index(decoder->gaps, struct gap, i).schema == table->schema)
            return;
    }
    g_array_append_vals(decoder->gaps, &(struct gap){table->schema, cause}, 1);
}

void known_table_owe_gap(struct decoder *decoder, struct known_table *table, enum gap_cause cause)
{
    for (guint i = 0; i < decoder->owed->len; i++) {
        if (g_array_index(decoder->owed, struct owed_gap, i).table == table)
            return;
    }
    g_array_append_vals(decoder->owed, &(struct owed_gap){table, cause}, 1);
}

int known_table_tell(struct decoder *decoder, struct known_table *table, enum op op,
                     struct slice sql, struct error *error)
{
    bool is_shown = known_table_is_shown(table);

    if (op == OP_TRUNCATE)
        return writers_empty_table(decoder, table, error);
    if (op == OP_GAP)
        known_table_add_gap(decoder, table, GAP_UNTOLD);
    if (op == OP_GAP || (!is_shown && sql.data == NULL))
        return 0;
    return lane_add(decoder->lane,
                    &(struct change){op, is_shown ? table->schema : decoder->nameless, .sql = sql},
                    error);
}

void decoder_describe_history(const struct decoder *decoder, struct history *history)
{
    const struct known_table *first = NULL;
    struct known_table *table;
    GHashTableIter each;

    history->is_scattered = false;
    g_hash_table_iter_init(&each, decoder->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (!table->is_chosen || !(table->flags & TABLE_FROM_MYSQL) || table->topics->len == 0)
            continue;
        first = first ?: table;
        history->is_scattered |= (table->flags & (TABLE_SCATTERED | TABLE_MAY_SCATTER)) ||
                                 !has_topic(first, table->topics->pdata[0]);
    }
    history->hides_cascades = first != NULL && !(decoder->accepted & RISK_CASCADES);
}

bool decoder_has_learnt(const struct decoder *decoder)
{
    return decoder->has_learnt;
}

void texts_save(const GPtrArray *texts, GString *out)
{
    bytes_put_varint(out, texts->len);
    for (guint i = 0; i < texts->len; i++)
        bytes_put_text(out, texts->pdata[i]);
}

void texts_restore(GPtrArray *texts, struct reader *in)
{
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--)
        g_ptr_array_add(texts, reader_text(in));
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
        texts_save(table->topics, out);
        writers_save(table, out);
        stragglers_save(table, out);
        bytes_put_text(out, table->parents);
        bytes_put_varint(out, table->emptied_at);
    }
    holes_save(decoder, out);
    decoder->has_learnt = false;
}

void decoder_restore(struct decoder *decoder, struct reader *in, enum layout layout)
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
        texts_restore(table->topics, in);
        writers_restore(table, in, layout == LAYOUT_FIRST);
        stragglers_restore(table, in);
        if (layout == LAYOUT_LATEST) {
            g_free(table->parents);
            table->parents = reader_text(in);
            table->emptied_at = reader_varint(in);
        }
    }
    if (layout == LAYOUT_LATEST)
        holes_restore(decoder, in);
    decoder->has_learnt = false;
}
