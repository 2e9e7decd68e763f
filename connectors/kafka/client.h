/* A producer or a consumer that belongs to one task, and whose waits end when that is cancelled. */
#pragma once

#include "core/engine/connector.h"

#include <librdkafka/rdkafka.h>
#include <stdatomic.h>

enum {
    KAFKA_PATIENCE_S = 30
};

struct kafka_client;

/* All may be left out. The calls come on the task's thread, and never during or after closing. */
struct kafka_options {
    /* librdkafka's: name, value, name, value, NULL. They override the defaults below. */
    const char *const *properties;
    void *data;
    void (*delivered)(void *data, const rd_kafka_message_t *message);
    /* Must call rd_kafka_assign. */
    void (*rebalanced)(void *data, rd_kafka_t *handle, rd_kafka_resp_err_t event,
                       rd_kafka_topic_partition_list_t *partitions);
};

struct kafka_client {
    rd_kafka_t *handle;
    struct task *task;
    int event_fd; /* what kafka_wait waits on */

    /* The rest is private. */
    struct kafka_options options;
    rd_kafka_queue_t *records;   /* NULL in a producer */
    rd_kafka_resp_err_t trouble; /* why a broker was last lost or not reached */
    char trouble_text[512];
    bool has_no_broker;
    bool is_in_transaction;
    GThread *committer; /* gives an rd_kafka_error_t; a cancelled task leaves it behind */
    atomic_bool is_committing;
    atomic_bool has_stray_commit; /* one that got no answer, and may still be on its way */
};

/* Returns once a broker has answered. No client makes a topic by naming it. A producer is
 * idempotent. A consumer reads committed records only, neither commits nor resets an offset by
 * itself, and has the group `cdcfs`, which it does not join unless it subscribes. */
struct kafka_client *kafka_open(struct task *task, const struct config *connection,
                                rd_kafka_type_t type, const struct kafka_options *options,
                                struct error *error);
/* Drops what has not been sent, aborts the transaction, and leaves the group. It waits for a second
 * at most. Destroy the client's messages, topics and queues first. */
void kafka_close(struct kafka_client *client);

typedef struct kafka_client kafka_client_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kafka_client_t, kafka_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_error_t, rd_kafka_error_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_message_t, rd_kafka_message_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_t, rd_kafka_topic_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_partition_list_t,
                              rd_kafka_topic_partition_list_destroy)

/* Waits for a delivery report, a record, a wake or the time (-1 for ever), and calls `delivered`.
 * Records that were there before it do not end the wait. Fails if the task is cancelled or the
 * client is beyond use, as when it has been fenced. */
int kafka_wait(struct kafka_client *client, int milliseconds, struct error *error);

/* Lets a queue of the caller's end kafka_wait too. */
void kafka_watch_queue(struct kafka_client *client, rd_kafka_queue_t *queue);

/* Sets `message` to the next record or end of a partition (`enable.partition.eof`), or to NULL
 * after a wake, the time or 5 s. It calls `rebalanced`. Any other `err` of a message is a failure.
 */
int kafka_consume(struct kafka_client *client, int milliseconds, rd_kafka_message_t **message,
                  struct error *error);

/* Fails if no broker can be reached, which librdkafka alone would bear in silence for ever. It
 * asks the cluster only after all connections were lost, so it is cheap whenever one is idle. */
int kafka_check_reachable(struct kafka_client *client, struct error *error);

/* One try at a blocking call of librdkafka, which must be harmless to repeat. NULL is success. */
typedef rd_kafka_error_t *kafka_attempt(rd_kafka_t *handle, int milliseconds, void *data);

/* Repeats an attempt with short timeouts while its failure may pass, for 30 s at most. `what`
 * follows "cannot", as in "read the offsets". */
int kafka_call(struct kafka_client *client, const char *what, kafka_attempt *attempt, void *data,
               struct error *error);
/* For an attempt at a call that returns a code. */
rd_kafka_error_t *kafka_outcome(rd_kafka_resp_err_t code);

/* Starts the error "cannot <what>: <cause>", with a hint. `detail` may be NULL. The errno is ESTALE
 * if another client has fenced this one, ENOENT for an unknown topic, EMSGSIZE for too large a
 * record, ERANGE for an offset that the partition lacks, and EACCES for a refusal. Yields -1. */
#define kafka_fail(...) (kafka_format_failure(__VA_ARGS__), error_result())
void kafka_format_failure(const struct kafka_client *client, const char *what,
                          rd_kafka_resp_err_t code, const char *detail, struct error *error);
