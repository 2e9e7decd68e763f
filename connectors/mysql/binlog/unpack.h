/* The binlog's two kinds of compression. */
#pragma once

#include "connectors/mysql/binlog/binlog.h"

/* Replaces `out` with what MariaDB has compressed: a statement, or an event's rows. */
int unpack_bytes(struct slice packed, GString *out, struct error *error);

/* Calls `take` for each event of a transaction that MySQL has compressed, until it fails. */
int unpack_transaction(struct slice payload,
                       int (*take)(void *data, const struct binlog_event *event,
                                   struct error *error),
                       void *data, struct error *error);
