/* MySQL and MariaDB as a target. */
#pragma once

#include "core/engine/target.h"

extern const struct target_ops mysql_target_ops;
