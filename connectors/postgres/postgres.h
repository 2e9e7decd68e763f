/* PostgreSQL 13 and later, as a source and as a target. */
#pragma once

#include "core/engine/connector.h"

extern const struct connector postgres_connector;
