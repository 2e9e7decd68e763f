/* Hands records to the decoder. Those that cdcfs has published go in the order of their stamps,
 * whatever their partitions; others go as they come. */
#include "connectors/kafka/source_parts.h"

#include "core/publish/publication.h"

#include <inttypes.h>

enum {
    MOST_WAITING_BYTES = 32 << 20, /* beyond it, partitions that are ahead are paused */
    BYTES_OF_A_MESSAGE = 400,
    LONGEST_SAFE_SILENCE_US = 200 * 1000, /* too short to delete a topic, make it and fill it */
};

void waiting_free(void *data)
{
    struct waiting *waiting = data;

    rd_kafka_message_destroy(waiting->message);
    g_free(waiting);
}

/* Without data if there is none. */
static struct slice header_of(const rd_kafka_message_t *message, const char *name)
{
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;

    if (rd_kafka_message_headers(message, &headers) != 0 ||
        rd_kafka_header_get_last(headers, name, &value, &size) != 0)
        return (struct slice){0};
    return (struct slice){value, size};
}

/* The first of those topics that the channel does not read, or NULL. The caller frees it. */
static char *find_unread(struct kafka_source *source, struct slice topics)
{
    if (topics.length == 0 || slice_equal(topics, slice_of_text(source->read_parents ?: "")))
        return NULL;

    g_autofree char *text = g_utf8_make_valid(topics.data, (gssize)topics.length);
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name != NULL; name++) {
        if (!topic_is_chosen(source->globs, source->setup->connection, *name))
            return g_strdup(*name);
    }
    g_free(source->read_parents);
    source->read_parents = g_steal_pointer(&text);
    return NULL;
}

/* Looks at each header once. */
static void take_headers(const rd_kafka_message_t *message, struct input *record)
{
    rd_kafka_headers_t *headers;
    const char *name;
    const void *data;
    size_t size;

    if (rd_kafka_message_headers(message, &headers) != 0)
        return;
    for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &data, &size) == 0; i++) {
        struct slice value = {data, size};
        record->changes_key |= g_str_has_suffix(name, "newkey") || g_str_has_suffix(name, "oldkey");
        if (record->stamp == NULL)
            continue;
        record->replaces |= strcmp(name, REPLACE_HEADER) == 0;
        if (strcmp(name, TAG_HEADER) == 0)
            record->tag = value;
        else if (strcmp(name, TAG_COLUMN_HEADER) == 0)
            record->tag_column = value;
        else if (strcmp(name, CASCADE_HEADER) == 0)
            record->cascade = value;
        else if (strcmp(name, PARENTS_HEADER) == 0)
            record->parents = value;
    }
}

/* `flow` and `stamp` are NULL for a record without one. */
static int decode(struct kafka_source *source, const struct partition *part,
                  const struct flow *flow, const rd_kafka_message_t *message,
                  const struct stamp *stamp, struct error *error)
{
    struct lane *lane = flow != NULL ? flow->lane : part->lane;
    int64_t milliseconds = rd_kafka_message_timestamp(message, NULL);
    struct input record = {
        part->feed->topic,
        part->number,
        message->offset,
        CLAMP(milliseconds, 0, INT64_MAX / G_TIME_SPAN_MILLISECOND) * G_TIME_SPAN_MILLISECOND,
        {message->key ?: "", message->key_len},
        {message->payload ?: "", message->len},
        stamp,
        .is_in_order = stamp != NULL || part->feed->parts->len == 1,
        .follows_loss = flow != NULL && stamp->number != flow->next,
        .unread_topics = source->unread_topics,
    };

    if ((flow == NULL          ? holes_look_before(source, part, record.offset, error)
         : record.follows_loss ? holes_take(source, part, record.offset, flow->next > 1, error)
                               : 0) != 0)
        return -1;
    take_headers(message, &record);

    g_autofree char *unread = find_unread(source, record.parents);
    record.unread_parent = unread;
    source->base.delay = record.time > 0 ? MAX(g_get_real_time() - record.time, 0) : 0;
    if (decoder_read(source->decoder, lane, &record, error) == 0)
        return 0;
    if (error->code != ESOURCEGAP)
        return -1;
    if (source->skips) {
        source->skips = false;
        return decoder_skip(source->decoder, lane, &record, error);
    }
    error_wrap(error, "cannot read the record at offset %" PRId64 " of partition %d of %s",
               record.offset, record.partition, record.topic);
    if (error->hint[0] != '\0')
        return -1;
    return error_hint(error,
                      "see that `format = %s` is right; to go on without this record, write "
                      "skip-gap to the channel's control",
                      config_text(source->setup->channel, "format"));
}

