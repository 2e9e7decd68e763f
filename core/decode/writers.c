/* A table may have the rows of several publishers, and what empties it is about one's. */
#include "core/decode/private.h"
#include "core/decode/value.h"

enum {
    MOST_WRITERS = 4096 /* of a table, with tags and without. A further tag never counts as new */
};

static bool add_tag(struct known_table *table, struct slice tag)
{
    for (guint i = 0; i < table->tags->len; i++) {
        if (slice_equal(tag, slice_of_text(table->tags->pdata[i])))
            return false;
    }
    if (table->tags->len == MOST_WRITERS)
        return false;
    g_ptr_array_add(table->tags, g_strndup(tag.data, tag.length));
    return true;
}

static struct writer *writer_at(const struct known_table *table, guint place)
{
    return &g_array_index(table->writers, struct writer, place);
}

static void add_writer(struct known_table *table, uint64_t stream, bool is_ousted)
{
    if (stream != 0 && table->writers->len < MOST_WRITERS)
        g_array_append_vals(table->writers, &(struct writer){stream, is_ousted}, 1);
}

/* Streams keep no order among them, so the copy that has erased a writer's rows may have been meant
 * to come later. */
bool writers_note(struct decoder *decoder, struct known_table *table)
{
    const struct input *record = decoder->record;

    decoder->has_new_tag = record->tag.data != NULL && add_tag(table, record->tag);
    decoder->has_learnt |= decoder->has_new_tag;
    if (record->stamp == NULL || record->tag.data != NULL)
        return false;
    for (guint i = table->writers->len; i-- > 0;) {
        struct writer *writer = writer_at(table, i);
        if (writer->stream != record->stamp->stream)
            continue;

        bool was_ousted = writer->is_ousted;
        writer->is_ousted = false;
        decoder->has_learnt |= was_ousted;
        return was_ousted && !record->replaces;
    }
    decoder->has_learnt |= table->writers->len < MOST_WRITERS;
    add_writer(table, record->stamp->stream, false);
    return false;
}

void writers_save(const struct known_table *table, GString *out)
{
    texts_save(table->tags, out);
    bytes_put_varint(out, table->writers->len);
    for (guint i = 0; i < table->writers->len; i++) {
        bytes_put_varint(out, writer_at(table, i)->stream);
        bytes_put_byte(out, writer_at(table, i)->is_ousted);
    }
}

/* An earlier release kept the latest two streams. */
void writers_restore(struct known_table *table, struct reader *in, bool is_early)
{
    texts_restore(table->tags, in);
    if (is_early) {
        add_writer(table, reader_varint(in), false);
        add_writer(table, reader_varint(in), table->flags & TABLE_OUSTED);
        return;
    }
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--) {
        uint64_t stream = reader_varint(in);
        add_writer(table, stream, reader_byte(in));
    }
}

/* It is a gap to whoever cannot carry it out. */
static int erase_tag(struct decoder *decoder, struct known_table *table, struct error *error)
{
    const struct input *record = decoder->record;
    g_autofree char *name = g_strndup(record->tag_column.data, record->tag_column.length);
    int place = name != NULL ? schema_find_column(table->schema, name) : -1;
    const struct column *column = place >= 0 ? schema_column(table->schema, (size_t)place) : NULL;
    g_autoptr(GString) note = g_string_new(NULL);

    if (!known_table_has_columns(table))
        return 0;
    if (column == NULL || !g_utf8_validate_len(record->tag.data, record->tag.length, NULL) ||
        !field_read_value(column, NULL, &(struct json_node){NODE_STRING, 1, .text = record->tag},
                          g_string_truncate(decoder->text, 0))) {
        known_table_add_gap(decoder, table, GAP_UNTOLD);
        return 0;
    }
    gap_put_erasure((struct erasure){slice_of_text(name), slice_of(decoder->text)}, note);
    return lane_add(decoder->lane, &(struct change){OP_GAP, table->schema, .note = slice_of(note)},
                    error);
}

static bool is_anothers(const struct decoder *decoder, const struct writer *writer)
{
    return decoder->record->stamp == NULL || writer->stream != decoder->record->stamp->stream;
}

/* For a record without a tag. Returns whether all rows may go, and else gives a gap. */
static bool takes_all_rows(struct decoder *decoder, struct known_table *table)
{
    bool is_shared = table->tags->len > 0;

    for (guint i = 0; i < table->writers->len; i++)
        is_shared |= is_anothers(decoder, writer_at(table, i)) && !writer_at(table, i)->is_ousted;
    if (is_shared && !decoder->record->replaces) {
        known_table_add_gap(decoder, table, GAP_TWO_WRITERS);
        return false;
    }
    if (!known_table_relies_on_order(decoder, table)) {
        known_table_add_gap(decoder, table, GAP_UNTOLD);
        return false;
    }
    known_table_flag(decoder, table, TABLE_EMPTIED, true);
    decoder->has_learnt |= is_shared;
    for (guint i = 0; i < table->writers->len; i++)
        writer_at(table, i)->is_ousted = is_anothers(decoder, writer_at(table, i));
    g_ptr_array_set_size(table->tags, 0);
    return true;
}

int writers_empty_table(struct decoder *decoder, struct known_table *table, struct error *error)
{
    if (decoder->record->tag.data != NULL)
        return erase_tag(decoder, table, error);
    if (!takes_all_rows(decoder, table) || !known_table_has_columns(table))
        return 0;
    return lane_add(decoder->lane, &(struct change){OP_TRUNCATE, .schema = table->schema}, error);
}

int writers_drop_table(struct decoder *decoder, struct known_table *table, struct slice sql,
                       struct error *error)
{
    if (decoder->record->tag.data != NULL)
        return erase_tag(decoder, table, error);
    if (!decoder->record->is_in_order)
        known_table_add_gap(decoder, table, GAP_UNTOLD);
    if (!decoder->record->is_in_order || !takes_all_rows(decoder, table))
        return 0;

    g_autoptr(schema_ref_t) gone = schema_seal(
        schema_new(table->schema->dialect, table->schema->namespace, table->schema->name));
    known_table_set_schema(decoder, table, gone);
    table->width = 0;
    return lane_add(decoder->lane, &(struct change){OP_DDL, gone, .sql = sql}, error);
}
