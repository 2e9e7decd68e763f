/* Finding the place in a server's binlog at which a channel goes on. Each call leaves `binlog` open
 * at the progress's position. */
#pragma once

#include "connectors/mysql/binlog/binlog.h"

struct locator {
    struct client *client;
    const struct config *connection;
    struct progress *progress;
    struct binlog *binlog;
};

/* At the present. If `progress` has a position, a new epoch begins. */
int locate_present(const struct locator *locator, struct error *error);

/* After what `progress` has seen: by file and offset on the same server, and by GTID on another.
 * Fails with ESOURCEGAP if that cannot be shown to miss and repeat nothing. */
int locate_progress(const struct locator *locator, struct error *error);
