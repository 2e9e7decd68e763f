/* Partitions keep no order among them, so a table's old shape may follow its new one. The rows of
 * such a record get null where the source has since given them a column's default. */
#include "core/decode/private.h"

/* A partition that has had a record with the watched columns. */
struct witness {
    unsigned topic; /* its place among the table's */
    int partition;
    bool has_lost; /* a later one has lacked some, as after a drop */
};

static struct witness *witness_at(const struct known_table *table, guint place)
{
    return &g_array_index(table->witnesses, struct witness, place);
}

void stragglers_forget(struct known_table *table)
{
    g_clear_pointer(&table->watched, g_ptr_array_unref);
    g_clear_pointer(&table->witnesses, g_array_unref);
}

void stragglers_watch(struct known_table *table, GPtrArray *columns)
{
    stragglers_forget(table);
    table->flags |= TABLE_WATCHED;
    table->watched = columns;
    table->witnesses = g_array_new(FALSE, FALSE, sizeof(struct witness));
}

static bool has_watched(const struct known_table *table, const GArray *fields)
{
    for (guint i = 0; i < table->watched->len; i++) {
        if (record_fields_find(fields, slice_of_text(table->watched->pdata[i]), i) == NULL)
            return false;
    }
    return true;
}

/* Columns that come back in a partition have been added anew, or a producer has gone back. */
static bool shows_doubt(struct decoder *decoder, struct known_table *table, bool lacks)
{
    struct witness own = {.partition = decoder->record->partition};
    bool may_be_dropped = false;

    g_ptr_array_find_with_equal_func(table->topics, decoder->record->topic, g_str_equal,
                                     &own.topic);
    for (guint i = 0; i < table->witnesses->len; i++) {
        struct witness *witness = witness_at(table, i);
        may_be_dropped |= witness->has_lost;
        if (witness->topic != own.topic || witness->partition != own.partition)
            continue;

        bool had_lost = witness->has_lost;
        witness->has_lost = lacks;
        decoder->has_learnt |= had_lost != lacks;
        return had_lost && !lacks;
    }
    if (lacks)
        return !may_be_dropped;
    g_array_append_val(table->witnesses, own);
    decoder->has_learnt = true;
    return false;
}

void stragglers_note(struct decoder *decoder, struct known_table *table, const GArray *fields,
                     bool has_all_columns)
{
    if (table->watched != NULL && !(decoder->accepted & RISK_DEFAULTS) &&
        shows_doubt(decoder, table, !has_all_columns && !has_watched(table, fields)))
        known_table_owe_gap(decoder, table, GAP_NEW_COLUMN);
}

void stragglers_save(const struct known_table *table, GString *out)
{
    if (!(table->flags & TABLE_WATCHED))
        return;
    texts_save(table->watched, out);
    bytes_put_varint(out, table->witnesses->len);
    for (guint i = 0; i < table->witnesses->len; i++) {
        bytes_put_varint(out, witness_at(table, i)->topic);
        bytes_put_varint(out, (uint64_t)witness_at(table, i)->partition);
        bytes_put_byte(out, witness_at(table, i)->has_lost);
    }
}

void stragglers_restore(struct known_table *table, struct reader *in)
{
    if (!(table->flags & TABLE_WATCHED))
        return;
    stragglers_watch(table, g_ptr_array_new_with_free_func(g_free));
    texts_restore(table->watched, in);
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        struct witness witness = {.topic = (unsigned)reader_varint(in)};
        witness.partition = (int)reader_varint(in);
        witness.has_lost = reader_byte(in);
        g_array_append_val(table->witnesses, witness);
    }
}
