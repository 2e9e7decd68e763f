/* The definitions of the tables that matter to a channel, as of its place in the binlog, and the
 * foreign keys between them. */
#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/ddl/statement.h"
#include "core/model/selection.h"

struct known_table {
    struct definition *definition;
    /* One that the server gave is of the present, and may not hold before here. */
    struct coordinates since;
    struct coordinates engine_since; /* the same for its engine alone; see present.h */
};

struct dictionary {
    struct client *client;
    const struct selection *chosen;
    GHashTable *tables;  /* schema_identity -> struct known_table */
    GHashTable *settled; /* the same -> its definition if that is known to hold by now, else NULL */

    GHashTable *ahead;    /* the identities of the others */
    GHashTable *children; /* NULL when stale; a parent's identity -> the foreign keys that matter */
};

void dictionary_init(struct dictionary *dictionary, struct client *client,
                     const struct selection *chosen);
void dictionary_clear(struct dictionary *dictionary);

typedef struct dictionary dictionary_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dictionary_t, dictionary_clear)

const struct known_table *dictionary_get(const struct dictionary *dictionary, const char *database,
                                         const char *name);
/* Takes the definition over. With `since` NULL it is known to hold now. */
struct known_table *dictionary_put(struct dictionary *dictionary, struct definition *definition,
                                   const struct coordinates *since);
void dictionary_remove(struct dictionary *dictionary, const char *database, const char *name);
/* Moves on to this place. */
void dictionary_settle(struct dictionary *dictionary, const struct coordinates *place);

/* Asks the server for these tables (struct table_name), and for any unknown table from which a
 * cascade could reach a chosen one. One that is gone or hidden is removed. If `fetched` is not
 * NULL, it gets the identities of all that were found. */
int dictionary_fetch(struct dictionary *dictionary, const struct table_name *names, size_t count,
                     unsigned epoch, GPtrArray *fetched, struct error *error);

/* The identities of all tables whose changes can cascade into a chosen one. The list is the
 * caller's, and its items last until the dictionary changes. */
GList *dictionary_ancestors(struct dictionary *dictionary);
/* Whether a change to the table can cascade into a chosen one. */
bool dictionary_cascades_from(struct dictionary *dictionary, const char *database,
                              const char *name);
/* Adds its cascades to a schema that is not yet sealed. For rows that were written without foreign
 * key checks, only those that reach it from other tables. */
void dictionary_add_cascades(struct dictionary *dictionary, struct schema *schema,
                             bool checks_keys);
