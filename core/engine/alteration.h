/* One change to a target's table. Each is safe to repeat: where the table is already so, or is not
 * there at all, it does nothing and succeeds. It leaves alone all that it does not name, such as
 * the target's own columns, indexes, defaults and comments. */
#pragma once

#include "core/model/schema.h"

enum alteration_kind {
    /* Creates the custom types that a like engine lacks, and adds the labels that its enums lack.
     */
    ALTER_TYPES,
    /* Adds the column, of the type that a created table would have; it may be null and has no
     * default. */
    ALTER_ADD,
    /* Gives the column that type, which its values fit exactly; unless it has one that holds all
     * the values of that type. */
    ALTER_WIDEN,
    ALTER_RETYPE, /* gives it that type in an empty table */
    ALTER_RELAX,  /* lets the column be null; `table` may lack it */
    ALTER_RENAME, /* from `old_name`, if the table has that and not the new one */
    ALTER_DROP,   /* a column that `table` lacks, and the indexes that have it */
    ALTER_REKEY,  /* gives an empty table the key of `table`, or none, as a created one has it */
    /* Only between like engines. The drop is only of a column that is generated on the target. */
    ALTER_ADD_COMPUTED,
    ALTER_DROP_COMPUTED,
    ALTER_REDEFINE, /* gives the custom types of an empty table the definitions of `table` */
    ALTER_EMPTY,
    ALTER_DROP_TABLE, /* `table` has only its names */
};

struct alteration {
    enum alteration_kind kind;
    const struct schema *table; /* projected, as it is to become */
    const char *column;
    const char *old_name;
    const char *trail; /* to mark it with, as target_ops.mark would */
};

/* The column that ALTER_ADD, ALTER_WIDEN or ALTER_RETYPE is about. */
static inline const struct column *alteration_column(const struct alteration *alteration)
{
    return schema_column(alteration->table,
                         (size_t)schema_find_column(alteration->table, alteration->column));
}

/* The hint for a statement that the target has refused for a reason of its own. */
#define ALTERATION_HINT                                                                            \
    "remove the cause, or change the table yourself, and the applier goes on by itself:  %s"
