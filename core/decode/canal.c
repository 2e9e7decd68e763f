/* Canal's flat messages. */
#include "core/decode/declared.h"
#include "core/decode/private.h"

/* Returns whether the table's rows have changed. A column that it has already has been dropped
 * before; or else, among partitions, its rows have overtaken the statement. The statement's gap
 * does not cover the older rows that those have yet to bring. */
static bool take_alter(struct decoder *decoder, struct known_table *table, struct slice sql)
{
    g_autoptr(GPtrArray) known = statement_adds_columns(sql, table->schema);
    bool fills = statement_is(sql, STATEMENT_FILLS_COLUMN);
    bool is_in_order = decoder->record->is_in_order;
    bool adds_again = is_in_order && known->len > 0 && decoder->record->stamp == NULL;

    known_table_flag(decoder, table, TABLE_ALTERED, true);
    if (fills && !is_in_order) {
        known_table_flag(decoder, table, TABLE_FILLED, true);
        if (known->len > 0)
            stragglers_watch(table, g_steal_pointer(&known));
        decoder->has_learnt = true;
    }
    return fills || adds_again || statement_is(sql, STATEMENT_BRINGS_ROWS) ||
           statement_is(sql, STATEMENT_DROPS_ROWS);
}

/* The rows that follow a statement show the table's new columns. */
static int take_statement(struct decoder *decoder, struct known_table *table,
                          const struct json_node *message, struct error *error)
{
    const struct json_node *type = node_get(message, "type");
    struct slice sql = node_get(message, "sql")->text;
    struct slice none = {0};

    if (node_is(type, "TRUNCATE") || node_is(type, "GAP"))
        return lane_release_delete(decoder->lane, error) == 0
                   ? known_table_tell(
                         decoder, table,
                         decoder_meaning_of(decoder, node_is(type, "GAP") ? OP_GAP : OP_TRUNCATE,
                                            node_get(message, "offset")),
                         none, error)
                   : -1;
    if (node_is(type, "ERASE"))
        return writers_drop_table(decoder, table, sql, error);
    if (cascades_check_statement(decoder, table, sql, error) != 0 ||
        known_table_tell(decoder, table, OP_DDL, sql, error) != 0)
        return -1;

    /* A name that is new may be that of a table with rows. */
    bool changes_rows = node_is(type, "ALTER")
                            ? take_alter(decoder, table, sql) && known_table_has_columns(table)
                            : node_is(type, "RENAME") && (decoder->record->stamp == NULL ||
                                                          known_table_has_columns(table));
    return changes_rows ? known_table_tell(decoder, table, OP_GAP, none, error) : 0;
}

static const GArray *declared_fields(struct decoder *decoder, const struct json_node *message)
{
    const struct json_node *types = node_get(message, "mysqlType");
    bool is_text = node_is(node_get(message, "types"), "text");
    GArray *fields = NULL;

    if (types->kind != NODE_OBJECT || types->count == 0)
        return NULL;
    node_put(types, g_string_assign(decoder->text, is_text ? "text" : ""));
    if (!cache_find(decoder->declarations, slice_of(decoder->text), &fields)) {
        fields = declared_by_canal(types, is_text);
        cache_add(decoder->declarations, slice_of(decoder->text), fields);
    }
    return fields;
}

static bool has_coded_key(const struct schema *schema, const GArray *fields)
{
    for (guint i = 0; i < schema->key_end; i++) {
        const struct column *column = schema_column(schema, i);
        const struct record_field *field =
            record_fields_find(fields, slice_of_text(column->name), i);
        if (column->key_rank > 0 && field != NULL &&
            (field->coding != CODING_PLAIN || column->type == TYPE_FLOAT))
            return true;
    }
    return false;
}

/* Without `mysqlType`, the rows name the columns, unless they are a delete's or leave some out. */
static int settle(struct decoder *decoder, struct known_table *table,
                  const struct json_node *message, const GArray *declared, enum op op,
                  struct error *error)
{
    const struct json_node *rows[] = {node_get(message, "data"), node_get(message, "old")};
    bool names_all =
        op != OP_DELETE && rows[0]->count > 0 && node_get(message, "unchanged")->count == 0;

    for (size_t i = 0; declared == NULL && i < G_N_ELEMENTS(rows); i++) {
        FOR_EACH_NODE (row, rows[i])
            record_fields_infer(decoder->inferred, row, false);
    }

