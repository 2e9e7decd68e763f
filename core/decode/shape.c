/* A table's schema grows to hold each of its records. Partitions may bring old and new shapes in
 * any order, so it loses a column only where that is certain. */
#include "core/decode/private.h"

enum {
    MOST_COLUMNS = 4096
};

/* How a record differs from its table. */
struct verdict {
    bool differs;
    unsigned shared; /* columns that both have */
    bool adds;
    bool has_gap;      /* the rows that are there already may have changed too */
    bool hides_values; /* they may have some in a new column */
};

static unsigned key_rank_of(const struct json_node *key, struct slice name)
{
    unsigned rank = 1;

    FOR_EACH_NODE (part, key) {
        if (slice_equal(key->kind == NODE_OBJECT ? part->name : part->text, name))
            return rank;
        rank++;
    }
    return 0;
}

static struct standard_type type_at(const struct known_table *table, guint place)
{
    return g_array_index(table->types, struct standard_type, place);
}

/* Whether a column's values are rounded when its type changes so. */
static bool rounds(struct standard_type old, struct standard_type new)
{
    struct extent room = standard_extent(new);

    if (old.kind == STANDARD_DOUBLE)
        return new.kind == STANDARD_REAL;
    return old.kind == STANDARD_NUMERIC && old.scale > new.scale &&
           (room.type == TYPE_INTEGER || room.has_scale);
}

/* What an old column becomes. Its strings are borrowed. */
static struct column adapt(const struct known_table *table, guint place,
                           const struct sighting *sighting, const struct record_field *field,
                           struct standard_type *type)
{
    const struct column *old = schema_column(table->schema, place);
    struct column column = {old->name, .key_rank = old->key_rank};

    *type = type_at(table, place);
    if (field != NULL)
        *type = sighting->is_declared && sighting->is_latest && rounds(*type, field->type)
                    ? field->type
                    : standard_join(*type, field->type, !sighting->is_declared);
    if (sighting->key->count > 0)
        column.key_rank = key_rank_of(sighting->key, slice_of_text(old->name));
    column.not_null = column.key_rank > 0 || (old->not_null && field != NULL && field->not_null);
    return column;
}

static const struct record_field *field_for(const struct known_table *table, guint place,
                                            const struct sighting *sighting)
{
    return record_fields_find(sighting->fields,
                              slice_of_text(schema_column(table->schema, place)->name), place);
}

static struct verdict compare(const struct known_table *table, const struct sighting *sighting)
{
    struct verdict verdict = {0};

    for (guint i = 0; i < table->types->len; i++) {
        const struct column *old = schema_column(table->schema, i);
        const struct record_field *field = field_for(table, i, sighting);
        struct standard_type type;
        struct column column = adapt(table, i, sighting, field, &type);
        verdict.shared += field != NULL;
        verdict.has_gap |= field == NULL && old->not_null && !column.not_null;
        verdict.differs |= !standard_equal(type, type_at(table, i)) ||
                           column.key_rank != old->key_rank || column.not_null != old->not_null;
    }
    verdict.adds = verdict.shared < sighting->fields->len;
    verdict.differs |= verdict.adds;
    return verdict;
}

static void append(struct schema *schema, struct column column, struct slice name,
                   struct standard_type type)
{
    column.name = g_strndup(name.data, name.length);
    standard_describe(type, &column);
    g_array_append_val(schema->columns, column);
}

/* cdcfs's publishers copy a table anew where its rows have gained values. */
static bool may_have_default(const struct decoder *decoder, const struct sighting *sighting,
                             const struct record_field *field)
{
    const struct json_node *next = NULL;
    const struct json_node *old =
        sighting->old_row != NULL ? node_seek(sighting->old_row, field->name, &next) : NULL;

    if (decoder->record->stamp != NULL || (decoder->accepted & RISK_DEFAULTS))
        return false;
    return field->not_null || field->has_default ||
           (sighting->hides_defaults && (old == NULL || old->kind != NODE_NULL));
}

static int add_new_columns(const struct decoder *decoder, struct schema *schema,
                           const struct sighting *sighting, struct verdict *verdict,
                           struct error *error)
{
    guint old_count = schema->columns->len;

