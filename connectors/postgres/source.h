/* PostgreSQL as a source: one connection streams, and one asks about the catalog. */
#pragma once

#include "core/engine/source.h"

extern const struct source_ops postgres_source_ops;
