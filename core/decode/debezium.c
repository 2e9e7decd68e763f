/* Debezium's change records, and the others that its topics hold. */
#include "core/base/reading.h"
#include "core/decode/envelope.h"

#include <xxhash.h>

static uint32_t hash_key(const struct decoder *decoder)
{
    return (uint32_t)XXH3_64bits(decoder->record->key.data, decoder->record->key.length) | 1;
}

/* Compaction may have removed the delete before it. */
static int take_tombstone(struct decoder *decoder, struct error *error)
{
    struct lane *lane = decoder->lane;

    if (decoder->record->key.length == 0 || lane->memory->deleted_key == hash_key(decoder))
        return lane->leaving.schema != NULL;
    return tombstone_take(decoder, error);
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

    bool is_made_up = op != OP_INSERT && may_be_made_up(payload, key, fields);
    struct sighting sighting = {
        fields ?: decoder->inferred,       fields != NULL,
        fields != NULL || op != OP_DELETE, key,
        .hides_defaults = fields == NULL,  .old_row = is_made_up ? NULL : before};
    if (shape_settle(decoder, table, &sighting, error) != 0)
        return -1;

    struct row_form form = {table->schema, fields, .has_markers = true};
    bool is_whole = op != OP_INSERT && before->count >= MAX(table->width, 1) &&
                    !(op == OP_DELETE && is_made_up);
    if ((op != OP_DELETE && row_read(decoder, &form, NEW_ROW, after, NULL, error) != 0) ||
        (op != OP_INSERT && row_read(decoder, &form, is_whole ? OLD_ROW : KEY_ROW, before,
                                     key->count > 0 ? key : after, error) != 0))
        return -1;
    return row_make_change(decoder, table->schema, op, is_whole, change, error);
}

static bool is_from_mysql(const struct decoder *decoder, const struct json_node *source)
{
    const struct json_node *connector = node_get(source, "connector");

    return decoder->record->stamp == NULL &&
           (node_is(connector, "mysql") || node_is(connector, "mariadb"));
}

static int take_change(struct decoder *decoder, const struct json_node *payload,
                       const GArray *fields, enum op op, struct error *error)
{
    const struct json_node *source = node_get(payload, "source");
    const struct json_node *offset = node_get(payload, "offset");
    struct origin origin = envelope_take_source(decoder, payload);
    struct known_table *table;
    struct change change;

    if (repeats_take_offset(decoder, offset, error) != 0 ||
        envelope_find_table(decoder, source, &table, error) != 0)
        return -1;
    if (table == NULL) {
        decoder->lane->memory->deleted_key = hash_key(decoder);
        return 0;
    }
    if (op == OP_TRUNCATE)
        known_table_flag(decoder, table, TABLE_TRUNCATES, true);
    if (op > OP_DELETE)
        return lane_release_delete(decoder->lane, error) == 0
                   ? known_table_tell(decoder, table, decoder_meaning_of(decoder, op, offset),
                                      (struct slice){0}, error)
                   : -1;

    bool was_known = known_table_has_columns(table);
    origin.is_snapshot = node_is(node_get(payload, "op"), "r");
    if (is_from_mysql(decoder, source)) {
        known_table_flag(decoder, table, TABLE_FROM_MYSQL, true);
        if (cascades_check_statements_are_read(decoder, table, node_get(source, "name")->text,
                                               error) != 0)
            return -1;
    }
    if (read_change(decoder, table, payload, fields, op, &change, error) != 0 ||
        repeats_check_keyless(decoder, table, origin, source, was_known, error) != 0)
        return -1;
    if (!was_known && origin.place < table->emptied_at)
        known_table_owe_gap(decoder, table, GAP_UNTOLD);
    decoder->lane->memory->deleted_key = change.op == OP_DELETE ? hash_key(decoder) : 0;
    return row_add_change(decoder, table, &change, error);
}

/* A snapshot begins with statements that drop each table, which never ran. A truncate has a record
 * of its own only if `skipped.operations` lets it. A table's first row tells whether it had any. */
static void doubt_rows(struct decoder *decoder, struct known_table *table,
                       const struct json_node *source, struct origin origin, struct slice sql)
{
    const struct json_node *snapshot = node_get(source, "snapshot");

    if (snapshot->kind != NODE_NULL && !node_is(snapshot, "false"))
        return;

    bool empties = statement_is(sql, STATEMENT_DROPS_ROWS) ||
                   (!(table->flags & TABLE_TRUNCATES) && statement_is(sql, STATEMENT_TRUNCATES));
    if (statement_is(sql, STATEMENT_BRINGS_ROWS) ||
        (empties && (known_table_has_columns(table) || origin.place == 0))) {
        known_table_add_gap(decoder, table, GAP_UNTOLD);
    } else if (empties) {
        table->emptied_at = origin.place;
        decoder->has_learnt = true;
    }
}

/* That of a renaming has both names, with a comma between. */
static int check_statement(struct decoder *decoder, const struct json_node *payload,
                           struct slice sql, struct error *error)
{
    const struct json_node *source = node_get(payload, "source");
    struct origin origin = envelope_take_source(decoder, payload);
    struct slice text = node_get(source, "table")->text;
    g_autofree char *list = g_strndup(text.data, text.length);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);

    for (char **name = names; decoder->record->stamp == NULL && *name != NULL; name++) {
        struct known_table *table =
            known_table_find(decoder, envelope_namespace(source), slice_of_text(*name), error);
        if (table == NULL || (is_from_mysql(decoder, source) &&
                              cascades_check_statement(decoder, table, sql, error) != 0))
            return -1;
        doubt_rows(decoder, table, source, origin, sql);
    }
    return 0;
}

/* A statement is only told: its topic keeps no order with those of the rows. One that is about no
 * table may be about an account. */
static int take_other(struct decoder *decoder, const struct json_node *payload, struct error *error)
{
    const struct json_node *ddl = node_get(payload, "ddl");

    if (ddl->kind == NODE_STRING) {
        if (check_statement(decoder, payload, ddl->text, error) != 0)
            return -1;
        return node_get(payload, "tableChanges")->count > 0
                   ? known_table_tell(decoder, NULL, OP_DDL, ddl->text, error)
                   : 0;
    }
    if (node_get(payload, "tableChanges")->kind == NODE_ARRAY ||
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
