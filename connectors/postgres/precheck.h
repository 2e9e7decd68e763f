/* What a PostgreSQL source must offer, and the statements that make it so. */
#pragma once

#include "core/engine/source.h"

void postgres_precheck(struct task *task, const struct source_setup *setup, bool mend,
                       struct precheck *precheck);
