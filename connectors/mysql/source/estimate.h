/* The figures in information_schema.tables. */
#pragma once

#include "connectors/mysql/client.h"

/* A connection on which they are not those of up to a day ago. */
struct client *server_open_for_statistics(struct task *task, const struct config *connection,
                                          enum client_patience patience, struct error *error);

int server_estimate_rows(struct task *task, const struct config *connection,
                         const GPtrArray *schemas, uint64_t *rows, struct error *error);
