/* What the formats of other products, Debezium and Canal, say about a source and its types. */
#pragma once

#include "core/base/config.h"
#include "core/model/schema.h"

/* Types that those tell apart, beyond a column's extent. Each comment gives the canonical text. */
enum flavor {
    FLAVOR_PLAIN,
    FLAVOR_UUID,
    FLAVOR_XML,
    FLAVOR_ENUM,       /* a label */
    FLAVOR_SET,        /* labels, with commas between */
    FLAVOR_YEAR,       /* an integer */
    FLAVOR_BITS,       /* an integer */
    FLAVOR_BIT_STRING, /* 0101 */
    FLAVOR_INTERVAL,   /* P1Y2M3DT4H5M6.7S */
    FLAVOR_PAIRS,      /* "a"=>"1", "b"=>NULL */
    FLAVOR_TREE_PATH,  /* a.b.c */
    FLAVOR_POINT_TEXT, /* (1.5,2) */
    FLAVOR_GEOMETRY,   /* binary: the SRID in four bytes, and then WKB; all little-endian */
    FLAVOR_POINT,      /* likewise */
    FLAVOR_VECTOR,     /* binary: 32-bit floats, little-endian */
    FLAVOR_COUNT,
};

struct nature {
    enum flavor flavor;
    unsigned bits; /* of FLAVOR_BITS and FLAVOR_BIT_STRING; 0 if there is no limit */
    GStrv labels;  /* of FLAVOR_ENUM and FLAVOR_SET; the caller frees them */
};

/* A field of Debezium's `source` block. A list of them ends with a NULL name. */
struct origin_field {
    const char *name;
    const char *type; /* Kafka Connect's */
    bool is_optional;
};

struct peer_ops {
    /* Fills in a nature that is all zeros, of a column of one of its own schemas; of an array,
     * that of the elements. */
    void (*describe)(const struct schema *schema, const struct column *column,
                     struct nature *nature);

    /* The database that a checked connection's namespaces are in. The caller frees it. The call is
     * NULL if they are databases themselves. */
    char *(*database)(const struct config *connection);

    /* The fields that follow `table`, and their values at a position, each as ,"name":value */
    const struct origin_field *origin_fields;
    void (*put_origin)(const char *position, GString *out);

    bool has_canal_types; /* its type names are those that Canal reports */
};
