/* A connection's kafka:// URL, taken apart. */
#pragma once

#include "core/engine/connector.h"

enum kafka_tls {
    KAFKA_TLS_DISABLED,
    KAFKA_TLS_REQUIRED,
    KAFKA_TLS_VERIFY_CA,
    KAFKA_TLS_VERIFY_IDENTITY,
};

/* All that a URL can set. No other property reaches librdkafka, some of whose load code. */
enum kafka_option {
    KAFKA_USER,
    KAFKA_PASSWORD,
    KAFKA_MECHANISM,
    KAFKA_PROTOCOL,
    KAFKA_TLS_MODE,
    KAFKA_TLS_CA,
    KAFKA_TLS_CERTIFICATE,
    KAFKA_TLS_KEY,
    KAFKA_TLS_KEY_PASSWORD,
    KAFKA_CLIENT_ID,
    KAFKA_OPTIONS
};

struct kafka_url {
    char *brokers;
    char *options[KAFKA_OPTIONS]; /* as given, or NULL */
    enum kafka_tls tls;
    const char *mechanism; /* as librdkafka spells it; NULL without SASL */
};

/* No message repeats the URL, which may hold a password. Clear it whatever the result. */
int kafka_url_parse(const struct config *connection, struct kafka_url *url, struct error *error);
void kafka_url_clear(struct kafka_url *url);

typedef struct kafka_url kafka_url_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kafka_url_t, kafka_url_clear)

int kafka_url_check(const struct config *connection, struct error *error);
