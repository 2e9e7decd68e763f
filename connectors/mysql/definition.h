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

/* The parser may add members of its own. */
struct definition {
    enum definition_kind kind;
    char *database;
    char *name;
    char *engine; /* in lower case; NULL if the DDL leaves it to the server */
    /* struct field. The key is the primary one, or else, as in the binlog, the first unique index
     * on whole columns that are NOT NULL. */
    GArray *fields;
    GArray *foreign_keys; /* struct foreign_key */
};

void definition_free(void *definition);

typedef struct definition definition_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(definition_t, definition_free)

/* Asks the server with SHOW CREATE TABLE. `found` is NULL if it has no such table. A table that the
 * account may not see is EACCES. */
int definition_fetch(struct client *client, const char *database, const char *name,
                     struct definition **found, struct error *error);

/* All of a definition as text without NUL, for a channel's catalog. The caller frees it. */
char *definition_save(const struct definition *definition);
/* NULL if the text is not one. */
struct definition *definition_load(const char *text);
