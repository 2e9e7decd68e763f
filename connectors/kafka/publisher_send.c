/* Sending records within bounded memory, and ending their transaction. */
#include "connectors/kafka/publisher.h"

#include "connectors/kafka/transaction.h"

enum {
    MOST_BYTES_UNDER_WAY = 8 << 20,
    ROOM_FOR_UNFILLED_BATCHES = 4 << 20, /* beyond that, where several partitions get records */
    COMMIT_FLUSH_MS = 100,
    QUIET_MS = 10,
    FLUSH_MS = 3,
    FEW_PARTITIONS = 6,    /* whose batches one short flush sends */
    RECORD_OVERHEAD = 400, /* of librdkafka's memory */
    RECORDS_BETWEEN_POLLS = 1024,
};

void publisher_note_delivery(void *data, const rd_kafka_message_t *message)
{
    struct publisher *publisher = data;

    publisher->bytes_under_way -= GPOINTER_TO_SIZE(message->_private);
    if (G_LIKELY(message->err == 0) || publisher->failure != 0)
        return;
    publisher->failure = message->err;
    g_strlcpy(publisher->failed_topic, rd_kafka_topic_name(message->rkt),
              sizeof publisher->failed_topic);
}

static int fail_to_publish(const struct publisher *publisher, const char *topic,
                           rd_kafka_resp_err_t code, struct error *error)
{
    g_autofree char *what = g_strdup_printf("publish to %s", topic);

    return kafka_fail(publisher->client, what, code, NULL, error);
}

/* A record's failure says more than that of the transaction, which follows from it. */
static int check_deliveries(const struct publisher *publisher, struct error *error)
{
    if (publisher->failure == 0)
        return 0;
    return fail_to_publish(publisher, publisher->failed_topic, publisher->failure, error);
}

static int take_reports(struct publisher *publisher, int milliseconds, struct error *error)
{
    if (kafka_wait(publisher->client, milliseconds, error) != 0 ||
        check_deliveries(publisher, error) != 0)
        return -1;
    return kafka_check_reachable(publisher->client, error);
}

/* librdkafka 2.0 spins while a batch that is overdue, or flushed, waits behind those under way. So
 * linger.ms is long, and batches that do not fill are pushed out from here: seldom where a few
 * partitions get all records, and else without a pause. */
static int await_some(struct publisher *publisher, struct error *error)
{
    size_t before = publisher->bytes_under_way;

    if (take_reports(publisher, publisher->partitions_in_use <= FEW_PARTITIONS ? QUIET_MS : 0,
                     error) != 0)
        return -1;
    if (publisher->bytes_under_way == before)
        rd_kafka_flush(publisher->client->handle, FLUSH_MS);
    return 0;
}

/* Waits for as long as the brokers keep taking some. */
static int await_deliveries(struct publisher *publisher, size_t bytes, struct error *error)
{
    int64_t progressed_at = g_get_monotonic_time();

    while (publisher->bytes_under_way > bytes) {
        size_t before = publisher->bytes_under_way;
        if (await_some(publisher, error) != 0)
            return -1;
        if (publisher->bytes_under_way < before)
            progressed_at = g_get_monotonic_time();

        int64_t silence = g_get_monotonic_time() - progressed_at;
        if (silence > G_TIME_SPAN_SECOND)
            task_set_waiting_on(publisher->task, "Kafka's brokers");
        if (silence > KAFKA_PATIENCE_S * G_TIME_SPAN_SECOND)
            return fail_to_publish(publisher, "Kafka", RD_KAFKA_RESP_ERR__TIMED_OUT, error);
    }
    return 0;
}

static int drain_to(struct publisher *publisher, size_t bytes, struct error *error)
{
    int result = await_deliveries(publisher, bytes, error);

    task_clear_waiting_on(publisher->task);
    return result;
}

static int begin(struct publisher *publisher, struct error *error)
{
    if (kafka_begin(publisher->client, error) != 0)
        return -1;
    publisher->began_at = g_get_monotonic_time();
    publisher->partitions_in_use = 0;
    return 0;
}

