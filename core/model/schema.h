/* A table's name and columns at one time. Immutable once sealed, and shared by reference. */
#pragma once

#include "core/base/bytes.h"

/* How to read a value's canonical text. The numbers are stored in the log. */
enum value_type {
    TYPE_TEXT = 0,      /* also every type that has no better description */
    TYPE_BOOLEAN = 1,   /* t, f */
    TYPE_INTEGER = 2,   /* -12 */
    TYPE_FLOAT = 3,     /* 1.5e+20, NaN, -Infinity */
    TYPE_DECIMAL = 4,   /* 19.90, NaN, Infinity */
    TYPE_MONEY = 5,     /* -$4,321.09 */
    TYPE_BINARY = 6,    /* \x00ff */
    TYPE_JSON = 7,      /* the document */
    TYPE_DATE = 8,      /* 2027-01-02, 0753-04-21 BC, infinity */
    TYPE_TIME = 9,      /* 08:30:00.5 */
    TYPE_TIME_TZ = 10,  /* 08:30:00.5+02 */
    TYPE_DATETIME = 11, /* 2027-01-02 08:30:00.5 */
    TYPE_INSTANT = 12,  /* 2027-01-02 08:30:00.5+00, always in UTC */
    TYPE_COUNT,
};

struct column {
    char *name;
    char *type_name;      /* as the source declares it */
    enum value_type type; /* of the elements, if this is an array */
    char array_delimiter; /* between the elements in {1,2}; 0 if this is no array */
    bool not_null;
    unsigned key_rank; /* its place in the key, from 1; 0 if outside it */

    struct slice json_name; /* "name": */
};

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

struct schema {
    char *dialect; /* the connector whose SQL the type names and expressions are in */
    char *namespace;
    char *name;
    GArray *columns;      /* struct column */
    GArray *computed;     /* struct computed_column */
    GArray *custom_types; /* struct custom_type, each after those that it needs */

    /* Set by schema_seal. */
    char *label;       /* namespace.name, for people and globs */
    char *identity;    /* equal for two schemas if and only if they name the same table */
    uint64_t table_id; /* a hash of `identity`, never 0 */
    bool has_key;
    GString *encoded;
    uint64_t fingerprint;    /* a hash of `encoded` */
    GString *json;           /* holds the slices */
    struct slice json_table; /* "schema":"…","table":"…" */
};

/* The caller appends to the arrays, which take over the strings, and then seals. */
struct schema *schema_new(const char *dialect, const char *namespace, const char *name);
struct schema *schema_seal(struct schema *schema);

/* Reads `encoded` back. Returns NULL if the bytes are not a schema. */
struct schema *schema_decode(struct slice encoded);

struct schema *schema_ref(const struct schema *schema);
void schema_unref(void *schema);

typedef struct schema schema_ref_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(schema_ref_t, schema_unref)

/* The `identity` of a table. The caller frees it. */
char *schema_identity(const char *namespace, const char *name);

static inline const struct column *schema_column(const struct schema *schema, size_t index)
{
    return &g_array_index(schema->columns, struct column, index);
}
