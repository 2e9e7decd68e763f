/* Making a connection with either client library. */
#pragma once

#include "connectors/mysql/url.h"

#include <mysql.h>

/* `patience` is the seconds of silence after which a later read fails, or 0. */
MYSQL *connect_to_server(struct task *task, const struct server_url *url, unsigned patience,
                         struct error *error);

/* "MySQL at host:port". The caller frees it. */
char *connect_server_name(const struct server_url *url);

int connect_socket(MYSQL *mysql);
