/* The account that the daemon runs as. Started by root on a state directory that is another's,
 * it becomes that other, and is root again only to mount. Otherwise these do nothing. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>

/* Before anything in the state directory is touched, and before any thread is started. */
int account_assume(const char *state_directory, struct error *error);
bool account_is_assumed(void);

/* Around the mount. After the second, there is no way back to root. */
void account_borrow_root(void);
void account_give_up_root(void);
