/* How SQLite stores a value, which depends on its column's affinity. */
#pragma once

#include "connectors/sqlite/database.h"
#include "core/model/datum.h"

enum affinity {
    AFFINITY_NONE,
    AFFINITY_TEXT,
    AFFINITY_NUMERIC, /* INTEGER stores values in the same way */
    AFFINITY_REAL,
};

enum affinity lite_affinity(const char *declared_type, bool is_strict);

/* The declared type that keeps every value of the column as it is. It may be empty. */
const char *lite_type_to_create(const struct column *column);

/* The values of a type that such a column keeps. */
struct extent lite_measure(enum value_type type, enum affinity affinity);

/* A value as it is bound, and as it compares equal to what is read back. */
struct stored {
    int class; /* SQLITE_NULL, SQLITE_INTEGER, ... */
    union {
        int64_t integer;
        double real;
        struct slice bytes;
    };
};

/* A blob is appended to `blobs`, which must have room for it so that earlier ones stay in place. */
struct stored lite_store(enum value_type type, enum affinity affinity, struct value value,
                         GString *blobs);
/* Valid until the statement's next step. */
struct stored lite_stored_in(sqlite3_stmt *statement, int column);

/* A column may hold a value of any class. Text that is not UTF-8 is taken for a blob. `text` is
 * empty, and may come to hold the result. */
struct datum lite_datum(struct stored stored, GString *text);

/* Returns SQLite's code. The bytes must last until the statement has run. */
int lite_bind(sqlite3_stmt *statement, int parameter, struct stored value);
void lite_put_literal(struct stored value, GString *sql);
/* Appends bytes that are the same for equal values, and only for those. */
void lite_put_identity(struct stored value, GString *out);
