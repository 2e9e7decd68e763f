/* The counters of SQLite's AUTOINCREMENT columns. Any other rowid follows the rows by itself. */
#pragma once

#include "core/engine/counter.h"

extern const struct counter_ops lite_counter_ops;
