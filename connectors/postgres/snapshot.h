/* Reading a PostgreSQL source's tables as of a temporary slot's starting point. */
#pragma once

#include "core/engine/snapshot.h"

extern const struct snapshot_ops postgres_snapshot_ops;
