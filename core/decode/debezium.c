/* Debezium's change records, and the others that its topics hold. */
#include "core/base/reading.h"
#include "core/decode/envelope.h"

#include <xxhash.h>

static uint32_t hash_key(const struct decoder *decoder)
{
    return (uint32_t)XXH3_64bits(decoder->record->key.data, decoder->record->key.length) | 1;
}

static int delete_by_key(struct decoder *decoder, struct known_table *table, struct error *error)
{
    g_autoptr(GArray) fields = envelope_key_fields(decoder);
    const struct json_node *key = envelope_open_key(decoder, error);
    struct row_form form = {table->schema, .fields = fields};
    struct change change;

    if (key == NULL || row_read(decoder, &form, KEY_ROW, key, NULL, error) != 0 ||
        row_make_change(decoder, table->schema, OP_DELETE, false, &change, error) != 0)
        return -1;
    return lane_add(decoder->lane, &change, error);
}

/* Compaction may have removed the delete before it. */
static int take_tombstone(struct decoder *decoder, struct error *error)
{
    struct lane *lane = decoder->lane;

    if (decoder->record->key.length == 0 || lane->memory->deleted_key == hash_key(decoder))
        return lane->leaving.schema != NULL;

    g_autoptr(GPtrArray) tables = known_tables_of_topic(decoder);
    struct known_table *table = tables->len > 0 ? tables->pdata[0] : NULL;
    if (tables->len > 1)
        return unreadable(error, "it is a tombstone without its delete, in a topic of %u tables",
                          tables->len);
    if (table == NULL || !table->is_chosen || !table->schema->has_key)
        return 0;
    return lane_release_delete(lane, error) == 0 ? delete_by_key(decoder, table, error) : -1;
}

static bool is_blank(const struct json_node *value)
{
    struct reader text = reader_of(value->text);

    return value->count == 0 &&
           (value->text.length == 0 || node_is(value, "0") || node_is(value, "0.0") ||
            node_is(value, "false") || node_is(value, "AA==") || node_is(value, "{}") ||
            reader_skip(&text, "1970-01-01") || reader_skip(&text, "00000000-"));
}

/* Where PostgreSQL sends only the key of a deleted row, Debezium makes up the rest: a null, a
 * column's default, or the zero of its type. */
static bool may_be_made_up(const struct json_node *payload, const struct json_node *key,
                           const GArray *fields)
{
    const struct json_node *connector = node_get(node_get(payload, "source"), "connector");
    const struct json_node *before = node_get(payload, "before");
    const struct json_node *next = NULL;
    guint place = 0;

    if (key->count == 0 || (connector->kind == NODE_STRING && !node_is(connector, "postgresql")))
        return false;
    FOR_EACH_NODE (value, before) {
        const struct record_field *field =
            fields != NULL ? record_fields_find(fields, value->name, place++) : NULL;
        if (!is_blank(value) && node_seek(key, value->name, &next) == NULL &&
            (field == NULL || !field->has_default))
            return false;
    }
    return before->count != key->count || fields == NULL || fields->len != key->count;
}

static int read_change(struct decoder *decoder, struct known_table *table,
                       const struct json_node *payload, const GArray *fields, enum op op,
                       struct change *change, struct error *error)
{
    const struct json_node *before = node_get(payload, "before");
    const struct json_node *after = node_get(payload, "after");
    const struct json_node *key = envelope_open_key(decoder, error);

    if (key == NULL)
        return -1;
    if (fields == NULL) {
        record_fields_infer(decoder->inferred, after, false);
        record_fields_infer(decoder->inferred, before, false);
        record_fields_infer(decoder->inferred, key, false);
    }

    struct sighting sighting = {fields ?: decoder->inferred, fields != NULL,
                                fields != NULL || op != OP_DELETE, key};
    if (shape_settle(decoder, table, &sighting, error) != 0)
        return -1;

    struct row_form form = {table->schema, fields, .has_markers = true};
    bool is_whole = op != OP_INSERT && before->count >= MAX(table->width, 1) &&
                    !(op == OP_DELETE && may_be_made_up(payload, key, fields));
    if ((op != OP_DELETE && row_read(decoder, &form, NEW_ROW, after, NULL, error) != 0) ||
        (op != OP_INSERT && row_read(decoder, &form, is_whole ? OLD_ROW : KEY_ROW, before,
                                     key->count > 0 ? key : after, error) != 0))
        return -1;
    return row_make_change(decoder, table->schema, op, is_whole, change, error);
}

