/* Keeping those who write connections from using the daemon to reach files that are not theirs. */
#pragma once

#include "core/base/config.h"

#include <stdbool.h>

#define CONFINEMENT_KEYS                                                                           \
    {                                                                                              \
        .name = "allow_paths", .type = CONFIG_LIST                                                 \
    }

int confinement_check_settings(const struct config *settings, struct error *error);

/* Before any thread is started. Connections are confined if `is_needed`, or the settings say so. */
void confinement_set_up(const struct config *settings, bool is_needed, const char *state_directory);

/* The rest may be called on any thread, but not on the loop: a path may lead into the mount. */

bool confinement_holds(const struct config *connection);

/* Fails with EACCES if the connection may not use the path, which need not exist, and may be NULL.
 * `key` is what the config calls it. Links can change, so ask at each use. */
int confinement_check(const struct config *connection, const char *key, const char *path,
                      struct error *error);

/* The same for a file that has been opened, which no change of links can deceive. */
int confinement_check_opened(const struct config *connection, const char *key, const char *path,
                             int fd, struct error *error);
