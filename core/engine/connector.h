/* What an engine offers. A connector is thin: the core owns retries, batching and order.
 * All but check_settings and compare_positions run on a task, and wait only through it. */
#pragma once

#include "core/base/config.h"
#include "core/base/task.h"

#include <stdbool.h>

struct connector {
    const char *const *schemes; /* of the URL; the first is the usual one */

    /* Looks at a connection's config without connecting. */
    int (*check_settings)(const struct config *connection, struct error *error);
    int (*test)(struct task *task, const struct config *connection, struct error *error);

    bool (*is_position)(const char *text);
    int (*compare_positions)(const char *a, const char *b);

    const struct source_ops *source;
    const struct snapshot_ops *snapshot;
    const struct target_ops *target;
};

/* Before the tree is opened. */
void connector_register(const struct connector *connector);

/* The connector for a connection's URL. */
const struct connector *connector_find(const struct config *connection, struct error *error);

/* The same, for a connection's config that has been checked. */
const struct connector *connector_of(const struct config *connection);

/* Sets `password` from the keys `password` and `password_file`, or to NULL. The caller frees it. */
int connector_password(const struct config *connection, char **password, struct error *error);
