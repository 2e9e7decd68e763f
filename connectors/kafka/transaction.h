/* A transactional producer's steps. After a failure or an abort the client must be closed. `what`
 * follows "cannot". */
#pragma once

#include "connectors/kafka/client.h"

/* librdkafka's socket_cb, whose `data` is the client. */
int kafka_open_socket(int domain, int type, int protocol, void *data);
/* Fences every earlier producer with this transactional.id. */
int kafka_take_over(struct kafka_client *client, const char *what, struct error *error);
int kafka_begin(struct kafka_client *client, struct error *error);
/* Every record must have been delivered. After a failure it may have committed or not. */
int kafka_commit(struct kafka_client *client, const char *what, struct error *error);
/* Tries for a second, so that consumers need not wait for the transaction's timeout. */
void kafka_abort(struct kafka_client *client);
