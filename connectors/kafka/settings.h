/* A connection's URL and password, as librdkafka's properties. */
#pragma once

#include "core/engine/connector.h"

/* Name, value, name, value, NULL. The caller frees them. */
GStrv kafka_settings(const struct config *connection, struct error *error);
