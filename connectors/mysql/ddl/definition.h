/* A MySQL table as its DDL defines it. The binlog has a table's columns only beside its rows, and
 * its foreign keys never. */
#pragma once

#include "connectors/mysql/client.h"
#include "connectors/mysql/field.h"

struct foreign_key {
    char *name;
    GStrv columns;
    char *parent_database;
    char *parent_name;
    GStrv parent_columns;
    enum cascade_action on_delete;
    enum cascade_action on_update;
};

enum definition_kind {
    DEFINITION_TABLE,
    DEFINITION_VERSIONED_TABLE, /* MariaDB's, WITH SYSTEM VERSIONING */
    DEFINITION_SEQUENCE,
    DEFINITION_VIEW, /* it has no fields */
};

enum index_kind {
    INDEX_PRIMARY,
    INDEX_UNIQUE,
    INDEX_PLAIN,
    INDEX_PERIOD, /* MariaDB's PERIOD FOR: no index, but also a named list of columns */
};

struct index_part {
    char *column;    /* "" for an expression */
    unsigned prefix; /* 0 for the whole value */
};

struct table_index {
    enum index_kind kind;
    char *name;
    GArray *parts; /* struct index_part */
    bool is_named_by_server;
    bool is_hashed; /* USING HASH, in the statement at hand */
};

struct definition {
    enum definition_kind kind;
    char *database;
    char *name;
    char *engine; /* in lower case; NULL if the DDL leaves it to the server */
    /* struct field. The key is the primary one, or else, as in the binlog, the first unique index
     * on whole columns that are NOT NULL. */
    GArray *fields;
    GArray *foreign_keys; /* struct foreign_key */

    /* What it takes to follow later DDL. */
    char *collation;    /* for new columns; NULL if it is the database's */
    GPtrArray *indexes; /* struct table_index, the unique ones in the server's order */
    /* Foreign keys bring indexes that are not listed, and that take up names. */
    bool has_had_foreign_keys;
    bool has_doubtful_indexes; /* so it is unknown which of the unique ones are left */
};

/* It has no fields yet. */
struct definition *definition_new(enum definition_kind kind, const char *database,
                                  const char *name);
struct definition *definition_copy(const struct definition *definition);
void definition_free(void *definition);

typedef struct definition definition_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(definition_t, definition_free)

static inline bool definition_is_table(const struct definition *definition)
{
    return definition->kind == DEFINITION_TABLE || definition->kind == DEFINITION_VERSIONED_TABLE;
}

/* Engines other than InnoDB accept them, and keep only their indexes. */
bool definition_keeps_foreign_keys(const struct definition *table);

/* Of a versioned table: the column that says until when a row was current. NULL if the server has
 * added its own, which only the binlog shows. */
const struct field *definition_row_end(const struct definition *table);

bool definition_is_merge(const struct definition *table);

/* Why the binlog does not tell what becomes of the table's rows, to follow its name; or NULL. */
const char *definition_flaw(const struct definition *table);

static inline bool definition_can_be_captured(const struct definition *table)
{
    return definition_is_table(table) && definition_flaw(table) == NULL;
}

/* Arrays that own their elements' contents. */
GArray *foreign_keys_new(void);
GPtrArray *table_indexes_new(void);
/* Appends an index without parts. */
struct table_index *table_indexes_add(GPtrArray *indexes, enum index_kind kind, const char *name);
void table_index_add_part(struct table_index *index, const char *column, unsigned prefix);

/* Asks the server with SHOW CREATE TABLE. `found` is NULL if it has no such table. A table that the
 * account may not see is EACCES. */
int definition_fetch(struct client *client, const char *database, const char *name,
                     struct definition **found, struct error *error);

/* All of a definition as text without NUL, for a channel's catalog. The caller frees it. */
char *definition_save(const struct definition *definition);
/* NULL if the text is not one. */
struct definition *definition_load(const char *text);
