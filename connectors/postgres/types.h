/* From PostgreSQL's types and columns to the core's schemas. */
#pragma once

#include "connectors/postgres/shape.h"

/* Remembers what it has looked up through the link. */
struct types;

struct types *types_new(struct link *sql);
void types_free(struct types *types);
/* Forgets the types that users can alter. */
void types_forget(struct types *types);

/* Gives the type's definition as a schema would have it, or NULL if there is no such type. The
 * caller frees it. */
int types_find_definition(struct link *sql, const char *type_name, char **definition,
                          struct error *error);

/* `columns` are struct shape_column. One without a type name gets it from the server. */
struct schema *types_make_schema(struct types *types, const char *namespace, const char *name,
                                 const GArray *columns, struct error *error);
