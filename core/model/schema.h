/* A table's name and columns at one time. Immutable once sealed, and shared by reference. */
#pragma once

#include "core/base/bytes.h"
#include "core/model/type.h"

struct column {
    char *name;
    char *type_name;      /* as the source declares it */
    enum value_type type; /* of the elements, if this is an array */
    char array_delimiter; /* between the elements in {1,2}; 0 if this is no array */
    bool not_null;
    unsigned key_rank; /* its place in the key, from 1; 0 if outside it */

    char *collation; /* on MySQL, and where computed columns may depend on it; else NULL */

    struct slice json_name; /* "name": */

    /* Only in a projection, and not encoded. */
    char *source_name; /* if a rule has renamed it; else NULL */
    struct extent extent;
    bool is_native;   /* `type_name` and `collation` are in the target's own SQL */
    bool wants_index; /* cascades find rows by it, and it does not lead the key */
};

/* An expression that depends on the source's locale ends in a comment that names it. */
#define LOCALE_NOTE_START " /* locale: "
#define LOCALE_NOTE_END " */"

/* A column that the source computes, and neither streams nor copies. */
struct computed_column {
    char *name;
    char *type_name;
    char *expression;
    unsigned place; /* how many ordinary columns come before it */
};

/* A type that a like engine needs before it can create the table. */
struct custom_type {
    char *namespace;
    char *type_name;
    char *definition;
};

/* The numbers are stored in the log. */
enum cascade_action {
    CASCADE_NOTHING = 0,
    CASCADE_FOLLOW = 1, /* the child's rows are deleted, or take the new values */
    CASCADE_SET_NULL = 2,
};

struct cascade_end {
    char *namespace;
    char *name;
    GStrv columns;
};

static inline bool cascade_end_is(const struct cascade_end *end, const char *namespace,
                                  const char *name)
{
    return strcmp(end->name, name) == 0 && strcmp(end->namespace, namespace) == 0;
}

/* A foreign key whose actions the source carries out, and does not log. */
struct cascade {
    char *name;
    struct cascade_end parent;
    struct cascade_end child;
    enum cascade_action on_delete;
    enum cascade_action on_update;
    bool is_loose;     /* values may match although their text differs, as under a collation */
    bool feeds_others; /* other columns of the child may be computed from its own */
    bool is_opaque;    /* the child spells the parent's values in another way */
};

struct schema {
    char *dialect; /* the connector whose SQL the type names and expressions are in */
    char *namespace;
    char *name;
    GArray *columns;      /* struct column */
    GArray *computed;     /* struct computed_column */
    GArray *custom_types; /* struct custom_type, each after those that it needs */

    /* struct cascade: those of which this table is the child, and all that a change to it may set
     * off, directly or through other tables */
    GArray *cascades;

    /* Only in a projection, and not encoded: the table has the same names on the source. */
    bool is_in_place;

    /* Set by schema_seal. */
    char *label;       /* namespace.name, for people and globs */
    char *identity;    /* equal for two schemas if and only if they name the same table */
    uint64_t table_id; /* a hash of `identity`, never 0 */
    bool has_key;
    guint key_end; /* no column from this place on is in the key */
    GString *encoded;
    uint64_t fingerprint;    /* a hash of `encoded` */
    GString *json;           /* holds the slices */
    struct slice json_table; /* "schema":"…","table":"…" */

    bool is_shared; /* schema_decode hands it out */
};

/* The caller appends to the arrays, which take over the strings, and then seals. */
struct schema *schema_new(const char *dialect, const char *namespace, const char *name);
struct schema *schema_seal(struct schema *schema);

/* Appends a copy, to a schema that is not yet sealed. */
void schema_add_cascade(struct schema *schema, const struct cascade *cascade);

/* Reads `encoded` back. Returns NULL if the bytes are not a schema. Equal ones are the same object,
 * so that each reader of a log with many tables does not hold them all again. */
struct schema *schema_decode(struct slice encoded);
/* A copy of what is encoded, for the caller alone to fill in the rest. */
struct schema *schema_copy(const struct schema *schema);

/* Whether all its names and definitions are, which decoding takes on trust. */
bool schema_is_utf8(const struct schema *schema);

struct schema *schema_ref(const struct schema *schema);
void schema_unref(void *schema);

typedef struct schema schema_ref_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(schema_ref_t, schema_unref)

/* The `identity` of a table. The caller frees it. */
char *schema_identity(const char *namespace, const char *name);
/* The reverse. The caller frees both names. False if the text is no identity. */
bool schema_split_identity(const char *identity, char **namespace, char **name);

/* The place of the column with exactly that name, or -1. */
int schema_find_column(const struct schema *schema, const char *name);

/* NULL if it has none of that name. */
const struct computed_column *schema_find_computed(const struct schema *schema, const char *name);

/* The expression without its note on the locale. */
struct slice computed_column_formula(const struct computed_column *column);

/* Whether their custom types are defined alike. */
bool schema_has_same_types(const struct schema *a, const struct schema *b);

/* False for an extension's type, and a table's. */
bool custom_type_is_spelled_out(const struct custom_type *type);
/* Whether a type of that name and definition may take or spell values otherwise than this one.
 * Enums differ only in what they take, and an extension's types are its own affair. */
bool custom_type_differs(const struct custom_type *type, const char *definition);
/* Whether `new` has a type that differs so from its namesake in `old`. */
bool schema_redefines_types(const struct schema *old, const struct schema *new);

/* An enum's labels as SQL literals with ", " between. Without data for any other type. */
struct slice custom_type_labels(const struct custom_type *type);

static inline const struct column *schema_column(const struct schema *schema, size_t index)
{
    return &g_array_index(schema->columns, struct column, index);
}

static inline const struct cascade *schema_cascade(const struct schema *schema, size_t index)
{
    return &g_array_index(schema->cascades, struct cascade, index);
}
