/* A channel's store in Kafka. Each topic has one partition. */
#pragma once

#include "core/engine/store.h"

extern const struct store_ops kafka_store_ops;

int kafka_store_stand(struct task *task, const struct store_place *place,
                      const struct candidacy *candidacy,
                      int (*tell)(void *data, enum turn_state state, struct error *error),
                      void *data, struct error *error);
