/* A checkpoint has room for a few hundred offsets, and is written often. So it holds only the
 * topics that have moved since a base, which is in the catalog and has the tables too:
 *
 *     kafka <generation> <history: a digit for each of its four flags>+ <topics, in base64>
 *
 * LAYOUT_SECOND lacks the plus, and LAYOUT_FIRST has two flags with a blank between.
 * The catalog is saved before the log, and keeps the base before the latest. */
#include "connectors/kafka/source_parts.h"
#include "core/base/reading.h"
#include "core/model/standard.h"

#include <inttypes.h>

#define PREFIX "kafka "

enum {
    LONGEST_DIFFERENCE = (RESUME_SIZE - 64) / 4 * 3
};

static const char *base_key(uint64_t generation)
{
    return generation % 2 == 0 ? "kafka 0" : "kafka 1";
}

static void take_if_earlier(struct witness *first, struct witness other)
{
    if (first->offset == NO_OFFSET || other.offset < first->offset)
        *first = other;
}

/* The first record of the partition that has been read, and not logged. */
static struct witness first_unlogged(const struct partition *part)
{
    struct witness first = lane_held(part->lane) > 0 ? part->held : (struct witness){NO_OFFSET, 0};

    for (guint i = 0; i < part->feed->flows->len; i++) {
        const struct flow *flow = part->feed->flows->pdata[i];
        struct strand *strand = flow_strand(flow, (guint)part->number);
        const struct waiting *head = g_queue_peek_head(&strand->waiting);
        if (strand->held_round == flow->round)
            take_if_earlier(&first, strand->held);
        if (head != NULL)
            take_if_earlier(&first, witness_of(head->message));
    }
    return first;
}

/* An audit that is due must outlast a crash. */
static void put_part(const struct partition *part, GString *out)
{
    struct witness first = first_unlogged(part);
    int64_t position = first.offset != NO_OFFSET ? first.offset : part->position;
    int64_t plain_from =
        lane_held(part->lane) > 0 ? part->held.offset : MAX(part->position, part->plain_from);
    struct witness witness = part->audited.offset != NO_OFFSET ? part->audited : part->latest;

    bytes_put_varint(out, (uint64_t)position);
    bytes_put_varint(out, (uint64_t)(plain_from - position));
    bytes_put_varint(out, (uint64_t)(witness.offset + 1));
    bytes_put_varint(out, witness.check);
    bytes_put_varint(out, part->memory.deleted_key);
    bytes_put_varint(out, part->memory.keyless.place);
    bytes_put_varint(out, part->memory.keyless.step << 1 | part->memory.keyless.is_snapshot);
}

static void take_part(struct reader *in, struct partition *part, bool is_early)
{
    part->position = (int64_t)reader_varint(in);
    part->plain_from = part->position + (int64_t)reader_varint(in);
    part->latest.offset = (int64_t)reader_varint(in) - 1;
    part->latest.check = (uint32_t)reader_varint(in);
    part->audited = part->latest;
    part->memory.deleted_key = (uint32_t)reader_varint(in);
    part->memory.keyless.place = reader_varint(in);

    uint64_t step = is_early ? 0 : reader_varint(in);
    part->memory.keyless.step = step >> 1;
    part->memory.keyless.is_snapshot = step & 1;
}

static void take_flow(struct reader *in, struct flow *flow, bool is_early)
{
    flow->next = flow->next_to_log = reader_varint(in);
    if (is_early)
        return;
    flow->memory.logged.run = reader_varint(in);
    flow->memory.logged.first = reader_varint(in);
    flow->memory.logged.last = reader_varint(in);
}

static void put_feed(const struct feed *feed, GString *out)
{
    bytes_put_text(out, feed->topic);
    bytes_put_varint(out, feed->parts->len);
    for (guint i = 0; i < feed->parts->len; i++)
        put_part(feed_part(feed, i), out);
    bytes_put_varint(out, feed->flows->len);
    for (guint i = 0; i < feed->flows->len; i++) {
        const struct flow *flow = feed->flows->pdata[i];
        bytes_put_varint(out, flow->stream);
        bytes_put_varint(out, flow->next_to_log);
        bytes_put_varint(out, flow->memory.logged.run);
        bytes_put_varint(out, flow->memory.logged.first);
        bytes_put_varint(out, flow->memory.logged.last);
    }
    bytes_put_varint(out, (uint64_t)feed->whole_at);
}

static void take_feeds(struct kafka_source *source, struct reader *in, bool is_base,
                       enum layout layout)
{
    bool is_early = layout == LAYOUT_FIRST;

    while (reader_has_more(in)) {
        g_autofree char *topic = reader_text(in);
        struct feed *feed = feed_add(source, topic);
        for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--)
            take_part(in, feed_add_part(source, feed), is_early);
        for (uint64_t left = reader_varint(in); left > 0 && !in->overrun; left--)
            take_flow(in, feed_flow(source, feed, reader_varint(in)), is_early);
        if (layout == LAYOUT_LATEST)
            feed->whole_at = (int64_t)reader_varint(in);
        feed->has_moved = !is_base;
    }
}

static void put_base(struct kafka_source *source, const char *text)
{
    g_autoptr(schema_ref_t) none = schema_seal(schema_new(STANDARD_DIALECT, "", ""));

    catalog_put(source->output.catalog, base_key(source->generation),
                &(struct catalog_entry){none, .memo = (char *)text});
}

