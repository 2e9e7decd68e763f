/* A schema's columns in SQL, and whether a target's column can hold a source's exactly. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/model/schema.h"

/* The quoted names, with commas between. The caller frees it. */
char *columns_list(const struct link *link, const struct schema *schema);

/* A column of a target's table. */
struct target_column {
    char *name;      /* quoted */
    char *type_name; /* as declared */
    char *base_name; /* the same, with domains resolved */
    char *cast;      /* that without a modifier, so that what is too long is an error, not cut */
    char *equals;    /* its equality operator */
    bool is_enum;
    bool is_identity; /* GENERATED ALWAYS, so that no UPDATE may set it */
};

/* The length of a varchar(n) that is shorter than the source's, or 0. PostgreSQL drops the blanks
 * at the end of a longer value without a word. */
unsigned column_length_limit(const struct target_column *target, const struct column *source);

/* True also where a value that does not fit makes the server fail, rather than round or cut. */
bool column_holds(const struct target_column *target, const struct column *source);
