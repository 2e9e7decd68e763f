/* The whole tree at a glance, made from the objects' own `status`. */
#pragma once

#include "core/tree/object.h"

/* The root's `status`: an aligned table. */
void overview_show_table(struct object *root, GString *out);

/* `metrics`: Prometheus text. */
void overview_show_metrics(struct object *root, GString *out);
