/* What a statement in the binlog does. */
#pragma once

#include "connectors/mysql/ddl/definition.h"

/* A statement, and the session that ran it. */
struct statement_text {
    struct slice sql;     /* UTF-8 */
    const char *database; /* the default one, or "" */
    bool has_ansi_quotes;
    bool has_backslash_escapes;
    bool has_real_as_float;
    bool has_explicit_timestamp_defaults;
    bool is_strict;           /* STRICT_TRANS_TABLES or STRICT_ALL_TABLES */
    bool has_other_types;     /* MariaDB's ORACLE or MAXDB, where DATE or TIMESTAMP is a datetime */
    bool substitutes_engines; /* without NO_ENGINE_SUBSTITUTION */
    /* What an ALTER TABLE does to values if it copies the rows, without an error. */
    bool zeroes_dates;           /* those that its sql_mode does not allow */
    bool shifts_instants;        /* those of an hour that its time zone has twice */
    const struct client *server; /* for what is known of it; never queried */
};

enum statement_kind {
    STATEMENT_BEGIN, /* also XA START */
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,
    STATEMENT_ROLLBACK_TO,
    STATEMENT_XA_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    /* Changes neither rows nor the schema, or must never be shown: accounts, roles, grants and
     * servers; FLUSH, ANALYZE; temporary tables. */
    STATEMENT_HIDDEN,
    STATEMENT_DDL,
    STATEMENT_TRUNCATE,
    /* Changes rows that are not logged as such. So does whatever is not understood. */
    STATEMENT_WRITE,
    STATEMENT_OPTIMIZE,
};

struct table_name {
    char *database;
    char *name;
};

/* An array of struct table_name that owns their texts. */
GArray *table_names_new(void);

struct statement {
    enum statement_kind kind;
    char *name; /* a savepoint's, in lower case; or an XA id, spelled the same wherever it stands */
    /* struct table_name: those that are truncated or optimized, or all that a write may change
     * directly. A write without any may change every table. */
    GArray *tables;
    struct table_name temporary; /* the temporary table that it creates, or NULLs */
    /* The next three are of a write, or of the query in a CREATE TABLE, even a temporary one. */
    GArray *reads; /* struct table_name: what may be a table or a view that it reads */
    /* Each plain word before a parenthesis, in lower case: "now(", or "in (" if they stand apart.
     * Only the server knows which of them are its own. */
    GPtrArray *calls;
    bool calls_other_names; /* quoted or qualified ones, as stored functions have */
    /* The DDL may hold a password, as a federated table's CONNECTION does, or a routine's body that
     * has an account statement. */
    bool may_hold_secret;
    bool is_in_place; /* the DDL names an algorithm that copies no rows */
    /* The next three are of a CREATE or an ALTER TABLE. */
    char *engine;        /* the word after ENGINE, in lower case; or NULL */
    bool may_substitute; /* another engine for that */
    bool may_merge;      /* it has a UNION, or makes a temporary table like another */
};

void statement_read(const struct statement_text *text, struct statement *statement);
void statement_clear(struct statement *statement);

typedef struct statement statement_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(statement_t, statement_clear)

/* What DDL has made of one table's name. */
enum outcome_kind {
    OUTCOME_CREATED, /* it is new and empty, or its rows follow as row events */
    OUTCOME_ALTERED, /* it has the rows that it had, with the same values and null in new columns */
    /* Its rows may have changed unseen: it has come by a rename, a column has been renamed, retyped
     * or added with a value, a partition has gone, and so on. */
    OUTCOME_REWRITTEN,
    OUTCOME_DROPPED,    /* or renamed away */
    OUTCOME_RETARGETED, /* the statement is about a parent, and only a foreign key's names change */
};

struct outcome {
    enum outcome_kind kind;
    struct table_name table;
    /* The new one. NULL if it is dropped, or if the old one is unknown, or the statement is not
     * understood well enough; the table then never counts as merely altered. */
    struct definition *definition;
};

static inline struct outcome *outcome_at(const GArray *outcomes, guint index)
{
    return &g_array_index(outcomes, struct outcome, index);
}

/* Works out the effects of a STATEMENT_DDL, given the definitions that were in force before it, by
 * schema_identity; NULL stands for a table that exists and whose definition is unknown. Returns an
 * array of struct outcome that owns their contents, with at most one for a name. It is empty for
 * DDL about no table, and for DDL that did nothing, as with IF EXISTS.
 */
GArray *statement_outcomes(const struct statement_text *text, GHashTable *definitions);
