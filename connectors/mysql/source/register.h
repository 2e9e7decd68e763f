/* Keeps a channel's catalog in step with a MySQL source, and logs what happens to its tables: ddl,
 * truncate and gap events. Those go into the log's open transaction. */
#pragma once

#include "connectors/mysql/binlog/query.h"
#include "connectors/mysql/source/dictionary.h"
#include "connectors/mysql/source/progress.h"
#include "core/engine/source.h"

struct table_register {
    const struct source_setup *setup;
    struct source_output output;
    struct progress *progress;
    struct dictionary dictionary;
    struct error flaw; /* of a chosen table that cannot be captured */
    unsigned version;  /* grows whenever a definition may have changed */
    unsigned verdicts; /* how many have been made; see verdicts.h */

    GHashTable *gapped; /* the identities that have a gap in the open transaction */
    GHashTable *flawed;
};

enum register_start {
    REGISTER_IS_NEW,
    REGISTER_RESUMES,
    REGISTER_HAS_JUMPED, /* over changes that are lost */
};

/* Logs a transaction of its own if it finds something new. */
int register_open(struct table_register *tables, struct client *client, enum register_start start,
                  struct error *error);
void register_clear(struct table_register *tables);

/* Before a checkpoint: ties the catalog to it. */
void register_stamp(struct table_register *tables);

/* Starts the log's transaction. */
void register_begin(struct table_register *tables, int64_t time, const struct coordinates *place);

bool register_captures(const struct table_register *tables, const char *database, const char *name);

/* For the first rows of a captured table. If they are not those of the table that is known, that
 * has come or changed unseen, and gets a gap. */
int register_meet(struct table_register *tables, const struct schema *logged, struct error *error);

/* The catalog keeps a word about a name for good. */
void register_note(struct table_register *tables, const char *note, const struct table_name *table);
bool register_has_note(const struct table_register *tables, const char *note,
                       const struct table_name *table);

/* NULL if the catalog lacks the table. */
const struct catalog_entry *register_entry(const struct table_register *tables,
                                           const char *database, const char *name);
/* Takes the server's present definitions of these tables. */
int register_fetch(struct table_register *tables, const struct table_name *names, size_t count,
                   struct error *error);
/* Makes the catalog say what the dictionary does of a statement's tables. */
void register_record(struct table_register *tables, GArray *outcomes);

/* Logs an event, with the table's columns if they are known. */
int register_log(struct table_register *tables, enum op op, const char *database, const char *name,
                 struct slice sql, struct error *error);
/* Logs a gap for the table if it is captured. */
int register_gap(struct table_register *tables, const char *database, const char *name,
                 struct error *error);
/* The same for the tables that cascades reach from it. */
int register_gap_below(struct table_register *tables, const char *database, const char *name,
                       struct error *error);
int register_gap_all(struct table_register *tables, struct error *error);

/* Fails for a table that cannot be captured. */
int register_check_definition(const struct definition *table, struct error *error);
