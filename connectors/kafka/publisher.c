/* A transactional producer, and its notes. Each source_id has a compacted topic to itself for
 * those, since another's open transaction would hide the latest from a reader. */
#include "connectors/kafka/publisher.h"

#include "connectors/kafka/transaction.h"

#include <inttypes.h>

enum {
    USUAL_BATCH_SIZE = 960 << 10,
    SHORTEST_TIMEOUT_US = G_USEC_PER_SEC
};

static struct publisher *open_publisher(struct task *task, const struct publisher_setup *setup)
{
    struct publisher *publisher = g_new(struct publisher, 1);

    *publisher = (struct publisher){task, *setup,
                                    .topics = g_ptr_array_new_with_free_func(publisher_free_topic),
                                    .wanted_batch_size = USUAL_BATCH_SIZE, .sorter = sorter_new()};
    return publisher;
}

static void disconnect(struct publisher *publisher)
{
    publisher_rollback(publisher);
    g_ptr_array_set_size(publisher->topics, 0);
    g_clear_pointer(&publisher->client, kafka_close);
    publisher->bytes_under_way = 0;
    publisher->failure = 0;
}

static void close_publisher(struct publisher *publisher)
{
    disconnect(publisher);
    g_ptr_array_unref(publisher->topics);
    sorter_free(publisher->sorter);
    g_free(publisher);
}

/* The publisher bounds the queue itself: librdkafka would never admit a record larger than its
 * bound. The isolation level makes it see the offsets of open transactions. */
static int connect_producer(struct publisher *publisher, struct error *error)
{
    const struct publisher_setup *setup = &publisher->setup;
    g_autofree char *id = publisher_own_name(publisher);
    g_autofree char *batch = g_strdup_printf("%zu", publisher->wanted_batch_size);
    g_autofree char *timeout = g_strdup_printf("%" PRId64, setup->transaction_timeout / 1000);
    /* clang-format off */
    const char *const properties[] = {
        "compression.codec", setup->compression,
        "linger.ms", "900",
        "batch.size", batch,
        "message.max.bytes", "1000000000",
        "queue.buffering.max.kbytes", "2097151",
        "queue.buffering.max.messages", "10000000",
        "retry.backoff.ms", "10",
        "isolation.level", "read_uncommitted",
        "transaction.timeout.ms", timeout,
        setup->only_reads ? NULL : "transactional.id", id,
        NULL,
    };
    /* clang-format on */
    struct kafka_options options = {properties, publisher, .delivered = publisher_note_delivery};

    disconnect(publisher);
    publisher->batch_size = publisher->wanted_batch_size;
    publisher->client =
        kafka_open(publisher->task, setup->connection, RD_KAFKA_PRODUCER, &options, error);
    return publisher->client != NULL ? 0 : -1;
}

/* A broker refuses a timeout above its transaction.max.timeout.ms, and does not say what that is.
 */
static int take_over(struct publisher *publisher, struct error *error)
{
    int64_t *timeout = &publisher->setup.transaction_timeout;

    while (connect_producer(publisher, error) == 0) {
        if (kafka_take_over(publisher->client, "start Kafka's transactions", error) == 0)
            return 0;
        if (*timeout <= SHORTEST_TIMEOUT_US ||
            rd_kafka_fatal_error(publisher->client->handle, NULL, 0) !=
                RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT)
            break;
        *timeout = MAX(*timeout / 2, SHORTEST_TIMEOUT_US);
    }
    return -1;
}

static int take_note(void *notes, const struct message *message, struct error *error G_GNUC_UNUSED)
{
    g_autofree char *key = g_strndup(message->key.data ?: "", message->key.length);

    if (message->value.data == NULL)
        g_hash_table_remove(notes, key);
    else
        g_hash_table_insert(notes, g_steal_pointer(&key),
                            g_strndup(message->value.data, message->value.length));
    return 0;
}

static int load(struct publisher *publisher, GHashTable *notes, struct error *error)
{
    bool only_reads = publisher->setup.only_reads;
    struct topic_scan scan = {.is_complete = !only_reads, .take = take_note, .data = notes};

    if ((only_reads ? connect_producer : take_over)(publisher, error) != 0 ||
        publisher_find_notes(publisher, error) != 0)
        return -1;
    return publisher_scan(publisher, publisher->notes, &scan, error);
}

static int note(struct publisher *publisher, const char *key, const char *value,
                struct error *error)
{
    struct message message = {.key = slice_of_text(key),
                              .value = value != NULL ? slice_of_text(value) : (struct slice){0}};

    return publisher_send(publisher, publisher->notes, &message, error);
}

static double time_used(const struct publisher *publisher)
{
    int64_t age = publisher->began_at != 0 ? g_get_monotonic_time() - publisher->began_at : 0;

    return (double)age / (double)publisher->setup.transaction_timeout;
}

const struct publisher_ops kafka_publisher = {
    .name_topic = publisher_name_topic,
    .fold_name = publisher_fold_name,
    .partition_of = publisher_partition_of,
    .open = open_publisher,
    .close = close_publisher,
    .load = load,
    .note = note,
    .find_topic = publisher_find_topic,
    .create_topic = publisher_create_topic,
    .scan = publisher_scan,
    .check_size = publisher_check_size,
    .send = publisher_send,
    .time_used = time_used,
    .commit = publisher_commit,
    .rollback = publisher_rollback,
};
