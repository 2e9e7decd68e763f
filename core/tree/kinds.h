/* Every kind of object in the tree. */
#pragma once

#include "core/tree/object.h"

extern const struct kind root_kind;
extern const struct kind connection_kind;
extern const struct kind channel_kind;
extern const struct kind table_kind;
extern const struct kind group_kind;
extern const struct kind graph_kind;
extern const struct kind applier_kind;
extern const struct kind service_kind;
