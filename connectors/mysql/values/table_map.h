/* The columns of a TABLE_MAP event, gathered from its many lists. */
#pragma once

#include "connectors/mysql/client.h"

enum logged_type {
    LOGGED_TINYINT = 1,
    LOGGED_SMALLINT = 2,
    LOGGED_INT = 3,
    LOGGED_FLOAT = 4,
    LOGGED_DOUBLE = 5,
    LOGGED_OLD_TIMESTAMP = 7,
    LOGGED_BIGINT = 8,
    LOGGED_MEDIUMINT = 9,
    LOGGED_DATE = 10,
    LOGGED_OLD_TIME = 11,
    LOGGED_OLD_DATETIME = 12,
    LOGGED_YEAR = 13,
    LOGGED_VARCHAR = 15,
    LOGGED_BIT = 16,
    LOGGED_TIMESTAMP = 17,
    LOGGED_DATETIME = 18,
    LOGGED_TIME = 19,
    LOGGED_COMPRESSED_BLOB = 140,
    LOGGED_COMPRESSED_VARCHAR = 141,
    LOGGED_VECTOR = 242,
    LOGGED_JSON = 245,
    LOGGED_DECIMAL = 246,
    LOGGED_ENUM = 247,
    LOGGED_SET = 248,
    LOGGED_BLOB = 252,
    LOGGED_CHAR = 254,
    LOGGED_GEOMETRY = 255,
};

/* The slices are borrowed from the event. */
struct logged_column {
    enum logged_type type;
    /* The type's own bytes, as a little-endian number; of a char, an enum or a set, its size. */
    unsigned details;
    struct slice name;
    bool is_nullable;
    bool is_unsigned;
    unsigned key_rank;
    unsigned collation;
    unsigned subtype;    /* of a geometry; of a vector, its dimensions */
    struct slice labels; /* each with its packed length before it */
};

/* Returns struct logged_column. Takes the bytes, and fails, as layout_parse does. */
GArray *table_map_columns(struct slice bytes, const struct client *server, struct error *error);

/* The error for columns that cannot be. */
int table_map_malformed(struct error *error);
