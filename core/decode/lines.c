/* cdcfs's own event lines: with the schema that their stamp has, or else with inferred types. */
#include "core/decode/private.h"
#include "core/decode/value.h"

static bool is_sound(const struct schema *schema)
{
    bool is_valid = schema_is_utf8(schema);

    for (guint i = 0; i < schema->columns->len; i++)
        is_valid &= strchr(",;:", schema_column(schema, i)->array_delimiter) != NULL;
    return is_valid;
}

static const struct schema *stamped_schema(struct decoder *decoder, struct error *error)
{
    struct slice text = decoder->record->stamp->schema;
    struct schema *schema = NULL;

    if (cache_find(decoder->schemas, text, &schema))
        return schema;
    if (value_read_base64(text, g_string_truncate(decoder->text, 0)))
        schema = schema_decode(slice_of(decoder->text));
    if (schema != NULL && is_sound(schema)) {
        cache_add(decoder->schemas, text, schema);
        return schema;
    }
    schema_unref(schema);
    error_format(error, ESOURCEGAP, "the schema in its header is damaged");
    return NULL;
}

static int parse_op(const struct json_node *line, enum op *op, struct error *error)
{
    const struct json_node *name = node_get(line, "op");

    for (*op = 0; *op <= OP_SNAPSHOT; (*op)++) {
        if (node_is(name, op_name(*op)))
            return 0;
    }
    return unreadable(error, "it is no event line, since it lacks a known `op`");
}

/* As 2027-01-02T08:30:00.123456Z. The lines of one transaction all have the same. */
static void take_time(struct decoder *decoder, struct slice text)
{
    struct lane *lane = decoder->lane;

    if (text.length >= sizeof lane->time_text)
        return;
    if (!slice_equal(text, slice_of_text(lane->time_text))) {
        *(char *)mempcpy(lane->time_text, text.data, text.length) = '\0';
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(lane->time_text, NULL);
        lane->line_time = time != NULL ? g_date_time_to_unix(time) * G_USEC_PER_SEC +
                                             g_date_time_get_microsecond(time)
                                       : 0;
    }
    if (lane->line_time > 0)
        decoder->time = lane->line_time;
}

/* A line without a stamp in a stamped table keeps to that table's types. */
static int infer_schema(struct decoder *decoder, struct known_table *table,
                        const struct json_node *line, struct error *error)
{
    const struct json_node *key = node_get(line, "key");

    if (known_table_has_columns(table) && !schema_is_standard(table->schema))
        return 0;
    record_fields_infer(decoder->inferred, node_get(line, "after"), true);
    record_fields_infer(decoder->inferred, node_get(line, "before"), true);
    record_fields_infer(decoder->inferred, key, true);
    return shape_settle(decoder, table, &(struct sighting){decoder->inferred, .key = key}, error);
}

static int take_rows(struct decoder *decoder, struct known_table *table,
                     const struct json_node *line, enum op op, struct error *error)
{
    const struct json_node *before = node_get(line, "before");
    const struct json_node *after = node_get(line, "after");
    struct row_form form = {table->schema, .unchanged = node_get(line, "unchanged"),
                            .missing = op == OP_INSERT ? VALUE_NULL : VALUE_ABSENT};
    bool is_whole = op != OP_INSERT && before->kind == NODE_OBJECT;
    struct change change;

    if ((op != OP_DELETE && row_read(decoder, &form, NEW_ROW, after, NULL, error) != 0) ||
        (is_whole &&
         row_read(decoder, &form, OLD_ROW, before, node_get(line, "key"), error) != 0) ||
        (op != OP_INSERT && !is_whole &&
         row_read(decoder, &form, KEY_ROW, node_get(line, "key"), after, error) != 0) ||
        row_make_change(decoder, table->schema, op, is_whole, &change, error) != 0)
        return -1;
    return MIN(row_add_change(decoder, table, &change, error), 0);
}

/* The first reset of a table only announces it, and so leaves the rows that a target has. So
 * does the first of each source that shares it. */
static int take_event(struct decoder *decoder, struct known_table *table,
                      const struct json_node *line, const struct schema *stamped, enum op op,
                      struct error *error)
{
    const struct json_node *statement = node_get(line, "sql");
    struct slice sql = statement->kind == NODE_STRING ? statement->text : (struct slice){0};
    const struct json_node *columns = node_get(line, "columns");
    bool is_new = !known_table_has_columns(table);
    bool is_altered = stamped != NULL && stamped->fingerprint != table->schema->fingerprint;

    if (op == OP_DDL && columns->kind == NODE_ARRAY && columns->count == 0)
        return writers_drop_table(decoder, table, sql, error);
    if (is_altered)
        known_table_set_schema(decoder, table, stamped);
    if (known_table_own_up(decoder, table, error) != 0 ||
        (op == OP_RESET && stamped != NULL &&
         known_table_tell(decoder, table, OP_DDL, sql, error) != 0))
        return -1;
    if (op == OP_RESET)
        return is_new || decoder->has_new_tag
                   ? 0
                   : known_table_tell(decoder, table, OP_TRUNCATE, sql, error);
    if (op > OP_DELETE && op != OP_SNAPSHOT)
        return known_table_tell(decoder, table, op, sql, error);
    if (stamped == NULL && infer_schema(decoder, table, line, error) != 0)
        return -1;
    return take_rows(decoder, table, line, op == OP_SNAPSHOT ? OP_INSERT : op, error);
}

static int take_line(struct decoder *decoder, const struct json_node *line, enum op op,
                     struct error *error)
{
    const struct stamp *stamp = decoder->record->stamp;
    const struct json_node *name = node_get(line, "table");
    const struct json_node *sql = node_get(line, "sql");
    const struct schema *stamped = NULL;
    struct known_table *table;

    if (name->kind == NODE_NULL && op == OP_GAP)
        return decoder_log(decoder, op, decoder->nameless, error);
    if (name->kind == NODE_NULL && op == OP_DDL)
        return known_table_tell(decoder, NULL, op, sql->text, error);
    if (known_table_get(decoder, node_get(line, "schema")->text, name->text, &table, error) != 0)
        return -1;
    if (table == NULL)
        return 0;
    if (stamp != NULL && stamp->schema.length > 0) {
        stamped = stamped_schema(decoder, error);
        if (stamped == NULL)
            return -1;
        if (stamped->table_id != table->schema->table_id)
            return unreadable(error, "its header is about another table");
    }
    return take_event(decoder, table, line, stamped, op, error);
}

/* Where a topic has several partitions, the last line of a transaction may be in any. */
int decode_line(struct decoder *decoder, struct error *error)
{
    struct lane *lane = decoder->lane;
    int64_t trx;
    enum op op;

    if (decoder->record->value.length == 0)
        return lane->held > 0;

    const struct json_node *line = decoder_parse_value(decoder, error);
    if (line == NULL || parse_op(line, &op, error) != 0)
        return -1;

    bool has_trx = node_to_integer(node_get(line, "trx"), &trx);
    if (lane->held > 0 && trx != lane->trx && decoder_end_earlier(decoder, error) != 0)
        return -1;
    lane->trx = trx;
    take_time(decoder, node_get(line, "time")->text);
    decoder_set_position(decoder, node_get(line, "position")->text);
    if (repeats_take_offset(decoder, node_get(line, "offset"), error) != 0 ||
        take_line(decoder, line, op, error) != 0)
        return -1;
    return has_trx && decoder->record->is_in_order && node_is(node_get(line, "last"), "false");
}