static struct waiting *head_of(const struct flow *flow, guint partition)
{
    return g_queue_peek_head(&flow_strand(flow, partition)->waiting);
}

static struct waiting *find_lowest(const struct flow *flow)
{
    struct waiting *lowest = NULL;

    for (guint i = 0; i < flow->strands->len; i++) {
        struct waiting *head = head_of(flow, i);
        if (head != NULL && (lowest == NULL || head->stamp.number < lowest->stamp.number))
            lowest = head;
    }
    return lowest;
}

/* Compaction and retention leave holes among the numbers. What was published before a record lies
 * below the ends that a survey has found after its arrival. */
static bool has_no_forerunner(const struct kafka_source *source, const struct feed *feed,
                              const struct flow *flow, const struct waiting *waiting)
{
    if (waiting->stamp.number <= flow->next)
        return true;
    for (guint i = 0; i < feed->parts->len; i++) {
        if (head_of(flow, i) == NULL && feed_part(feed, i)->position < feed_part(feed, i)->end)
            return false;
    }
    return waiting->arrival <= source->surveyed_arrivals;
}

static int log_next(struct kafka_source *source, struct feed *feed, struct flow *flow,
                    const struct waiting *waiting, struct error *error)
{
    guint partition = (guint)waiting->message->partition;
    struct strand *strand = flow_strand(flow, partition);
    int result =
        decode(source, feed_part(feed, partition), flow, waiting->message, &waiting->stamp, error);
    uint64_t held = lane_held(flow->lane);

    /* Even a record that fails may have ended the transaction before it. */
    if (held == 0 || (held == 1 && result == 0)) {
        flow->next_to_log = flow->next;
        flow->round++;
    }
    source->base.has_moved = feed->has_moved = true;
    if (result != 0)
        return -1;
    flow->next = waiting->stamp.number + 1;
    if (held == 0) {
        flow->next_to_log = flow->next;
    } else if (strand->held_round != flow->round) {
        strand->held = witness_of(waiting->message);
        strand->held_round = flow->round;
    }
    return 0;
}

static size_t size_of(const rd_kafka_message_t *message)
{
    return message->len + message->key_len + BYTES_OF_A_MESSAGE;
}

/* A number that has been passed is a record that is read again after a restart. */
static int release_flow(struct kafka_source *source, struct feed *feed, struct flow *flow,
                        struct error *error)
{
    while (flow->waiting > 0) {
        struct waiting *waiting = find_lowest(flow);
        if (!has_no_forerunner(source, feed, flow, waiting))
            break;
        if (waiting->stamp.number >= flow->next &&
            log_next(source, feed, flow, waiting, error) != 0)
            return -1;
        source->base.has_moved = feed->has_moved = true;
        source->waiting_bytes -= size_of(waiting->message);
        flow->waiting--;
        waiting_free(
            g_queue_pop_head(&flow_strand(flow, (guint)waiting->message->partition)->waiting));
    }
    return 0;
}

