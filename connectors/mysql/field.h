/* A MySQL column, as both the binlog and a CREATE TABLE describe it. */
#pragma once

#include "core/model/schema.h"

enum field_type {
    FIELD_TINYINT,
    FIELD_SMALLINT,
    FIELD_MEDIUMINT,
    FIELD_INT,
    FIELD_BIGINT,
    FIELD_YEAR, /* an integer */
    FIELD_BIT,  /* an unsigned integer */
    FIELD_DECIMAL,
    FIELD_FLOAT,
    FIELD_DOUBLE,
    FIELD_DATE,
    FIELD_TIME,
    FIELD_DATETIME,
    FIELD_TIMESTAMP,
    FIELD_CHAR,
    FIELD_VARCHAR,
    FIELD_TINYTEXT,
    FIELD_TEXT,
    FIELD_MEDIUMTEXT,
    FIELD_LONGTEXT, /* also MariaDB's JSON */
    FIELD_BINARY,
    FIELD_VARBINARY,
    FIELD_TINYBLOB,
    FIELD_BLOB,
    FIELD_MEDIUMBLOB,
    FIELD_LONGBLOB,
    FIELD_ENUM, /* text: the label */
    FIELD_SET,  /* text: the labels, with commas between */
    FIELD_JSON,
    /* Binary, as SELECT gives it: the SRID and the WKB. In the order of the binlog's subtypes. */
    FIELD_GEOMETRY,
    FIELD_POINT,
    FIELD_LINESTRING,
    FIELD_POLYGON,
    FIELD_MULTIPOINT,
    FIELD_MULTILINESTRING,
    FIELD_MULTIPOLYGON,
    FIELD_GEOMETRYCOLLECTION,
    FIELD_VECTOR, /* binary */
    /* MariaDB's, which are text, and which the binlog describes as BINARY. */
    FIELD_UUID,
    FIELD_INET4,
    FIELD_INET6,
};

struct field {
    char *name;
    enum field_type type;
    /* The characters of a char or varchar, the bytes of a binary or varbinary, the digits of a
     * decimal, the bits of a bit, the dimensions of a vector; else 0. */
    unsigned length;
    unsigned scale;   /* the digits after the point, of a decimal or a time; else 0 */
    bool is_unsigned; /* only ever of the five integer types */
    bool not_null;
    unsigned key_rank;
    GStrv labels; /* of an enum or a set, in UTF-8 */
    /* Of text, enums and sets; NULL if unknown. A bare charset's name stands for its default
     * collation. utf8 is spelled utf8mb3. */
    char *collation;

    /* The binlog does not tell these. */
    bool is_generated;
    unsigned reads;  /* field_name_bit of each word in its expression */
    bool is_virtual; /* generated, and not stored */
    /* Virtual, and dependent on who reads it, or when: on a time zone, say. The binlog and a copy
     * would disagree, so a source leaves it out of both. */
    bool is_unsteady;
    bool is_auto_increment;
    bool is_nonnegative;     /* an UNSIGNED decimal, float or double */
    bool rounds;             /* a float(m,d) or a double(m,d)... */
    unsigned rounded_digits; /* ...with this m... */
    unsigned rounded_scale;  /* ...and this d */
};

/* Frees the strings. */
void field_clear(struct field *field);

/* An array of struct field that owns their strings. */
GArray *fields_new(void);
/* Appends a copy of the field. */
void fields_add(GArray *fields, const struct field *field);
/* The place of the field with that name, in any letter case, or -1. */
int fields_find(const GArray *fields, const char *name);
void fields_remove_unsteady(GArray *fields);

static inline struct field *fields_at(const GArray *fields, size_t place)
{
    return &g_array_index(fields, struct field, place);
}

/* NULL if there is none. */
static inline struct field *fields_named(const GArray *fields, const char *name)
{
    int place = fields_find(fields, name);

    return place >= 0 ? fields_at(fields, (size_t)place) : NULL;
}

/* Names of columns, indexes and constraints are the same in any letter case. */
bool field_names_match(const char *a, const char *b);
bool field_has_charset(const struct field *field, const char *charset);
/* Whether the other's labels start with all of the field's. */
bool field_labels_start(const struct field *field, const struct field *other);

/* Knows the names that field_type_name gives, in any letter case, and no synonyms. */
bool field_type_by_name(struct slice name, enum field_type *type);
/* A bit, chosen by the name in any letter case. */
unsigned field_name_bit(const char *name);

/* The type as `columns` shows it and CREATE TABLE takes it: `smallint unsigned`, `varchar(45)`,
 * `enum('a','b')`. The caller frees it. */
char *field_type_name(const struct field *field);

/* The same as the servers show it, with a ? for each character beyond U+FFFF in a label. */
char *field_type_as_shown(const char *type_name);

/* A schema with these columns, not yet sealed. */
struct schema *fields_to_schema(const char *database, const char *name, const GArray *fields);

/* The extent borrows the field's labels. */
void field_measure(const struct field *field, struct extent *extent);
/* The same for a column that fields_to_schema has made. An enum counts as text of its length. */
void field_measure_column(const struct schema *schema, const struct column *column,
                          struct extent *extent);

/* Reads a column's type name back; false if it is unknown. The field borrows the collation, and
 * the caller frees only its labels. */
bool field_from_column(const struct column *column, struct field *field);
/* As knows_type in struct connector. */
bool field_knows_type(const struct schema *schema, const struct column *column);
