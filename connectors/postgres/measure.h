/* From the names that PostgreSQL gives its types to the values that they have room for. */
#pragma once

#include "core/model/schema.h"

/* Takes a name as format_type writes it, of no domain and no array. Returns whether the type is
 * one whose values cdcfs understands; any other is measured as text. */
bool measure_postgres_type(const char *type_name, struct extent *extent);

/* As measure_column in struct connector. */
void measure_postgres_column(const struct schema *schema, const struct column *column,
                             struct extent *extent);