    struct sighting sighting = {declared ?: decoder->inferred, declared != NULL,
                                declared != NULL || names_all, node_get(message, "pkNames"),
                                .hides_defaults = !(table->flags & TABLE_ALTERED) ||
                                                  (table->flags & TABLE_FILLED)};
    if (shape_settle(decoder, table, &sighting, error) != 0)
        return -1;
    if (decoder->record->stamp != NULL)
        known_table_flag(decoder, table, TABLE_CODED_KEY,
                         has_coded_key(table->schema, sighting.fields));
    return 0;
}

/* `old` has the former values of the columns that have changed, or is NULL. */
static int take_row(struct decoder *decoder, struct known_table *table, const struct row_form *form,
                    enum op op, const struct json_node *row, const struct json_node *old,
                    struct error *error)
{
    bool is_whole = op == OP_DELETE || old != NULL;
    struct row_form old_form = *form;
    struct change change;

    if (op == OP_DELETE && row->count < table->width)
        old_form.missing = VALUE_ABSENT;
    if ((op != OP_DELETE && row_read(decoder, form, NEW_ROW, row, NULL, error) != 0) ||
        (op != OP_INSERT &&
         row_read(decoder, &old_form, is_whole ? OLD_ROW : KEY_ROW, old ?: row, row, error) != 0) ||
        row_make_change(decoder, table->schema, op, is_whole, &change, error) != 0)
        return -1;
    return MIN(row_add_change(decoder, table, &change, error), 0);
}

static int take_rows(struct decoder *decoder, struct known_table *table,
                     const struct json_node *message, enum op op, struct error *error)
{
    const struct json_node *rows = node_get(message, "data");
    const struct json_node *olds = node_get(message, "old");
    const struct json_node *old = op == OP_UPDATE && olds->count > 0 ? olds + 1 : NULL;
    const GArray *declared = declared_fields(decoder, message);

    if (rows->kind != NODE_ARRAY || (old != NULL && olds->count != rows->count))
        return unreadable(error, "its `data` is no array, or its `old` has another length");
    if (settle(decoder, table, message, declared, op, error) != 0 ||
        repeats_check_keyless(decoder, table, (struct origin){0}, NULL, false, error) != 0)
        return -1;
    if (decoder->record->stamp == NULL)
        known_table_flag(decoder, table, TABLE_FROM_MYSQL, true);

    struct row_form form = {table->schema, declared, .unchanged = node_get(message, "unchanged")};
    FOR_EACH_NODE (row, rows) {
        if (row->kind != NODE_OBJECT)
            return unreadable(error, "its `data` holds what is no row");
        if (take_row(decoder, table, &form, op, row,
                     old != NULL && old->kind == NODE_OBJECT ? old : NULL, error) != 0)
            return -1;
        if (old != NULL)
            old += old->size;
    }
    return 0;
}

/* Statements about no table may be about accounts, and are left out. Only cdcfs sends tombstones,
 * which empty a compacted topic. */
int decode_canal(struct decoder *decoder, struct error *error)
{
    struct known_table *table;

    if (decoder->record->value.length == 0)
        return decoder->record->stamp != NULL ? tombstone_take(decoder, error) : 0;

    const struct json_node *message = decoder_parse_value(decoder, error);
    if (message == NULL)
        return -1;

    const struct json_node *type = node_get(message, "type");
    struct slice name = node_get(message, "table")->text;
    bool is_ddl = node_is(node_get(message, "isDdl"), "true") || node_is(type, "TRUNCATE");
    enum op op = node_is(type, "INSERT") || node_is(type, "INIT") ? OP_INSERT
                 : node_is(type, "UPDATE")                        ? OP_UPDATE
                 : node_is(type, "DELETE")                        ? OP_DELETE
                                                                  : OP_DDL;
    if (node_is(type, "QUERY") || node_is(type, "MHEARTBEAT") || (is_ddl && name.length == 0))
        return 0;
    if (op == OP_DDL && !is_ddl)
        return unreadable(error, "it is no message of Canal's, since it lacks a known `type`");
    decoder_set_time(decoder, node_get(message, "es"), G_TIME_SPAN_MILLISECOND);
    if (repeats_take_offset(decoder, node_get(message, "offset"), error) != 0 ||
        known_table_get(decoder, node_get(message, "database")->text, name, &table, error) != 0)
        return -1;
    if (table == NULL)
        return 0;
    return op == OP_DDL ? take_statement(decoder, table, message, error)
                        : take_rows(decoder, table, message, op, error);
}
