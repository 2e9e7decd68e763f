/* MySQL and MariaDB as a source. */
#pragma once

#include "core/engine/source.h"

extern const struct source_ops mysql_source_ops;
