/* `cdcfs --check`: what can be known of a config directory without a state directory or a server.
 */
#pragma once

#include "core/base/error.h"

/* Appends a line to `report` for each sound object, and each mistake to `mistakes`. Fails if there
 * is any. */
int declarations_check(const char *directory, GString *report, GString *mistakes,
                       struct error *error);
