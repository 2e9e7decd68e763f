/* PostgreSQL's sequences: of serial and identity columns, in defaults, and by themselves. */
#pragma once

#include "core/engine/counter.h"

extern const struct counter_ops postgres_counter_ops;
