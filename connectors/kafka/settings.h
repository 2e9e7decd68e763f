/* A connection's kafka:// URL and password, as librdkafka's properties. */
#pragma once

#include "core/engine/connector.h"

/* Name, value, name, value, NULL. The caller frees them. */
GStrv kafka_settings(const struct config *connection, struct error *error);

/* Reads no file. No message repeats the URL, which may hold a password. */
int kafka_check_settings(const struct config *connection, struct error *error);
