/* A write through a MERGE table is logged under its name, and changes its parts. Those are MyISAM
 * tables with as many columns. */
#pragma once

#include "connectors/mysql/source/register.h"

/* Returns 1 if a write to `whole` may change `part`, and that is captured; 0; or -1. */
int merge_may_reach(struct table_register *tables, const struct table_name *whole,
                    const struct table_name *part, struct error *error);

/* Returns 1 if a write to `whole` may change any captured table; 0; or -1. */
int merge_may_reach_any(struct table_register *tables, const struct table_name *whole,
                        struct error *error);
/* Logs a gap for each of those. */
int merge_gap_parts(struct table_register *tables, const struct table_name *whole,
                    struct error *error);
