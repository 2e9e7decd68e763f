#include "connectors/kafka/client.h"

#include "connectors/kafka/settings.h"
#include "connectors/kafka/transaction.h"
#include "connectors/kafka/wait.h"

#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CLOSING_MS = 1000
};

static const struct {
    const char *name;
    const char *for_type[2]; /* a producer's, a consumer's */
} defaults[] = {
    {"client.id", {"cdcfs", "cdcfs"}},
    {"allow.auto.create.topics", {"false", "false"}},
    {"socket.keepalive.enable", {"true", "true"}},
    {"socket.nagle.disable", {"true", "true"}},
    {"reconnect.backoff.max.ms", {"1000", "1000"}},
    {"log_level", {"0", "0"}},
    {"enable.idempotence", {"true", NULL}},
    {"group.id", {NULL, "cdcfs"}},
    {"isolation.level", {NULL, "read_committed"}},
    {"auto.offset.reset", {NULL, "error"}},
    {"enable.auto.commit", {NULL, "false"}},
    {"enable.auto.offset.store", {NULL, "false"}},
    {"check.crcs", {NULL, "true"}},
};

static void on_error(rd_kafka_t *handle G_GNUC_UNUSED, int code, const char *reason, void *data)
{
    struct kafka_client *client = data;
    bool is_telling = client->trouble == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
                      client->trouble == RD_KAFKA_RESP_ERR__SSL;

    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->has_no_broker = true;
    } else if (!is_telling) {
        client->trouble = code;
        g_strlcpy(client->trouble_text, reason, sizeof client->trouble_text);
    }
}

static void on_delivery(rd_kafka_t *handle G_GNUC_UNUSED, const rd_kafka_message_t *message,
                        void *data)
{
    const struct kafka_options *options = &((struct kafka_client *)data)->options;

    if (options->delivered != NULL)
        options->delivered(options->data, message);
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *data)
{
    const struct kafka_options *options = &((struct kafka_client *)data)->options;

    if (options->rebalanced != NULL)
        options->rebalanced(options->data, handle, event, partitions);
    else
        rd_kafka_assign(handle, NULL);
}

static int set_properties(rd_kafka_conf_t *conf, const char *const *pairs, struct error *error)
{
    char cause[512];

    for (; pairs != NULL && *pairs != NULL; pairs += 2) {
        if (rd_kafka_conf_set(conf, pairs[0], pairs[1], cause, sizeof cause) != RD_KAFKA_CONF_OK) {
            error_set(error, EINVAL, "librdkafka refuses %s: %s", pairs[0], cause);
            return error_hint(error, "use librdkafka 2.0 or later, built with TLS and SASL");
        }
    }
    return 0;
}

static int set_defaults(rd_kafka_conf_t *conf, rd_kafka_type_t type, struct error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++) {
        const char *pair[] = {defaults[i].name, defaults[i].for_type[type], NULL};

        if (pair[1] != NULL && set_properties(conf, pair, error) != 0)
            return -1;
    }
    return 0;
}

static int configure(struct kafka_client *client, rd_kafka_conf_t *conf,
                     const struct config *connection, rd_kafka_type_t type, struct error *error)
{
    g_auto(GStrv) settings = kafka_settings(connection, error);

    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_socket_cb(conf, kafka_open_socket);
    if (client->options.delivered != NULL)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    if (client->options.rebalanced != NULL)
        rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    if (settings == NULL || set_defaults(conf, type, error) != 0 ||
        set_properties(conf, (const char *const *)settings, error) != 0)
        return -1;
    return set_properties(conf, client->options.properties, error);
}

static int make_handle(struct kafka_client *client, const struct config *connection,
                       rd_kafka_type_t type, struct error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char cause[512];

    if (configure(client, conf, connection, type, error) == 0) {
        client->handle = rd_kafka_new(type, conf, cause, sizeof cause);
        if (client->handle != NULL)
            return 0;
        error_format(error, EINVAL, "cannot make a Kafka client: %s", cause);
        error_format_hint(error, "check that the files in the url are PEM, and may be read");
    }
    rd_kafka_conf_destroy(conf);
    return -1;
}

void kafka_watch_queue(struct kafka_client *client, rd_kafka_queue_t *queue)
{
    static const eventfd_t one = 1;

    rd_kafka_queue_io_event_enable(queue, client->event_fd, &one, sizeof one);
}

struct kafka_client *kafka_open(struct task *task, const struct config *connection,
                                rd_kafka_type_t type, const struct kafka_options *options,
                                struct error *error)
{
    g_autoptr(kafka_client_t) client = g_new0(struct kafka_client, 1);

    client->task = task;
    client->options = options != NULL ? *options : client->options;
    client->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (client->event_fd < 0) {
        task_fail_as_exhausted(error);
        return NULL;
    }
    if (make_handle(client, connection, type, error) != 0)
        return NULL;

    rd_kafka_queue_t *reports = rd_kafka_queue_get_main(client->handle);
    kafka_watch_queue(client, reports);
    rd_kafka_queue_destroy(reports);
    client->records = rd_kafka_queue_get_consumer(client->handle);
    if (client->records != NULL)
        kafka_watch_queue(client, client->records);
    return kafka_reach(client, error) == 0 ? g_steal_pointer(&client) : NULL;
}

struct closing {
    struct kafka_client *client;
    GAsyncQueue *done;
};

static void *destroy(void *data)
{
    g_autofree struct closing *closing = data;
    g_autofree struct kafka_client *client = closing->client;

    /* librdkafka aborts the process if it is destroyed as it adds a partition to a transaction. */
    kafka_abort(client);
    if (client->committer != NULL)
        rd_kafka_error_destroy(g_thread_join(client->committer));
    g_clear_pointer(&client->records, rd_kafka_queue_destroy);
    g_clear_pointer(&client->handle, rd_kafka_destroy);
    if (client->event_fd >= 0)
        close(client->event_fd);
    g_async_queue_push(closing->done, closing->done);
    g_async_queue_unref(closing->done);
    return NULL;
}

/* Destroying waits for name lookups and for the group's coordinator, and cannot be cancelled. */
void kafka_close(struct kafka_client *client)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    struct closing *closing = g_new(struct closing, 1);

    *closing = (struct closing){client, g_async_queue_ref(done)};
    client->options = (struct kafka_options){0};

    GThread *thread = task_start_stray("kafka-close", destroy, closing);
    if (thread == NULL)
        destroy(closing);
    else if (g_async_queue_timeout_pop(done, CLOSING_MS * G_TIME_SPAN_MILLISECOND) != NULL)
        g_thread_join(thread);
    else
        g_thread_unref(thread);
}
