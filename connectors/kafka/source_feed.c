/* The topics, partitions and streams that a source keeps track of. */
#include "connectors/kafka/source_parts.h"

#include <xxhash.h>

enum {
    CHECKED_BYTES = 256
};

static void free_part(void *data)
{
    struct partition *part = data;

    lane_free(part->lane);
    g_free(part);
}

static void free_flow(void *data)
{
    struct flow *flow = data;

    for (guint i = 0; i < flow->strands->len; i++)
        g_queue_clear_full(&flow_strand(flow, i)->waiting, waiting_free);
    g_array_unref(flow->strands);
    lane_free(flow->lane);
    g_free(flow);
}

void feed_free(void *data)
{
    struct feed *feed = data;

    g_ptr_array_unref(feed->parts);
    g_ptr_array_unref(feed->flows);
    g_free(feed->topic);
    g_free(feed);
}

struct feed *feed_add(struct kafka_source *source, const char *topic)
{
    struct feed *feed = g_new(struct feed, 1);

    *feed = (struct feed){g_strdup(topic), .has_moved = true, .whole_at = g_get_real_time(),
                          .parts = g_ptr_array_new_with_free_func(free_part),
                          .flows = g_ptr_array_new_with_free_func(free_flow)};
    g_hash_table_replace(source->feeds, feed->topic, feed);
    return feed;
}

struct partition *feed_add_part(struct kafka_source *source, struct feed *feed)
{
    struct partition *part = g_new(struct partition, 1);

    *part = (struct partition){feed, (int)feed->parts->len, .latest.offset = NO_OFFSET,
                               .audited.offset = NO_OFFSET};
    part->lane = lane_new(source->output.directory, &part->memory);
    g_ptr_array_add(feed->parts, part);
    for (guint i = 0; i < feed->flows->len; i++)
        g_array_set_size(((struct flow *)feed->flows->pdata[i])->strands, feed->parts->len);
    feed->has_moved = true;
    return part;
}

struct flow *feed_flow(struct kafka_source *source, struct feed *feed, uint64_t stream)
{
    for (guint i = feed->flows->len; i-- > 0;) {
        struct flow *flow = feed->flows->pdata[i];
        if (flow->stream == stream)
            return flow;
    }

    struct flow *flow = g_new(struct flow, 1);
    *flow = (struct flow){stream, .next = 1, .next_to_log = 1, .round = 1,
                          .strands = g_array_new(FALSE, TRUE, sizeof(struct strand))};
    g_array_set_size(flow->strands, feed->parts->len);
    flow->lane = lane_new(source->output.directory, &flow->memory);
    g_ptr_array_add(feed->flows, flow);
    return flow;
}

/* An envelope starts with its schema, so the end of a value tells more. */
struct witness witness_of(const rd_kafka_message_t *message)
{
    size_t length = MIN(message->len, CHECKED_BYTES);
    const char *tail = length > 0 ? (const char *)message->payload + message->len - length : "";

    return (struct witness){message->offset,
                            (uint32_t)XXH3_64bits_withSeed(
                                tail, length, (uint64_t)rd_kafka_message_timestamp(message, NULL))};
}

rd_kafka_topic_partition_list_t *part_as_list(const struct partition *part)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(list, part->feed->topic, part->number)->offset =
        part->position;
    return list;
}

int source_assign(struct kafka_client *client, const rd_kafka_topic_partition_list_t *list,
                  struct error *error)
{
    rd_kafka_error_t *failure = rd_kafka_incremental_assign(client->handle, list);

    if (failure == NULL)
        return 0;
    kafka_format_failure(client, "read the topics", rd_kafka_error_code(failure),
                         rd_kafka_error_string(failure), error);
    rd_kafka_error_destroy(failure);
    return -1;
}
