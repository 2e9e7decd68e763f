#include "connectors/kafka/store.h"

#include "connectors/kafka/admin.h"
#include "connectors/kafka/transaction.h"

enum {
    QUEUE_PAUSE_MS = 100
};

static int create(struct task *task, const struct store_place *place, bool is_keyed,
                  struct error *error)
{
    // clang-format off
    static const char *const keyed[] = {
        "cleanup.policy", "compact",
        "segment.bytes", "4194304",
        "min.cleanable.dirty.ratio", "0.1",
        "unclean.leader.election.enable", "false",
        "max.message.bytes", "1048588",
        NULL};
    static const char *const plain[] = {
        "cleanup.policy", "delete",
        "retention.ms", "-1",
        "retention.bytes", "-1",
        "segment.bytes", "134217728",
        "unclean.leader.election.enable", "false",
        "max.message.bytes", "1048588",
        NULL};
    // clang-format on
    g_autoptr(kafka_client_t) client =
        kafka_open(task, place->connection, RD_KAFKA_PRODUCER, NULL, error);

    if (client == NULL)
        return -1;
    return MIN(0, kafka_topic_ensure(client, place->topic, 1, is_keyed ? keyed : plain, error));
}

static int remove_topic(struct task *task, const struct store_place *place, struct error *error)
{
    g_autoptr(kafka_client_t) client =
        kafka_open(task, place->connection, RD_KAFKA_PRODUCER, NULL, error);

    return client != NULL ? kafka_topic_delete(client, place->topic, error) : -1;
}

struct kafka_reader {
    struct store_reader reader;
    struct kafka_client *client;
    rd_kafka_topic_partition_list_t *partition;
    rd_kafka_message_t *message;
};

static void close_reader(struct store_reader *reader)
{
    struct kafka_reader *self = (struct kafka_reader *)reader;

    g_clear_pointer(&self->message, rd_kafka_message_destroy);
    g_clear_pointer(&self->partition, rd_kafka_topic_partition_list_destroy);
    g_clear_pointer(&self->client, kafka_close);
    g_free(self);
}

static int assign(struct kafka_reader *self, const char *topic, uint64_t from, struct error *error)
{
    int partitions = kafka_topic_partitions(self->client, topic, error);
    int64_t first;
    int64_t end;

    if (partitions == 0)
        return error_set(error, ENOENT, "the topic %s does not exist", topic);
    if (partitions < 0 || kafka_topic_offsets(self->client, topic, 0, &first, &end, error) != 0)
        return -1;
    self->reader.next = from >= (uint64_t)first && from <= (uint64_t)end ? from : (uint64_t)first;
    self->reader.initial_end = (uint64_t)end;
    self->partition = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(self->partition, topic, 0)->offset =
        (int64_t)self->reader.next;

    rd_kafka_resp_err_t code = rd_kafka_assign(self->client->handle, self->partition);
    return code == 0 ? 0 : kafka_fail(self->client, "read the store", code, NULL, error);
}

static struct store_reader *open_reader(struct task *task, const struct store_place *place,
                                        uint64_t from, struct error *error)
{
    // clang-format off
    static const char *const properties[] = {
        "enable.partition.eof", "true",
        "queued.max.messages.kbytes", "32768",
        "max.partition.fetch.bytes", "4194304",
        "fetch.error.backoff.ms", "100",
        NULL};
    // clang-format on
    struct kafka_reader *self = g_new0(struct kafka_reader, 1);

    self->client = kafka_open(task, place->connection, RD_KAFKA_CONSUMER,
                              &(struct kafka_options){.properties = properties}, error);
    if (self->client != NULL && assign(self, place->topic, from, error) == 0)
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}

/* Transactions' markers take positions, and come as no message. */
static void pass_markers(struct kafka_reader *self)
{
    if (rd_kafka_position(self->client->handle, self->partition) == 0 &&
        self->partition->elems->offset > (int64_t)self->reader.next)
        self->reader.next = (uint64_t)self->partition->elems->offset;
}

static int read_record(struct store_reader *reader, int milliseconds, struct store_record *record,
                       struct error *error)
{
    struct kafka_reader *self = (struct kafka_reader *)reader;

    g_clear_pointer(&self->message, rd_kafka_message_destroy);
    if (task_check(self->client->task, error) != 0 ||
        kafka_consume(self->client, milliseconds, &self->message, error) != 0)
        return -1;

