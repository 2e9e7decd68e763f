/* Reading the existing rows of MySQL and MariaDB. */
#pragma once

#include "core/engine/snapshot.h"

extern const struct snapshot_ops mysql_snapshot_ops;
