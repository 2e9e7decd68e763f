/* Topics: making, looking at and deleting them, through a client of either type. */
#pragma once

#include "connectors/kafka/client.h"

enum {
    KAFKA_BROKER_DEFAULT = -1
};

/* Fails unless every broker answers at the address that it advertises. */
int kafka_check_brokers(struct kafka_client *client, struct error *error);

/* Makes the topic unless it exists, and returns once its partitions have leaders. It has the
 * broker's default number of replicas. `settings` are name, value, ..., NULL; or NULL. Returns the
 * number of partitions that it has, or -1. */
int kafka_topic_ensure(struct kafka_client *client, const char *topic, int partitions,
                       const char *const *settings, struct error *error);

/* The number of partitions, 0 if there is no such topic, or -1. */
int kafka_topic_partitions(struct kafka_client *client, const char *topic, struct error *error);

/* The names of all topics that the user may see, or NULL. The caller frees them. */
GStrv kafka_topic_names(struct kafka_client *client, struct error *error);

/* The value in force of a setting such as max.message.bytes, or NULL. The caller frees it. */
char *kafka_topic_setting(struct kafka_client *client, const char *topic, const char *name,
                          struct error *error);

/* A partition's first offset and the one after its last. For a consumer, that is the offset of the
 * first open transaction, if there is one. */
int kafka_topic_offsets(struct kafka_client *client, const char *topic, int partition,
                        int64_t *first, int64_t *end, struct error *error);

/* Succeeds if there is no such topic. */
int kafka_topic_delete(struct kafka_client *client, const char *topic, struct error *error);

/* Deletes a partition's records before `offset`. */
int kafka_topic_trim(struct kafka_client *client, const char *topic, int partition, int64_t offset,
                     struct error *error);
