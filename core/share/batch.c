#include "core/share/batch.h"

void batch_put_fixed(GString *out, uint64_t number)
{
    bytes_put(out, &(uint64_t){GUINT64_TO_LE(number)}, sizeof number);
}

void seal_encode(const struct seal *seal, GString *out)
{
    bool is_troubled = seal->trouble.code != 0;

    bytes_put_varint(out, seal->next_offset);
    bytes_put_varint(out, seal->synced_ticket);
    bytes_put_varint(out, (uint64_t)seal->time);
    bytes_put_varint(out, (uint64_t)MAX(seal->delay, 0));
    bytes_put_varint(out, seal->retained.bytes);
    bytes_put_varint(out, seal->retained.limit);
    bytes_put_varint(out, (uint64_t)seal->trouble.code);
    bytes_put_text(out, is_troubled ? seal->trouble.message : "");
    bytes_put_text(out, is_troubled ? seal->trouble.hint : "");
    bytes_put_text(out, seal->terms);
    for (char **name = seal->spools; *name != NULL; name++)
        bytes_put_text(out, *name);
}

bool seal_decode(struct seal *seal, struct slice item)
{
    g_autoptr(GStrvBuilder) spools = g_strv_builder_new();
    struct reader in = reader_of(item);

    seal_clear(seal);
    seal->next_offset = reader_varint(&in);
    seal->synced_ticket = reader_varint(&in);
    seal->time = (int64_t)reader_varint(&in);
    seal->delay = (int64_t)reader_varint(&in);
    seal->retained.bytes = reader_varint(&in);
    seal->retained.limit = reader_varint(&in);
    seal->trouble.code = (int)reader_varint(&in);
    reader_text_into(&in, seal->trouble.message, sizeof seal->trouble.message);
    reader_text_into(&in, seal->trouble.hint, sizeof seal->trouble.hint);
    seal->terms = reader_text(&in);
    while (reader_has_more(&in)) {
        g_autofree char *name = reader_text(&in);
        g_strv_builder_add(spools, name);
    }
    seal->spools = g_strv_builder_end(spools);
    return !in.overrun;
}

void seal_clear(struct seal *seal)
{
    g_clear_pointer(&seal->terms, g_free);
    g_clear_pointer(&seal->spools, g_strfreev);
}

void base_encode(const struct log_state *log, GString *out)
{
    bytes_put_varint(out, log->end.offset);
    bytes_put_varint(out, log->end.trx);
    bytes_put_varint(out, (uint64_t)log->end.latest_time);
    bytes_put_text(out, log->end.last_position);
    bytes_put_text(out, log->checkpoint.position);
    bytes_put_text(out, log->checkpoint.resume);
}

bool base_decode(struct slice item, struct mark *start, struct checkpoint *checkpoint)
{
    struct reader in = reader_of(item);

    *start = (struct mark){.offset = reader_varint(&in)};
    start->trx = reader_varint(&in);
    start->latest_time = (int64_t)reader_varint(&in);
    reader_text_into(&in, start->last_position, sizeof start->last_position);
    reader_text_into(&in, checkpoint->position, sizeof checkpoint->position);
    reader_text_into(&in, checkpoint->resume, sizeof checkpoint->resume);
    return !in.overrun;
}