    for (guint i = 0; i < sighting->fields->len; i++) {
        const struct record_field *field = &g_array_index(sighting->fields, struct record_field, i);
        g_autofree char *name = g_strndup(field->name.data, field->name.length);
        if (*name == '\0' || strlen(name) != field->name.length)
            return unreadable(error, "a column has no usable name");
        if (record_fields_find(sighting->fields, field->name, 0) != field)
            return unreadable(error, "it has the column %.200s twice", name);
        if (schema_find_column(schema, name) >= 0)
            continue;
        if (schema->columns->len == MOST_COLUMNS)
            return unreadable(error, "its table has more than %d columns", MOST_COLUMNS);

        unsigned rank = key_rank_of(sighting->key, field->name);
        append(schema,
               (struct column){.not_null = rank > 0 || (field->not_null && old_count == 0),
                               .key_rank = rank},
               field->name, field->type);
        verdict->hides_values |= may_have_default(decoder, sighting, field);
    }
    return 0;
}

static int check_key(const struct schema *schema, const struct sighting *sighting,
                     struct error *error)
{
    unsigned found = 0;

    for (guint i = 0; i < schema->columns->len; i++)
        found += schema_column(schema, i)->key_rank > 0;
    if (schema->columns->len == 0)
        return unreadable(error, "its row has no columns");
    return found >= sighting->key->count ? 0 : unreadable(error, "its key is no part of its row");
}

static struct schema *rebuild(const struct decoder *decoder, const struct known_table *table,
                              const struct sighting *sighting, bool drops, struct verdict *verdict,
                              struct error *error)
{
    g_autoptr(schema_ref_t) schema =
        schema_new(STANDARD_DIALECT, table->schema->namespace, table->schema->name);

    for (guint i = 0; i < table->types->len; i++) {
        const struct record_field *field = field_for(table, i, sighting);
        struct standard_type type;
        struct column column = adapt(table, i, sighting, field, &type);
        if (field != NULL || !drops)
            append(schema, column, slice_of_text(column.name), type);
    }
    if (add_new_columns(decoder, schema, sighting, verdict, error) != 0 ||
        check_key(schema, sighting, error) != 0)
        return NULL;
    return schema_seal(g_steal_pointer(&schema));
}

/* While the table still has its old schema. */
static void watch_new_columns(const struct decoder *decoder, struct known_table *table,
                              const struct sighting *sighting)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < sighting->fields->len; i++) {
        const struct record_field *field = &g_array_index(sighting->fields, struct record_field, i);
        g_autofree char *name = g_strndup(field->name.data, field->name.length);
        if (schema_find_column(table->schema, name) < 0 &&
            may_have_default(decoder, sighting, field))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    stragglers_watch(table, names);
}

/* A column that comes while another goes may be that one under a new name. One that comes back,
 * and was not declared and so not dropped, has other values than the target has kept. */
int shape_settle(struct decoder *decoder, struct known_table *table, struct sighting *sighting,
                 struct error *error)
{
    sighting->is_latest = decoder->record->is_in_order && !(table->flags & TABLE_SCATTERED) &&
                          decoder->record->tag.data == NULL;

    struct verdict verdict = compare(table, sighting);
    bool was_known = known_table_has_columns(table);
    bool loses = sighting->is_complete && verdict.shared < table->width;
    bool drops = loses && !verdict.adds && sighting->is_declared && sighting->is_latest;
    bool regains = sighting->is_complete && sighting->is_latest && table->width > 0 &&
                   verdict.shared > table->width && decoder->record->stamp == NULL &&
                   !(decoder->accepted & RISK_DEFAULTS);
    g_autoptr(schema_ref_t) schema = NULL;

    verdict.has_gap = (verdict.has_gap && !drops) || (loses && verdict.adds);
    if ((verdict.differs || drops || table->types->len == 0) &&
        (schema = rebuild(decoder, table, sighting, drops, &verdict, error)) == NULL)
        return -1;
    if (sighting->is_complete && table->width != sighting->fields->len) {
        table->width = sighting->fields->len;
        decoder->has_learnt = true;
    }
    if (verdict.hides_values && !decoder->record->is_in_order)
        watch_new_columns(decoder, table, sighting);
    if (sighting->is_complete)
        stragglers_note(decoder, table, sighting->fields, verdict.shared == table->types->len);
    if (regains && decoder_log(decoder, OP_GAP, table->schema, error) != 0)
        return -1;
    if (schema == NULL)
        return 0;
    if (drops && decoder_end_earlier(decoder, error) != 0)
        return -1;
    known_table_set_schema(decoder, table, schema);
    if (was_known && decoder_log(decoder, OP_DDL, schema, error) != 0)
        return -1;
    if (verdict.adds)
        known_table_flag(decoder, table, TABLE_ALTERED | TABLE_FILLED, false);
    if (!was_known || (table->flags & TABLE_EMPTIED) || !(verdict.has_gap || verdict.hides_values))
        return known_table_own_up(decoder, table, error);
    return decoder_log_gap(
        decoder, (struct gap){schema, verdict.has_gap ? GAP_UNTOLD : GAP_NEW_COLUMN}, error);
}
