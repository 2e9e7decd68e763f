/* A record without a value, that no delete has come before. */
#include "core/decode/envelope.h"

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

int tombstone_take(struct decoder *decoder, struct error *error)
{
    g_autoptr(GPtrArray) tables = known_tables_of_topic(decoder, decoder->record->topic);
    struct known_table *table = tables->len > 0 ? tables->pdata[0] : NULL;

    if (tables->len > 1)
        return unreadable(error, "it is a tombstone without its delete, in a topic of %u tables",
                          tables->len);
    if (table == NULL || (table->is_chosen && !table->schema->has_key))
        return 0;
    if (!table->is_chosen || (table->flags & TABLE_CODED_KEY)) {
        known_table_owe_gap(decoder, table, GAP_UNTOLD);
        return 0;
    }
    return lane_release_delete(decoder->lane, error) == 0 ? delete_by_key(decoder, table, error)
                                                          : -1;
}
