/* A record that is gone from its topic may have told what no later one does: of a cascade, of a
 * value that later updates leave out, or of another table's row with the same key. */
#include "core/decode/private.h"

static enum hole fresh_holes_of(const struct decoder *decoder, const char *topic)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(decoder->holes, topic));
}

void holes_add(struct decoder *decoder, const char *topic, enum hole hole)
{
    decoder->has_fresh_holes = true;
    decoder->has_learnt |= g_hash_table_insert(
        decoder->holes, g_strdup(topic), GUINT_TO_POINTER(fresh_holes_of(decoder, topic) | hole));
}

static void doubt_cascades(struct decoder *decoder, struct known_table *table, bool only_fresh)
{
    if (*table->parents == '\0' || (decoder->accepted & RISK_CASCADES))
        return;

    g_auto(GStrv) topics = g_strsplit(table->parents, ",", -1);
    for (char **topic = topics; *topic != NULL; topic++) {
        if (only_fresh ? fresh_holes_of(decoder, *topic) != 0
                       : g_hash_table_contains(decoder->holes, *topic))
            known_table_owe_gap(decoder, table, GAP_LOST_CASCADE);
    }
}

/* Topics keep no order among them, so a parent's holes may have been found first. */
void holes_note_parents(struct decoder *decoder, struct known_table *table)
{
    struct slice parents = decoder->record->parents;

    if (parents.length == 0 ? *table->parents == '\0'
                            : slice_equal(parents, slice_of_text(table->parents)))
        return;
    g_free(table->parents);
    table->parents = g_strndup(parents.length > 0 ? parents.data : "", parents.length);
    decoder->has_learnt = true;
    doubt_cascades(decoder, table, false);
}

static void doubt_compacted(struct decoder *decoder, const char *topic)
{
    g_autoptr(GPtrArray) tables = known_tables_of_topic(decoder, topic);

    for (guint i = 0; i < tables->len; i++) {
        struct known_table *table = tables->pdata[i];
        if (tables->len > 1 || !table->schema->has_key || (table->flags & TABLE_PARTIAL))
            known_table_owe_gap(decoder, table, GAP_COMPACTED);
    }
}

void holes_owe_gaps(struct decoder *decoder)
{
    struct known_table *table;
    GHashTableIter each;
    const char *topic;
    void *holes;

    if (!decoder->has_fresh_holes)
        return;
    g_hash_table_iter_init(&each, decoder->tables);
    while (g_hash_table_iter_next(&each, NULL, (void **)&table))
        doubt_cascades(decoder, table, true);
    g_hash_table_iter_init(&each, decoder->holes);
    while (g_hash_table_iter_next(&each, (void **)&topic, &holes)) {
        if (GPOINTER_TO_UINT(holes) & HOLE_COMPACTED)
            doubt_compacted(decoder, topic);
        g_hash_table_iter_replace(&each, NULL);
    }
    decoder->has_fresh_holes = false;
}

void holes_save(const struct decoder *decoder, GString *out)
{
    g_autoptr(GList) topics = g_hash_table_get_keys(decoder->holes);

    bytes_put_varint(out, g_hash_table_size(decoder->holes));
    for (GList *topic = topics; topic != NULL; topic = topic->next)
        bytes_put_text(out, topic->data);
}

void holes_restore(struct decoder *decoder, struct reader *in)
{
    for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--)
        g_hash_table_insert(decoder->holes, reader_text(in), NULL);
}
