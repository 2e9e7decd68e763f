#include "connectors/kafka/transaction.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

enum {
    ABORT_MS = 1000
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

/* librdkafka does not tell that it repeats a commit, but it needs a new connection for that. An
 * interceptor would see more, but makes 2.0 free memory twice if the client cannot be made. */
int kafka_open_socket(int domain, int type, int protocol, void *data)
{
    struct kafka_client *client = data;

    if (atomic_load(&client->is_committing))
        atomic_store(&client->has_stray_commit, true);
    return socket(domain, type | SOCK_CLOEXEC, protocol);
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
