/* SQLite, as a target only. */
#pragma once

#include "core/engine/connector.h"

extern const struct connector sqlite_connector;
