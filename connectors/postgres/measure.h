/* From the names that PostgreSQL gives its types to the values that they have room for. */
#pragma once

#include "core/model/schema.h"

/* `timestamp(3) with time zone` without its `(3)`. The caller frees it. */
char *measure_without_modifier(const char *type_name);

/* Takes a name as format_type writes it, of no domain and no array. Returns whether the type keeps
 * every value of the extent as it is; one that is unknown is measured as text, and may not. */
bool measure_postgres_type(const char *type_name, struct extent *extent);

/* Looks through domains and one array; the elements of an array's elements are not described. The
 * caller frees the name. */
char *measure_base_name(const struct schema *schema, const char *type_name);

/* As measure_column in struct connector. */
void measure_postgres_column(const struct schema *schema, const struct column *column,
                             struct extent *extent);