/* The size of batches is the whole producer's, and is fixed when that is made. */
static int open_handle(struct publisher *publisher, struct kafka_topic *own, struct error *error)
{
    if (publisher_batch_room(own) < publisher->batch_size) {
        error_set(error, EAGAIN, "the topic %s needs smaller batches", own->topic.name);
        error->class = ERROR_RETRY;
        return -1;
    }
    own->handle = rd_kafka_topic_new(publisher->client->handle, own->topic.name, NULL);
    return own->handle != NULL
               ? 0
               : fail_to_publish(publisher, own->topic.name, rd_kafka_last_error(), error);
}

static rd_kafka_resp_err_t produce(struct publisher *publisher, const struct kafka_topic *own,
                                   const struct message *message)
{
    rd_kafka_headers_t *headers = rd_kafka_headers_new(message->header_count);
    size_t size = RECORD_OVERHEAD + message_size(message);

    for (size_t i = 0; i < message->header_count; i++) {
        const struct message_header *header = &message->headers[i];
        rd_kafka_header_add(headers, header->name, -1, header->value.data,
                            (ssize_t)header->value.length);
    }

    rd_kafka_resp_err_t code = rd_kafka_producev(
        publisher->client->handle, RD_KAFKA_V_RKT(own->handle),
        RD_KAFKA_V_PARTITION(message->partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(message->key.data, message->key.length),
        RD_KAFKA_V_VALUE((void *)message->value.data, message->value.length),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(GSIZE_TO_POINTER(size)), RD_KAFKA_V_END);
    if (code == 0)
        publisher->bytes_under_way += size;
    else
        rd_kafka_headers_destroy(headers);
    return code;
}

static int hand_over(struct publisher *publisher, struct topic *topic,
                     const struct message *message, struct error *error)
{
    rd_kafka_resp_err_t code = produce(publisher, (struct kafka_topic *)topic, message);

    if (code != 0)
        return take_reports(publisher, 0, error) == 0
                   ? fail_to_publish(publisher, topic->name, code, error)
                   : -1;

    size_t most =
        MOST_BYTES_UNDER_WAY + (publisher->partitions_in_use > 1 ? ROOM_FOR_UNFILLED_BATCHES : 0);
    if (publisher->bytes_under_way > most)
        return drain_to(publisher, most / 4 * 3, error);
    return ++publisher->sent % RECORDS_BETWEEN_POLLS == 0 ? take_reports(publisher, 0, error) : 0;
}

/* A run of records for one partition needs no sorting. */
int publisher_send(struct publisher *publisher, struct topic *topic, const struct message *message,
                   struct error *error)
{
    struct kafka_topic *own = (struct kafka_topic *)topic;

    if ((own->handle == NULL && open_handle(publisher, own, error) != 0) ||
        (publisher->began_at == 0 && begin(publisher, error) != 0))
        return -1;
    if (own->used_since != publisher->began_at)
        publisher->partitions_in_use += topic->partitions;
    own->used_since = publisher->began_at;

    bool needs_sorting = !sorter_is_empty(publisher->sorter) || topic != publisher->latest_topic ||
                         message->partition != publisher->latest_partition;
    publisher->latest_topic = topic;
    publisher->latest_partition = message->partition;
    if (needs_sorting && sorter_add(publisher->sorter, topic, message))
        return 0;
    if (sorter_drain(publisher->sorter, hand_over, publisher, error) != 0)
        return -1;
    return hand_over(publisher, topic, message, error);
}

int publisher_commit(struct publisher *publisher, struct error *error)
{
    if (publisher->began_at == 0)
        return 0;
    if (sorter_drain(publisher->sorter, hand_over, publisher, error) != 0)
        return -1;
    /* This sends at once what would linger. */
    rd_kafka_flush(publisher->client->handle, COMMIT_FLUSH_MS);
    if (drain_to(publisher, 0, error) != 0)
        return -1;
    if (kafka_commit(publisher->client, "commit to Kafka", error) != 0) {
        if (error->code != ECANCELED)
            check_deliveries(publisher, error);
        return -1;
    }
    publisher->began_at = 0;
    return 0;
}

void publisher_rollback(struct publisher *publisher)
{
    if (publisher->began_at == 0)
        return;
    publisher->began_at = 0;
    sorter_clear(publisher->sorter);
    kafka_abort(publisher->client);
}
