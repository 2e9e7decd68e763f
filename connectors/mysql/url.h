/* A connection's mysql:// URL, taken apart. */
#pragma once

#include "core/engine/connector.h"

enum tls_mode {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY,
};

/* What is not given is NULL. */
struct server_url {
    char *user;
    char *password;
    char *host;
    unsigned port;
    char *database;
    char *socket;
    enum tls_mode tls;
    char *tls_ca;
    char *tls_certificate;
    char *tls_key;
};

/* No message repeats the URL, which may hold a password. Clear it whatever the result. */
int server_url_parse(const struct config *connection, struct server_url *url, struct error *error);
/* Whether a confined connection may use its files. Not on the loop. */
int server_url_check_paths(const struct config *connection, const struct server_url *url,
                           struct error *error);
void server_url_clear(struct server_url *url);

typedef struct server_url server_url_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(server_url_t, server_url_clear)