/* Debezium sends changes again after a crash, and a table without a key would take them twice. */
static bool is_repeat(struct decoder *decoder, const struct json_node *payload, uint64_t place,
                      bool was_known)
{
    const struct json_node *snapshot = node_get(node_get(payload, "source"), "snapshot");
    uint64_t *latest = &decoder->lane->memory->keyless_place;
    bool goes_back = place != 0 && place < *latest;

    if (decoder->record->stamp != NULL)
        return false;
    *latest = place != 0 ? place : *latest;
    return goes_back ||
           (was_known && decoder->record->is_in_order &&
            (node_is(snapshot, "first") || node_is(snapshot, "first_in_data_collection")));
}

/* A change of key comes as a delete and a create, which lacks the large values that have stayed.
 * Where the two follow each other for sure, they are one update again. */
static int add_change(struct decoder *decoder, struct known_table *table, struct change *change,
                      struct error *error)
{
    const struct input *record = decoder->record;
    struct lane *lane = decoder->lane;
    bool is_half = record->changes_key && record->is_in_order;

    lane->memory->deleted_key = change->op == OP_DELETE ? hash_key(decoder) : 0;
    if (is_half && change->op != OP_DELETE && lane->leaving.schema == change->schema) {
        change->op = OP_UPDATE;
        change->before = lane->leaving.before;
        change->before_is_whole = lane->leaving.before_is_whole;

        int result = lane_add(lane, change, error);
        lane_forget_delete(lane);
        return result;
    }
    if ((record->stamp == NULL && lane->held > 0 ? decoder_end_earlier(decoder, error)
                                                 : lane_release_delete(lane, error)) != 0)
        return -1;
    if (!is_half || change->op != OP_DELETE)
        return row_add_change(decoder, table, change, error);
    lane_hold_delete(lane, change);
    return 1;
}

static int take_change(struct decoder *decoder, const struct json_node *payload,
                       const GArray *fields, enum op op, struct error *error)
{
    uint64_t place = envelope_take_source(decoder, payload);
    struct known_table *table;
    struct change change;

    if (envelope_find_table(decoder, node_get(payload, "source"), &table, error) != 0)
        return -1;
    if (table == NULL) {
        decoder->lane->memory->deleted_key = hash_key(decoder);
        return 0;
    }
    if (op > OP_DELETE)
        return lane_release_delete(decoder->lane, error) == 0
                   ? known_table_tell(decoder, table, op, (struct slice){0}, error)
                   : -1;

    bool was_known = known_table_has_columns(table);
    if (read_change(decoder, table, payload, fields, op, &change, error) != 0 ||
        (!table->schema->has_key && is_repeat(decoder, payload, place, was_known) &&
         decoder_log(decoder, OP_GAP, table->schema, error) != 0))
        return -1;
    return add_change(decoder, table, &change, error);
}

/* A statement is only told: its topic keeps no order with those of the rows. One that is about no
 * table may be about an account. */
static int take_other(struct decoder *decoder, const struct json_node *payload, struct error *error)
{
    const struct json_node *ddl = node_get(payload, "ddl");

    if (node_get(payload, "tableChanges")->count > 0 && ddl->kind == NODE_STRING) {
        envelope_take_source(decoder, payload);
        return known_table_tell(decoder, NULL, OP_DDL, ddl->text, error);
    }
    if (ddl->kind == NODE_STRING || node_get(payload, "tableChanges")->kind == NODE_ARRAY ||
        node_is(node_get(payload, "op"), "m") || node_is(node_get(payload, "status"), "BEGIN") ||
        node_is(node_get(payload, "status"), "END") ||
        (payload->count == 1 && node_get(payload, "ts_ms")->kind == NODE_NUMBER))
        return 0;
    return unreadable(error, "it is no change of Debezium's, since it lacks a known `op`");
}

int decode_debezium(struct decoder *decoder, struct error *error)
{
    static const struct {
        const char *name;
        enum op op;
    } ops[] = {{"c", OP_INSERT}, {"u", OP_UPDATE},   {"d", OP_DELETE},
               {"r", OP_INSERT}, {"t", OP_TRUNCATE}, {"gap", OP_GAP}};
    const GArray *fields;

    if (decoder->record->value.length == 0)
        return take_tombstone(decoder, error);

    const struct json_node *payload = envelope_open_value(decoder, &fields, error);
    if (payload == NULL)
        return -1;
    if (payload->kind == NODE_NULL)
        return take_tombstone(decoder, error);

    const struct json_node *op = node_get(payload, "op");
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        if (node_is(op, ops[i].name))
            return take_change(decoder, payload, fields, ops[i].op, error);
    }
    return take_other(decoder, payload, error);
}
