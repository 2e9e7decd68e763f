/* Whether a server, an account and the chosen tables are fit for capture. */
#pragma once

#include "core/engine/source.h"

void checks_run(struct task *task, const struct source_setup *setup, bool mend,
                struct precheck *precheck);
