/* SQLite cannot change a column's type, its NOT NULL or a constraint. So the text of the table's
 * CREATE TABLE is edited, which keeps all else that it says, and the table is built anew from it.
 */
#pragma once

#include "connectors/sqlite/database.h"

struct blueprint {
    GString *head;    /* up to the opening parenthesis */
    GPtrArray *items; /* the columns, and then the constraints; each an array of tokens */
    GString *tail;    /* from the closing one */
    bool is_edited;
};

void blueprint_read(struct blueprint *blueprint, const char *sql);
void blueprint_clear(struct blueprint *blueprint);

typedef struct blueprint blueprint_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(blueprint_t, blueprint_clear)

/* A column is given by its place. */
void blueprint_set_type(struct blueprint *blueprint, guint column, const char *type);
void blueprint_allow_null(struct blueprint *blueprint, guint column);
/* `key` is a constraint after a comma, or "". */
void blueprint_set_key(struct blueprint *blueprint, guint column_count, const char *key);
/* Takes out the constraints that would keep DROP COLUMN from dropping it, other than the key. */
void blueprint_release(struct blueprint *blueprint, guint column_count, guint column,
                       const char *name);

/* Inside a transaction. The table keeps its rows, indexes and triggers. */
int lite_rebuild(struct lite *lite, const char *table, const struct blueprint *blueprint,
                 struct error *error);
