/* From a record's objects to rows, and from those to a change. */
#include "core/model/row.h"
#include "core/decode/private.h"
#include "core/decode/value.h"

static bool is_listed(const struct json_node *names, struct slice name)
{
    if (names == NULL)
        return false;
    FOR_EACH_NODE (each, names) {
        if (slice_equal(each->text, name))
            return true;
    }
    return false;
}

static int put_value(struct decoder *decoder, const struct row_form *form, guint place,
                     const struct json_node *node, GString *row, struct error *error)
{
    const struct column *column = schema_column(form->schema, place);
    struct slice name = slice_of_text(column->name);
    struct value value = {.kind = VALUE_NULL};

    if (node == NULL) {
        value.kind = is_listed(form->unchanged, name) ? VALUE_ABSENT : form->missing;
    } else if (form->has_markers && column->key_rank == 0 && value_is_unavailable(node)) {
        value.kind = VALUE_ABSENT;
    } else if (node->kind != NODE_NULL) {
        const struct record_field *field =
            form->fields != NULL ? record_fields_find(form->fields, name, place) : NULL;
        if ((form->fields != NULL && field == NULL) ||
            !field_read_value(column, field, node, g_string_truncate(decoder->text, 0)))
            return unreadable(error, "the value of %s.%s is no %s", form->schema->label,
                              column->name, column->type_name);
        value = (struct value){VALUE_TEXT, slice_of(decoder->text)};
    }
    row_put(row, value);
    return 0;
}

int row_read(struct decoder *decoder, const struct row_form *form, int which,
             const struct json_node *object, const struct json_node *fallback, struct error *error)
{
    GString *row = g_string_truncate(decoder->rows[which], 0);
    const struct json_node *next[2] = {NULL, NULL};
    uint32_t used = 0;

    if (object->kind != NODE_OBJECT && fallback == NULL)
        return unreadable(error, "it lacks its %s", which == KEY_ROW ? "key" : "row");
    for (guint i = 0; i < form->schema->columns->len; i++) {
        const struct column *column = schema_column(form->schema, i);
        struct slice name = slice_of_text(column->name);
        if (which == KEY_ROW && column->key_rank == 0) {
            row_put(row, (struct value){.kind = VALUE_ABSENT});
            continue;
        }

        const struct json_node *node = node_seek(object, name, &next[0]);
        used += node != NULL;
        if (fallback != NULL && (node == NULL || (which == KEY_ROW && node->kind == NODE_NULL)))
            node = node_seek(fallback, name, &next[1]);
        if (column->key_rank > 0 && (node == NULL || node->kind == NODE_NULL))
            return unreadable(error, "it has no value for %s, which is in the key of %s",
                              column->name, form->schema->label);
        if (put_value(decoder, form, i, node, row, error) != 0)
            return -1;
    }
    if (which != KEY_ROW && used < object->count)
        return unreadable(error, "its row has a column twice, or one that its schema lacks");
    return 0;
}

static bool have_same_key(const struct schema *schema, struct slice a, struct slice b)
{
    struct reader ones = reader_of(a);
    struct reader others = reader_of(b);

    for (guint i = 0; i < schema->columns->len; i++) {
        struct value one = row_next(&ones);
        struct value other = row_next(&others);
        if (schema_column(schema, i)->key_rank > 0 && !slice_equal(one.text, other.text))
            return false;
    }
    return true;
}

/* Only an update can leave values out. Its target then stops unless it has the row. */
int row_make_change(struct decoder *decoder, const struct schema *schema, enum op op, bool is_whole,
                    struct change *change, struct error *error)
{
    *change = (struct change){op, .schema = schema};
    if (op != OP_DELETE)
        change->after = slice_of(decoder->rows[NEW_ROW]);
    if (op == OP_INSERT && !row_has_absent(change->after))
        return 0;
    if (!schema->has_key && (!is_whole || row_has_absent(slice_of(decoder->rows[OLD_ROW]))))
        return unreadable(error, "%s has no key, and the record lacks some of the %s row",
                          schema->label, op == OP_INSERT ? "new" : "old");
    if (op == OP_INSERT) {
        change->op = OP_UPDATE;
        return 0;
    }
    change->before = slice_of(decoder->rows[is_whole ? OLD_ROW : KEY_ROW]);
    change->before_is_whole = is_whole && !row_has_absent(change->before);
    if (op == OP_UPDATE && !change->before_is_whole &&
        have_same_key(schema, change->before, change->after))
        change->before = (struct slice){0};
    return 0;
}

static int add_whole_change(struct decoder *decoder, struct known_table *table,
                            const struct change *change, struct error *error)
{
    if (change->op == OP_UPDATE && change->before.data != NULL && decoder->record->stamp == NULL &&
        !have_same_key(change->schema, change->before, change->after) &&
        !known_table_relies_on_order(decoder, table))
        known_table_add_gap(decoder, table, GAP_UNTOLD);
    return lane_add(decoder->lane, change, error);
}

/* A change of key may come as a delete and an insert, which lacks the large values that have
 * stayed. Where the two follow each other for sure, they are one update again. */
int row_add_change(struct decoder *decoder, struct known_table *table, struct change *change,
                   struct error *error)
{
    const struct input *record = decoder->record;
    struct lane *lane = decoder->lane;
    bool is_half = record->changes_key && record->is_in_order;

    known_table_flag(decoder, table, TABLE_EMPTIED, false);
    if (is_half && change->op != OP_DELETE && lane->leaving.schema == change->schema) {
        change->op = OP_UPDATE;
        change->before = lane->leaving.before;
        change->before_is_whole = lane->leaving.before_is_whole;

        int result = lane_add(lane, change, error);
        lane_forget_delete(lane);
        return result;
    }
    if (lane->leaving.schema != NULL &&
        (record->stamp == NULL ? decoder_end_earlier(decoder, error)
                               : lane_release_delete(lane, error)) != 0)
        return -1;
    if (change->op == OP_UPDATE && !(table->flags & TABLE_PARTIAL) && row_has_absent(change->after))
        known_table_flag(decoder, table, TABLE_PARTIAL, true);
    if (!is_half || change->op != OP_DELETE)
        return add_whole_change(decoder, table, change, error);
    lane_hold_delete(lane, change);
    return 1;
}
