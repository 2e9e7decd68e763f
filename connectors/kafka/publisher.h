/* Kafka as an applier's target. */
#pragma once

#include "connectors/kafka/client.h"
#include "connectors/kafka/sorter.h"
#include "core/engine/publisher.h"

extern const struct publisher_ops kafka_publisher;

struct kafka_topic {
    struct topic topic;
    size_t limit;             /* max.message.bytes */
    bool expires;             /* retention deletes its records */
    rd_kafka_topic_t *handle; /* NULL until it is sent to */
    int64_t used_since;       /* `began_at` of the latest transaction that has sent to it */
};

struct publisher {
    struct task *task;
    struct publisher_setup setup;
    struct kafka_client *client; /* NULL until loaded */
    GPtrArray *topics;           /* struct kafka_topic */
    struct topic *notes;

    size_t batch_size; /* the producer's */
    size_t wanted_batch_size;
    int64_t began_at;      /* 0 outside a transaction */
    int partitions_in_use; /* of the topics that it has sent to */
    struct sorter *sorter;
    const struct topic *latest_topic; /* and partition, that a record was sent to */
    int latest_partition;
    size_t bytes_under_way;
    unsigned sent; /* may wrap */
    rd_kafka_resp_err_t failure;
    char failed_topic[256];
};

/* publisher_topics.c */

char *publisher_name_topic(const char *text);
char *publisher_fold_name(const char *name);
int publisher_partition_of(const struct topic *topic, struct slice key);
struct topic *publisher_find_topic(struct publisher *publisher, const char *name,
                                   struct error *error);
int publisher_create_topic(struct publisher *publisher, struct topic *topic, struct error *error);
/* Sets `notes`. The topic is created, unless the publisher only reads. */
int publisher_find_notes(struct publisher *publisher, struct error *error);
/* The name of that topic, and the transactional.id. The caller frees it. */
char *publisher_own_name(const struct publisher *publisher);
void publisher_free_topic(void *topic);
/* The most bytes of records that surely make a batch which the topic takes. */
size_t publisher_batch_room(const struct kafka_topic *topic);
int publisher_check_size(const struct topic *topic, size_t size, struct error *error);

/* publisher_scan.c */

int publisher_scan(struct publisher *publisher, const struct topic *topic,
                   const struct topic_scan *scan, struct error *error);

/* publisher_send.c */

void publisher_note_delivery(void *publisher, const rd_kafka_message_t *message);
int publisher_send(struct publisher *publisher, struct topic *topic, const struct message *message,
                   struct error *error);
int publisher_commit(struct publisher *publisher, struct error *error);
void publisher_rollback(struct publisher *publisher);
