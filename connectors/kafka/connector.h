/* Kafka, through librdkafka. */
#pragma once

#include "core/engine/connector.h"

extern const struct connector kafka_connector;
