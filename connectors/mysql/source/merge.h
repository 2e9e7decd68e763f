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

/* For a statement that creates a temporary table. */
void merge_take_temporary(struct table_register *tables, const struct statement *statement);
/* Before the outcomes enter the dictionary. If one of the tables has been taken for no MERGE table
 * by a definition from after this statement, every table that could be a part gets a gap. */
int merge_take_ddl(struct table_register *tables, const struct statement *statement,
                   const GArray *outcomes, struct error *error);
