/* The part of a config that all mounts must have alike, as a text that shows no value. */
#pragma once

#include "core/base/config.h"

/* Covers the keys other than those in `local`, and of the connection, which may be NULL, where its
 * URL leads. The caller frees the text, which is never empty. */
char *terms_of(const struct config *config, const struct config_key *keys, const char *const *local,
               const struct config *connection);

/* Fails unless `own` are the `shared` ones, there are none yet, or `own` may replace them. That is
 * for a mount that has last `agreed` to just those; NULL if it may not. */
int terms_check(const char *own, const char *shared, const char *agreed, struct error *error);
