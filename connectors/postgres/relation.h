/* From a Relation message to the schema of the changes that follow it. */
#pragma once

#include "connectors/postgres/types.h"

/* What a Relation message says. */
struct relation {
    uint32_t oid;
    char *namespace;
    char *name;
    bool logs_whole_rows;
    GArray *columns; /* struct shape_column: name and type, and a key_rank of 1 on the identity */
};

/* `memo` is the text of the table's shape, or empty if that is not known. */
struct schema *relation_make_schema(struct types *types, const struct relation *relation,
                                    const char *memo, struct error *error);
