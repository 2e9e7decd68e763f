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
    /* Gives the column that type, unless it has one that holds all its values. The values that it
     * has either fit that exactly, or there are none. */
    ALTER_RETYPE,
    ALTER_RELAX,  /* lets the column be null; `table` may lack it */
    ALTER_RENAME, /* from `old_name`, if the table has that and not the new one */
    ALTER_DROP,   /* a column that `table` lacks, and the indexes that have it */
    ALTER_REKEY,  /* gives an empty table the key of `table`, or none, as a created one has it */
    /* Only between like engines. The drop is only of a column that is generated on the target. */
    ALTER_ADD_COMPUTED,
    ALTER_DROP_COMPUTED,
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
