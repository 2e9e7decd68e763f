/* MySQL and MariaDB. */
#pragma once

#include "core/engine/connector.h"

extern const struct connector mysql_connector;