/* Whether every flow that waits has a record of this partition's in hand. */
static bool is_ahead(const struct partition *part)
{
    bool has_waiting = false;

    for (guint i = 0; i < part->feed->flows->len; i++) {
        const struct flow *flow = part->feed->flows->pdata[i];
        if (flow->waiting > 0 && head_of(flow, (guint)part->number) == NULL)
            return false;
        has_waiting |= flow->waiting > 0;
    }
    return has_waiting;
}

static int set_paused(struct kafka_source *source, struct partition *part, bool is_paused,
                      struct error *error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = part_as_list(part);
    rd_kafka_resp_err_t code = (is_paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(
        source->consumer->handle, list);

    part->is_paused = is_paused;
    source->paused += is_paused ? 1U : -1U;
    return code == 0 ? 0 : kafka_fail(source->consumer, "pace a partition", code, NULL, error);
}

int merge_release(struct kafka_source *source, struct feed *feed, struct error *error)
{
    for (guint i = 0; i < feed->flows->len; i++) {
        if (release_flow(source, feed, feed->flows->pdata[i], error) != 0)
            return -1;
    }
    for (guint i = 0; source->paused > 0 && i < feed->parts->len; i++) {
        struct partition *part = feed_part(feed, i);
        if (part->is_paused && !is_ahead(part) && set_paused(source, part, false, error) != 0)
            return -1;
    }
    return 0;
}

static int take_plain(struct kafka_source *source, struct partition *part,
                      const rd_kafka_message_t *message, struct error *error)
{
    if (message->offset < part->plain_from)
        return 0;
    part->feed->has_moved = true;
    if (decode(source, part, NULL, message, NULL, error) != 0)
        return -1;
    if (lane_held(part->lane) == 1)
        part->held = witness_of(message);
    return 0;
}

static void pass(struct partition *part, const rd_kafka_message_t *message)
{
    int64_t now = g_get_monotonic_time();

    if (now - part->read_at > LONGEST_SAFE_SILENCE_US && part->audited.offset == NO_OFFSET)
        part->audited = part->latest;
    part->read_at = now;
    part->latest = witness_of(message);
    part->position = message->offset + 1;
}

int merge_take(struct kafka_source *source, struct partition *part, rd_kafka_message_t *message,
               struct error *error)
{
    struct slice header = header_of(message, STAMP_HEADER);
    struct waiting waiting = {.message = message};

    if (header.data == NULL || !stamp_parse(header, &waiting.stamp)) {
        g_autoptr(rd_kafka_message_t) plain = message;
        if (take_plain(source, part, plain, error) != 0)
            return -1;
        pass(part, plain);
        return merge_release(source, part->feed, error);
    }

    struct flow *flow = feed_flow(source, part->feed, waiting.stamp.stream);
    pass(part, message);
    waiting.arrival = ++source->arrivals;
    g_queue_push_tail(&flow_strand(flow, (guint)part->number)->waiting,
                      g_memdup2(&waiting, sizeof waiting));
    flow->waiting++;
    source->waiting_bytes += size_of(message);
    if (merge_release(source, part->feed, error) != 0)
        return -1;
    return source->waiting_bytes > MOST_WAITING_BYTES && !part->is_paused && is_ahead(part)
               ? set_paused(source, part, true, error)
               : 0;
}

bool merge_is_stalled(struct kafka_source *source)
{
    bool is_stalled = false;
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; i < feed->flows->len; i++) {
            struct flow *flow = feed->flows->pdata[i];
            is_stalled |= flow->waiting > 0 && flow->next == flow->next_at_tick;
            flow->next_at_tick = flow->next;
        }
    }
    return is_stalled;
}

bool merge_holds_back(const struct kafka_source *source, uint64_t arrivals)
{
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; i < feed->flows->len; i++) {
            const struct flow *flow = feed->flows->pdata[i];
            for (guint each = 0; flow->waiting > 0 && each < flow->strands->len; each++) {
                if (head_of(flow, each) != NULL && head_of(flow, each)->arrival <= arrivals)
                    return true;
            }
        }
    }
    return false;
}
