/* A user's queries on SQLite. */
#pragma once

#include "core/engine/query.h"

extern const struct query_ops lite_query_ops;
