/* The counters of MySQL's AUTO_INCREMENT columns. */
#pragma once

#include "core/engine/counter.h"

extern const struct counter_ops server_counter_ops;
