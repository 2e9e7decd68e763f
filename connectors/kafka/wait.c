#include "connectors/kafka/wait.h"

#include "connectors/kafka/failure.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    FIRST_TRY_MS = 100,
    LONGEST_TRY_MS = 1600,
    PAUSE_MS = 20,
    LONGEST_REST_MS = 5000, /* a consumer that does not poll is put out of its group */
};

int kafka_wait(struct kafka_client *client, int milliseconds, struct error *error)
{
    int events = task_wait(client->task, client->event_fd, POLLIN, milliseconds, error);
    eventfd_t count;

    if (events < 0)
        return -1;
    if (events > 0)
        eventfd_read(client->event_fd, &count);
    rd_kafka_poll(client->handle, 0);
    if (rd_kafka_fatal_error(client->handle, NULL, 0) != 0)
        return kafka_fail(client, "go on with Kafka", RD_KAFKA_RESP_ERR__FATAL, NULL, error);
    return 0;
}

static int fail_to_consume(const struct kafka_client *client, const rd_kafka_message_t *message,
                           struct error *error)
{
    g_autofree char *what = message->rkt == NULL
                                ? g_strdup("read from Kafka")
                                : g_strdup_printf("read partition %d of %s", message->partition,
                                                  rd_kafka_topic_name(message->rkt));

    return kafka_fail(client, what, message->err, rd_kafka_message_errstr(message), error);
}

int kafka_consume(struct kafka_client *client, int milliseconds, rd_kafka_message_t **message,
                  struct error *error)
{
    bool is_long = milliseconds < 0 || milliseconds > LONGEST_REST_MS;

    *message = NULL;
    if (task_check(client->task, error) != 0)
        return -1;
    *message = rd_kafka_consumer_poll(client->handle, 0);
    if (*message == NULL) {
        if (kafka_wait(client, is_long ? LONGEST_REST_MS : milliseconds, error) != 0)
            return -1;
        *message = rd_kafka_consumer_poll(client->handle, 0);
    }
    if (*message == NULL || (*message)->err == 0 ||
        (*message)->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return 0;

    g_autoptr(rd_kafka_message_t) failed = g_steal_pointer(message);
    return fail_to_consume(client, failed, error);
}

rd_kafka_error_t *kafka_outcome(rd_kafka_resp_err_t code)
{
    return code != 0 ? rd_kafka_error_new(code, NULL) : NULL;
}

static bool may_pass(const rd_kafka_error_t *failure)
{
    if (rd_kafka_error_is_fatal(failure) || rd_kafka_error_txn_requires_abort(failure))
        return false;
    return rd_kafka_error_is_retriable(failure) ||
           kafka_failure_may_pass(rd_kafka_error_code(failure));
}

/* The timeouts grow, so that a cancel is seen soon and yet a distant broker has time to answer. */
static int repeat(struct kafka_client *client, const char *what, kafka_attempt *attempt, void *data,
                  bool needs_broker, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + KAFKA_PATIENCE_S * G_TIME_SPAN_SECOND;

    for (int timeout = FIRST_TRY_MS;; timeout = MIN(2 * timeout, LONGEST_TRY_MS)) {
        g_autoptr(rd_kafka_error_t) failure = attempt(client->handle, timeout, data);

        if (failure == NULL) {
            client->trouble = 0;
            return 0;
        }
        rd_kafka_poll(client->handle, 0);
        if (!may_pass(failure) || (needs_broker && client->has_no_broker) ||
            g_get_monotonic_time() >= deadline)
            return kafka_fail(client, what, rd_kafka_error_code(failure),
                              rd_kafka_error_string(failure), error);
        if (task_wait(client->task, -1, 0, PAUSE_MS, error) < 0)
            return -1;
    }
}

int kafka_call(struct kafka_client *client, const char *what, kafka_attempt *attempt, void *data,
               struct error *error)
{
    return repeat(client, what, attempt, data, false, error);
}

static rd_kafka_error_t *ask_for_brokers(rd_kafka_t *handle, int milliseconds,
                                         void *data G_GNUC_UNUSED)
{
    const rd_kafka_metadata_t *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(handle, false, NULL, &metadata, milliseconds);

    if (code == 0)
        rd_kafka_metadata_destroy(metadata);
    return kafka_outcome(code);
}

int kafka_reach(struct kafka_client *client, struct error *error)
{
    if (repeat(client, "connect to Kafka", ask_for_brokers, NULL, true, error) != 0)
        return -1;
    client->has_no_broker = false;
    return 0;
}

int kafka_check_reachable(struct kafka_client *client, struct error *error)
{
    if (!client->has_no_broker)
        return 0;
    client->has_no_broker = false;
    return kafka_reach(client, error);
}
