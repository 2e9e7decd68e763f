/* A schema's columns in SQL, and whether a target's column can hold a source's exactly. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/model/schema.h"

/* The quoted names, with commas between. The caller frees it. */
char *columns_list(const struct link *link, const struct schema *schema);

/* The type to create for a projection's column. The caller frees it. */
char *column_type_to_create(const struct column *column);
/* What follows that type, which is mostly nothing. The caller frees it. */
char *column_collation_to_create(const struct column *column);

/* A column of a target's table. */
struct target_column {
    char *name;      /* quoted */
    char *type_name; /* as declared */
    char *base_name; /* the same, with domains resolved */
    char *cast;      /* that without a modifier, so that what is too long is an error, not cut */
    char *equals;    /* its equality operator */
    GStrv labels;    /* of an enum, or NULL */
    bool not_null;
    bool is_identity; /* GENERATED ALWAYS, so that no UPDATE may set it */
    bool is_namesake; /* its type has the name of one of the source's, and another definition */

    /* Set by column_match. */
    enum value_type spelling; /* the type that values must be written as */
    bool needs_checks;
    struct extent extent; /* if it does */
};

/* Returns false if the column might alter a value in a way that no check would notice. */
bool column_match(struct target_column *target, const struct column *source);
