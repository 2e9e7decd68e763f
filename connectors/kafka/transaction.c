#include "connectors/kafka/transaction.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    ABORT_MS = 1000,
    END_TXN_REQUEST = 26
};

static int check(const struct kafka_client *client, const char *what, rd_kafka_error_t *outcome,
                 struct error *error)
{
    g_autoptr(rd_kafka_error_t) failure = outcome;

    if (failure == NULL)
        return 0;
    return kafka_fail(client, what, rd_kafka_error_code(failure), rd_kafka_error_string(failure),
                      error);
}

static rd_kafka_resp_err_t on_response(rd_kafka_t *handle G_GNUC_UNUSED, int fd G_GNUC_UNUSED,
                                       const char *broker G_GNUC_UNUSED,
                                       int32_t broker_id G_GNUC_UNUSED, int16_t request,
                                       int16_t version G_GNUC_UNUSED,
                                       int32_t request_id G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                                       int64_t round_trip G_GNUC_UNUSED,
                                       rd_kafka_resp_err_t why_none, void *client)
{
    if (request == END_TXN_REQUEST && why_none != 0)
        atomic_store(&((struct kafka_client *)client)->has_stray_commit, true);
    return 0;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *handle, const rd_kafka_conf_t *conf G_GNUC_UNUSED,
                                  void *client, char *cause G_GNUC_UNUSED,
                                  size_t size G_GNUC_UNUSED)
{
    return rd_kafka_interceptor_add_on_response_received(handle, "cdcfs", on_response, client);
}

void kafka_watch_commits(struct kafka_client *client, rd_kafka_conf_t *conf)
{
    rd_kafka_conf_interceptor_add_on_new(conf, "cdcfs", on_new, client);
}

static rd_kafka_error_t *initialize(rd_kafka_t *handle, int milliseconds, void *data G_GNUC_UNUSED)
{
    return rd_kafka_init_transactions(handle, milliseconds);
}

int kafka_take_over(struct kafka_client *client, const char *what, struct error *error)
{
    return kafka_call(client, what, initialize, NULL, error);
}

int kafka_begin(struct kafka_client *client, struct error *error)
{
    rd_kafka_error_t *failure = rd_kafka_begin_transaction(client->handle);

    if (check(client, "begin a transaction", failure, error) != 0)
        return -1;
    client->is_in_transaction = true;
    return 0;
}

static void *commit(void *data)
{
    struct kafka_client *client = data;
    rd_kafka_error_t *failure =
        rd_kafka_commit_transaction(client->handle, KAFKA_PATIENCE_S * 1000);

    atomic_store(&client->is_committing, false);
    eventfd_write(client->event_fd, 1);
    return failure;
}

/* Taking up a commit that has timed out can make librdkafka abort the process. So there is one long
 * call, on a thread of its own. */
int kafka_commit(struct kafka_client *client, const char *what, struct error *error)
{
    eventfd_t count;

    atomic_store(&client->is_committing, true);
    client->committer = task_start_stray("kafka-commit", commit, client);
    if (client->committer == NULL)
        return task_fail_as_exhausted(error);
    while (atomic_load(&client->is_committing)) {
        if (task_wait(client->task, client->event_fd, POLLIN, -1, error) < 0)
            return -1;
        eventfd_read(client->event_fd, &count);
    }

    rd_kafka_error_t *failure = g_thread_join(g_steal_pointer(&client->committer));
    rd_kafka_poll(client->handle, 0);
    if (failure == NULL) {
        client->trouble = 0;
        client->is_in_transaction = false;
    }
    if (check(client, what, failure, error) != 0)
        return -1;
    /* A commit names no transaction, so one that arrives late would commit a part of the next
     * (KIP-890). Only a new producer's epoch makes it void. */
    if (atomic_load(&client->has_stray_commit))
        return kafka_fail(client, what, RD_KAFKA_RESP_ERR__TRANSPORT,
                          "the connection was lost during the commit", error);
    return 0;
}

void kafka_abort(struct kafka_client *client)
{
    if (client->is_in_transaction && client->committer == NULL)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(client->handle, ABORT_MS));
    client->is_in_transaction = false;
}
