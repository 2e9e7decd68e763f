/* A graph's `graph.dot`: its sources, channels, appliers and targets, for Graphviz. */
#pragma once

#include "core/tree/object.h"

void drawing_show(struct object *graph, GString *out);