static void save_base(struct kafka_source *source)
{
    g_autofree char *globs = g_strjoinv(",", source->globs);
    g_autoptr(GString) base = g_string_new(NULL);
    struct feed *feed;

    bytes_put_varint(base, ++source->generation);
    bytes_put_text(base, globs);
    decoder_save(source->decoder, base);
    decoder_describe_history(source->decoder, &source->tables);
    FOR_EACH_FEED (feed, source) {
        put_feed(feed, base);
        feed->has_moved = false;
    }

    g_autofree char *text = g_base64_encode((const guchar *)base->str, base->len);
    put_base(source, text);
    source->needs_base = false;
}

void checkpoint_make(struct kafka_source *source, struct checkpoint *checkpoint)
{
    g_autoptr(GString) moved = g_string_new(NULL);
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        if (feed->has_moved && moved->len <= LONGEST_DIFFERENCE)
            put_feed(feed, moved);
    }
    if (source->needs_base || decoder_has_learnt(source->decoder) ||
        moved->len > LONGEST_DIFFERENCE) {
        save_base(source);
        g_string_truncate(moved, 0);
    }

    g_autofree char *text = g_base64_encode((const guchar *)moved->str, moved->len);
    g_snprintf(checkpoint->resume, sizeof checkpoint->resume, PREFIX "%" PRIu64 " %d%d%d%d+ %s",
               source->generation, source->lacks_start,
               !config_is(source->setup->channel, "format", "json"), source->tables.hides_cascades,
               source->tables.is_scattered, text);
    g_strlcpy(checkpoint->position, decoder_position(source->decoder) ?: source->position,
              sizeof checkpoint->position);
}

static bool take_flag(struct reader *in)
{
    return reader_skip(in, "1") || !reader_skip(in, "0");
}

/* Returns the topics that have moved, or NULL if the checkpoint is no topic's. */
static const char *parse(const struct checkpoint *checkpoint, uint64_t *generation,
                         struct history *history, enum layout *layout)
{
    struct reader in = reader_of(slice_of_text(checkpoint->resume));

    if (!reader_skip(&in, PREFIX))
        return NULL;
    *generation = g_ascii_strtoull(reader_digits(&in).data, NULL, 10);
    reader_skip(&in, " ");
    history->lacks_start = take_flag(&in);

    bool is_early = reader_skip(&in, " ");
    history->may_repeat = take_flag(&in);
    history->hides_cascades = !is_early && take_flag(&in);
    history->is_scattered = !is_early && take_flag(&in);
    *layout = is_early ? LAYOUT_FIRST : reader_skip(&in, "+") ? LAYOUT_LATEST : LAYOUT_SECOND;
    return reader_skip(&in, " ") ? in.at : NULL;
}

struct history kafka_describe_history(const struct checkpoint *checkpoint)
{
    struct history history = {0};
    uint64_t generation;
    enum layout layout;

    parse(checkpoint, &generation, &history, &layout);
    return history;
}

static bool restore(struct kafka_source *source, const char *base_text, const char *moved_text,
                    enum layout layout)
{
    gsize sizes[2];
    g_autofree char *base_bytes = (char *)g_base64_decode(base_text, &sizes[0]);
    g_autofree char *moved_bytes = (char *)g_base64_decode(moved_text, &sizes[1]);
    struct reader base = reader_of((struct slice){base_bytes, sizes[0]});
    struct reader moved = reader_of((struct slice){moved_bytes, sizes[1]});

    if (reader_varint(&base) != source->generation)
        return false;

    g_autofree char *globs = reader_text(&base);
    g_strfreev(source->former_globs);
    source->former_globs = g_strsplit(globs, ",", -1);
    put_base(source, base_text);
    decoder_restore(source->decoder, &base, layout);
    take_feeds(source, &base, true, layout);
    take_feeds(source, &moved, false, layout);
    return !base.overrun && !moved.overrun;
}

int checkpoint_restore(struct kafka_source *source, const struct checkpoint *from,
                       struct error *error)
{
    struct catalog *catalog = source->output.catalog;
    struct history history = {0};
    enum layout layout = LAYOUT_LATEST;
    const char *moved = parse(from, &source->generation, &history, &layout);
    const struct catalog_entry *entry = catalog_get(catalog, base_key(source->generation));
    g_autofree char *base = moved != NULL && entry != NULL ? g_strdup(entry->memo) : NULL;

    source->former_globs = g_new0(char *, 1);
    g_strlcpy(source->position, from->position, sizeof source->position);
    source->lacks_start = history.lacks_start;
    source->needs_base = source->base.has_moved = true;
    catalog_remove_all(catalog);
    if (from->resume[0] == '\0' || (base != NULL && restore(source, base, moved, layout)))
        return 0;
    if (source->skips) {
        source->has_skipped = source->lacks_start = true;
        return decoder_note_loss(source->decoder,
                                 &(struct input){"none", .time = g_get_real_time()}, error);
    }
    error_set(error, ESOURCEGAP, "the channel has no offsets in these topics to go on from");
    return error_hint(error, "make a new channel; or write skip-gap to the control of this one, to "
                             "read the topics from their start");
}