    const rd_kafka_message_t *message = self->message;
    if (message == NULL) {
        if (reader->next < reader->initial_end)
            pass_markers(self);
        return kafka_check_reachable(self->client, error);
    }
    reader->next = MAX(reader->next, (uint64_t)message->offset + (message->err == 0));
    *record = (struct store_record){(uint64_t)message->offset,
                                    {message->key, message->key_len},
                                    {message->payload, message->len}};
    return message->err == 0;
}

struct store_writer {
    struct kafka_client *client;
    char *topic;
    bool is_sole;
    bool has_begun;
    unsigned undelivered;
    rd_kafka_resp_err_t failure;
    uint64_t first;
    uint64_t last;
};

static void on_delivered(void *data, const rd_kafka_message_t *message)
{
    struct store_writer *writer = data;

    writer->undelivered--;
    writer->failure = writer->failure ?: message->err;
    if (message->err != 0)
        return;
    /* An answer to a repeated request may lack the offset. */
    if (message->offset < 0)
        writer->failure = writer->failure ?: RD_KAFKA_RESP_ERR_DUPLICATE_SEQUENCE_NUMBER;
    writer->first = MIN(writer->first, (uint64_t)message->offset);
    writer->last = (uint64_t)message->offset;
}

static void close_writer(struct store_writer *writer)
{
    g_clear_pointer(&writer->client, kafka_close);
    g_free(writer->topic);
    g_free(writer);
}

static struct store_writer *open_writer(struct task *task, const struct store_place *place,
                                        bool is_sole, struct error *error)
{
    // clang-format off
    const char *const properties[] = {
        "linger.ms", "0",
        "message.timeout.ms", "20000",
        "retry.backoff.ms", "10",
        "queue.buffering.max.kbytes", "16384",
        is_sole ? "transactional.id" : NULL, place->topic,
        NULL};
    // clang-format on
    struct store_writer *writer = g_new0(struct store_writer, 1);

    writer->topic = g_strdup(place->topic);
    writer->is_sole = is_sole;
    writer->client = kafka_open(
        task, place->connection, RD_KAFKA_PRODUCER,
        &(struct kafka_options){.properties = properties, writer, .delivered = on_delivered},
        error);
    if (writer->client != NULL &&
        (!is_sole || kafka_take_over(writer->client, "take over the store", error) == 0))
        return writer;
    close_writer(writer);
    return NULL;
}

static int fail_to_write(const struct store_writer *writer, rd_kafka_resp_err_t code,
                         struct error *error)
{
    g_autofree char *what = g_strdup_printf("write to the topic %s", writer->topic);

    return kafka_fail(writer->client, what, code, NULL, error);
}

static int put(struct store_writer *writer, struct slice key, struct slice value,
               struct error *error)
{
    rd_kafka_resp_err_t code;

    if (!writer->has_begun) {
        if (writer->is_sole && kafka_begin(writer->client, error) != 0)
            return -1;
        writer->has_begun = true;
        writer->first = UINT64_MAX;
    }
    while ((code = rd_kafka_producev(
                writer->client->handle, RD_KAFKA_V_TOPIC(writer->topic), RD_KAFKA_V_PARTITION(0),
                RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key.data, key.length),
                RD_KAFKA_V_VALUE((void *)value.data, value.length), RD_KAFKA_V_END)) ==
           RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        if (kafka_wait(writer->client, QUEUE_PAUSE_MS, error) != 0)
            return -1;
    }
    writer->undelivered += code == 0;
    return code == 0 ? 0 : fail_to_write(writer, code, error);
}

static int commit(struct store_writer *writer, uint64_t *first, uint64_t *last, struct error *error)
{
    while (writer->undelivered > 0 && writer->failure == 0) {
        if (kafka_wait(writer->client, QUEUE_PAUSE_MS, error) != 0 ||
            (writer->undelivered > 0 && kafka_check_reachable(writer->client, error) != 0))
            return -1;
    }
    if (writer->failure != 0)
        return fail_to_write(writer, writer->failure, error);
    if (writer->is_sole && kafka_commit(writer->client, "commit to the store", error) != 0)
        return -1;
    writer->has_begun = false;
    *first = writer->first;
    *last = writer->last;
    return 0;
}

static int trim(struct store_writer *writer, uint64_t position, struct error *error)
{
    return kafka_topic_trim(writer->client, writer->topic, 0, (int64_t)position, error);
}

const struct store_ops kafka_store_ops = {
    .create = create,
    .remove = remove_topic,
    .open_reader = open_reader,
    .read = read_record,
    .close_reader = close_reader,
    .open_writer = open_writer,
    .put = put,
    .commit = commit,
    .trim = trim,
    .close_writer = close_writer,
    .stand = kafka_store_stand,
};
