#include "core/log/index.h"

#include <xxhash.h>

/* An entry is its size, a body, the body's checksum and the size again, in the machine's own byte
 * order. The second size lets the summary be found from the end. */
enum {
    INDEX_VERSION = 1,
    FRAME_SIZE = 3 * sizeof(uint64_t),
    USUAL_LINE = 64 << 10
};

static uint64_t checksum_of(struct slice body, uint64_t seed)
{
    return XXH3_64bits_withSeed(body.data, body.length,
                                seed + ((uint64_t)RENDER_VERSION << 32) + INDEX_VERSION);
}

static uint64_t take_word(struct reader *in)
{
    struct slice bytes = reader_take(in, sizeof(uint64_t));
    uint64_t word = 0;

    memcpy(&word, bytes.data, bytes.length);
    return word;
}

static void write_entry(const struct index_entry *entry, uint64_t seed, GString *index)
{
    g_autoptr(GString) body = g_string_new(NULL);

    bytes_put_byte(body, entry->is_summary);
    bytes_put_varint(body, entry->end.file_position);
    bytes_put_varint(body, entry->end.offset);
    bytes_put_varint(body, entry->end.trx);
    bytes_put_varint(body, (uint64_t)entry->end.latest_time);
    bytes_put_text(body, entry->end.last_position);
    bytes_put(body, entry->bytes->data, entry->bytes->len * sizeof(struct tally_item));

    uint64_t trailer[] = {checksum_of(slice_of(body), seed), body->len};
    bytes_put(index, &trailer[1], sizeof trailer[1]);
    bytes_put(index, body->str, body->len);
    bytes_put(index, trailer, sizeof trailer);
}

bool index_read_next(struct reader *index, uint64_t seed, struct index_entry *entry)
{
    struct reader frame = *index;
    struct slice body = reader_take(&frame, take_word(&frame));

    if (take_word(&frame) != checksum_of(body, seed) || take_word(&frame) != body.length ||
        frame.overrun)
        return false;

    struct reader in = reader_of(body);
    entry->is_summary = reader_byte(&in);
    entry->end.file_position = reader_varint(&in);
    entry->end.offset = reader_varint(&in);
    entry->end.trx = reader_varint(&in);
    entry->end.latest_time = (int64_t)reader_varint(&in);
    reader_text_into(&in, entry->end.last_position, sizeof entry->end.last_position);
    g_array_set_size(entry->bytes, 0);
    g_array_append_vals(entry->bytes, in.at,
                        (guint)((size_t)(in.end - in.at) / sizeof(struct tally_item)));
    *index = frame;
    return !in.overrun;
}

bool index_read_summary(struct slice index, uint64_t seed, struct index_entry *entry)
{
    struct reader in = reader_of(index);

    if (index.length < FRAME_SIZE)
        return false;
    in.at = in.end - sizeof(uint64_t);
    uint64_t size = take_word(&in);
    if (size > index.length - FRAME_SIZE)
        return false;
    in.at = in.end - FRAME_SIZE - size;
    return index_read_next(&in, seed, entry) && entry->is_summary;
}

static struct index_entry *span_at(const struct indexer *indexer, uint64_t index)
{
    return &g_array_index(indexer->spans, struct index_entry, index);
}

static void open_span(struct indexer *indexer)
{
    struct index_entry span = {.bytes = tally_new()};

    g_array_append_val(indexer->spans, span);
    indexer->span_start = indexer->end.file_position;
}

static void clear_span(void *span)
{
    g_array_unref(((struct index_entry *)span)->bytes);
}

struct indexer *indexer_new(const struct mark *start, uint64_t seed)
{
    struct indexer *indexer = g_new0(struct indexer, 1);

    indexer->end = *start;
    indexer->seed = seed;
    indexer->indexed_bytes = tally_new();
    indexer->unfinished = tally_new();
    indexer->line = g_string_new(NULL);
    indexer->spans = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
    g_array_set_clear_func(indexer->spans, clear_span);
    open_span(indexer);
    block_reader_init(&indexer->reader);
    indexer->reader.checkpoint = &indexer->checkpoint;
    return indexer;
}

void indexer_free(struct indexer *indexer)
{
    if (indexer == NULL)
        return;
    g_array_unref(indexer->indexed_bytes);
    g_array_unref(indexer->unfinished);
    g_array_unref(indexer->spans);
    g_string_free(indexer->line, TRUE);
    block_reader_clear(&indexer->reader);
    g_free(indexer);
}

/* In a table's own file, `last` is true on that table's last line of a transaction. So its lines
 * are counted as saying "false", and one byte comes off when the transaction ends. */
static void count_line(struct indexer *indexer, const struct event *event)
{
    guint span = indexer->spans->len - 1;
    GArray *bytes = span_at(indexer, span)->bytes;
    uint64_t table = event->change.schema->table_id;

    render_event(&indexer->renderer, event, indexer->line);
    *tally_at(bytes, ALL_TABLES) += indexer->line->len;
    *tally_at(bytes, table) += indexer->line->len + event->last;
    bytes_reset(&indexer->line, USUAL_LINE);
    *tally_at(indexer->unfinished, table) = span;
    if (!event->last)
        return;
    for (guint i = 0; i < indexer->unfinished->len; i++) {
        struct tally_item item = g_array_index(indexer->unfinished, struct tally_item, i);
        *tally_at(span_at(indexer, item.count)->bytes, item.table) -= 1;
    }
    g_array_set_size(indexer->unfinished, 0);
}

int indexer_add_block(struct indexer *indexer, const struct block *block, struct error *error)
{
    struct mark *end = &indexer->end;
    struct event event;
    int found;

    if (block->first_offset != end->offset || block->first_trx != end->trx)
        return error_set(error, EBADMSG, "a block is out of sequence");
    if ((block->flags & BLOCK_KEY) && end->file_position > indexer->span_start) {
        span_at(indexer, indexer->spans->len - 1)->end = *end;
        open_span(indexer);
    }
    block_reader_enter(&indexer->reader, block);
    while ((found = block_reader_next(&indexer->reader, &event, error)) > 0) {
        count_line(indexer, &event);
        end->latest_time = MAX(end->latest_time, event.time);
    }
    if (found == 0 && (block->flags & BLOCK_CHECKPOINT) && indexer->unfinished->len > 0)
        return error_set(error, EBADMSG, "a checkpoint is inside a transaction");
    if (end->offset != indexer->reader.next_offset)
        g_strlcpy(end->last_position, indexer->reader.position, sizeof end->last_position);
    end->file_position += block->stored_size;
    end->offset = indexer->reader.next_offset;
    end->trx = indexer->reader.next_trx;
    return found;
}

void indexer_take_entries(struct indexer *indexer, GString *index)
{
    guint closed = indexer->spans->len - 1;

    for (guint i = 0; i < closed; i++) {
        write_entry(span_at(indexer, i), indexer->seed, index);
        tally_add_all(indexer->indexed_bytes, span_at(indexer, i)->bytes);
    }
    g_array_remove_range(indexer->spans, 0, closed);
}

GArray *indexer_total_bytes(const struct indexer *indexer)
{
    GArray *total = g_array_copy(indexer->indexed_bytes);

    for (guint i = 0; i < indexer->spans->len; i++)
        tally_add_all(total, span_at(indexer, i)->bytes);
    return total;
}

void indexer_take_summary(struct indexer *indexer, GString *index)
{
    g_autoptr(GArray) total = indexer_total_bytes(indexer);

    indexer_take_entries(indexer, index);
    write_entry(&(struct index_entry){indexer->end, total, true}, indexer->seed, index);
}
