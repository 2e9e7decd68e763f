/* Reading a topic back, up to where it ends now. */
#include "connectors/kafka/admin.h"
#include "connectors/kafka/publisher.h"

enum {
    IDLE_MS = 1000
};

struct reading {
    const struct topic_scan *scan;
    struct kafka_client *consumer;
    int64_t *ends; /* of each partition; 0 once it has been read */
    int unfinished;
};

static int find_ends(struct publisher *publisher, const struct topic *topic, int64_t *ends,
                     rd_kafka_topic_partition_list_t *filled, struct error *error)
{
    for (int i = 0; i < topic->partitions; i++) {
        int64_t first;
        if (kafka_topic_offsets(publisher->client, topic->name, i, &first, &ends[i], error) != 0)
            return -1;
        if (first < ends[i])
            rd_kafka_topic_partition_list_add(filled, topic->name, i)->offset =
                RD_KAFKA_OFFSET_BEGINNING;
    }
    return 0;
}

static int pass_on(const struct topic_scan *scan, const rd_kafka_message_t *record,
                   struct error *error)
{
    struct message message = {record->partition, .key = {record->key, record->key_len},
                              .value = {record->payload, record->len}};
    rd_kafka_headers_t *headers;

    for (size_t i = 0; i < MOST_HEADERS && scan->headers[i] != NULL; i++) {
        struct message_header *header = &message.headers[message.header_count++];
        header->name = scan->headers[i];
        if (rd_kafka_message_headers(record, &headers) == 0)
            rd_kafka_header_get_last(headers, header->name, (const void **)&header->value.data,
                                     &header->value.length);
    }
    return scan->take(scan->data, &message, error);
}

/* Returns as `take` does. A reader of committed records finds a partition's end at the first
 * transaction that is open. */
static int read_one(struct reading *reading, struct error *error)
{
    g_autoptr(rd_kafka_message_t) record = NULL;

    if (kafka_consume(reading->consumer, IDLE_MS, &record, error) != 0)
        return -1;
    if (record == NULL)
        return kafka_check_reachable(reading->consumer, error);

    int64_t *end = &reading->ends[record->partition];
    bool is_at_end = record->err != 0;
    if (record->offset < *end && !is_at_end)
        return task_check(reading->consumer->task, error) == 0
                   ? pass_on(reading->scan, record, error)
                   : -1;
    if (*end != 0 && (record->offset >= *end || !reading->scan->is_complete)) {
        *end = 0;
        reading->unfinished--;
    }
    return 0;
}

int publisher_scan(struct publisher *publisher, const struct topic *topic,
                   const struct topic_scan *scan, struct error *error)
{
    static const char *const properties[] = {"enable.partition.eof",
                                             "true",
                                             "fetch.wait.max.ms",
                                             "20",
                                             "queued.max.messages.kbytes",
                                             "16384",
                                             "queued.min.messages",
                                             "1000000",
                                             NULL};
    g_autoptr(rd_kafka_topic_partition_list_t) filled = rd_kafka_topic_partition_list_new(0);
    g_autofree int64_t *ends = g_new0(int64_t, topic->partitions);

    if (find_ends(publisher, topic, ends, filled, error) != 0)
        return -1;
    if (filled->cnt == 0)
        return 0;

    g_autoptr(kafka_client_t) consumer =
        kafka_open(publisher->task, publisher->setup.connection, RD_KAFKA_CONSUMER,
                   &(struct kafka_options){.properties = properties}, error);
    if (consumer == NULL)
        return -1;

    rd_kafka_resp_err_t code = rd_kafka_assign(consumer->handle, filled);
    if (code != 0)
        return kafka_fail(consumer, "read a topic back", code, NULL, error);

    struct reading reading = {scan, consumer, ends, filled->cnt};
    int result = 0;
    task_set_waiting_on(publisher->task, "the end of the topic %s", topic->name);
    while (result == 0 && reading.unfinished > 0)
        result = read_one(&reading, error);
    task_clear_waiting_on(publisher->task);
    return MIN(result, 0);
}
