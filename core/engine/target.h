/* Writing to an engine. A failure of the class ERROR_CONFLICT or ERROR_RETRY calls for a rollback;
 * after any other, the target is only good for closing.
 *
 * Every schema here is a projection (core/rules/projection.h): it has the target's names, and each
 * column its extent. A column that is not native is no array, money or time with a zone. */
#pragma once

#include "core/engine/alteration.h"
#include "core/engine/connector.h"
#include "core/log/block.h"

/* The tables in which a target holds the truth about its appliers' progress. No source shows them.
 * (thread_id, source_id, trx_id, internal_id), with the key source_id */
#define POSITION_TABLE "$GRADELY_APPLY_POSITION$"
/* (source_id, table_schema, table_name, log_id, trx_id, internal_id), with the first three as key
 */
#define COPY_STATE_TABLE "$GRADELY_COPY_STATE$"
#define OWN_TABLES_GLOB "$GRADELY_*$"

struct target;

struct target_setup {
    const struct config *connection;
    const struct checkpoint *checkpoint; /* of the channel, whose source may be of any engine */
    bool fires_triggers;                 /* else they must not fire, or the table is refused */
    /* It writes as any client does, and only inserts: foreign keys act, a trigger may drop a row,
     * and there is no checkpoint and no table of the position. */
    bool is_application;
};

/* A target's table, bound to one schema. A connector's own struct starts so. */
struct target_table {
    struct schema *schema;
    bool exists;
    /* If it exists, what each of the schema's columns has room for there. The connector owns it,
     * and leaves it NULL if no value needs checking. */
    struct extent *extents;
    bool has_extra_columns; /* whose values a delete and an insert would not carry over */
    bool runs_triggers;     /* so every change, to any table, must come singly and in order */
    bool keeps_collations;  /* it compares text just as the source does */
    GStrv ancestors;        /* NULL, or the identities of the tables that it is a partition of */
    /* NULL, or assignments, each after a comma, that keep columns from updating themselves. */
    const char *pinned;
    bool upserts; /* set by an application: an insert updates the row that has its key */
};

struct row_change {
    struct target_table *table;
    struct change change;
};

/* What write_set takes, and how many rows that must affect. */
struct row_set {
    struct target_table *table;
    enum op op;
    const struct slice *rows;
    size_t count;
    uint64_t expected;
};

struct sql_result {
    GPtrArray *rows;   /* if not NULL, gets each row as a GStrv, with "" for null */
    uint64_t affected; /* rows that were inserted, deleted or matched */
};

static inline GPtrArray *sql_rows_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
}

/* What an engine says in its own way. Each is empty where it needs no saying. */
struct sql_words {
    const char *begin;     /* a transaction that will write; ends in ; */
    const char *lock_rows; /* ends a SELECT */
    /* Statements, ending in ;. The first follows `begin` and keeps other appliers from numbering a
     * position row. The second follows the COMMIT. */
    const char *start_turn;
    const char *end_turn;
    const char *start_hex; /* around a binary column, to read it as hex digits */
    const char *end_hex;
    /* Gives the namespace, the table and the name of each foreign key that changes its rows. */
    const char *list_cascades;
    /* Has foreign keys act in a session that fires triggers. NULL if they cannot. */
    const char *let_keys_act;
};

struct target_ops {
    /* Creates the tables of the position if need be, in the connection's apply_position_schema. In
     * the session foreign keys do not act, and a COMMIT that has returned is durable. */
    struct target *(*open)(struct task *task, const struct target_setup *setup,
                           struct error *error);
    void (*close)(struct target *target);

    /* For the SQL that is the same on every engine: the position's, and cascades. */

    struct sql_words words;
    /* Runs statements that are separated by ;. `result` may be NULL, and is of the last. A taken
     * key is EEXIST, and a deadlock is of the class ERROR_RETRY. */
    int (*run)(struct target *target, const char *sql, struct sql_result *result,
               struct error *error);
    /* Also succeeds outside a transaction. */
    int (*rollback)(struct target *target, struct error *error);
    void (*put_text)(struct target *target, const char *text, GString *sql);
    void (*put_name)(struct target *target, const char *name, GString *sql);
    void (*put_table)(struct target *target, const char *namespace, const char *name, GString *sql);
    /* Appends a value of the table's column, to be assigned to it or compared with it. */
    void (*put_value)(struct target *target, const struct target_table *table, size_t column,
                      struct slice text, GString *sql);

    /* Fails with ERROR_CONFLICT if the table exists and cannot take the schema's rows exactly, and
     * with ELOOP if it is the source's own. */
    struct target_table *(*open_table)(struct target *target, const struct schema *schema,
                                       struct error *error);
    /* For an application: the columns that can be written, or NULL if there is no such table. One
     * that takes any type has an empty `type_name`. Without a namespace, the session's counts. */
    int (*describe_table)(struct target *target, const char *namespace, const char *name,
                          struct schema **described, struct error *error);
    void (*close_table)(struct target_table *table);
    /* Outside a transaction: makes what create_table will need, or without a trail only checks.
     * Where DDL commits by itself, this makes the whole table, and marks that. Safe to repeat. */
    int (*prepare_to_create)(struct target *target, const struct schema *schema, const char *trail,
                             struct error *error);

    /* Outside a transaction. A failure leaves none open. */
    int (*alter)(struct target *target, const struct alteration *alteration, struct error *error);

    bool has_one_writer; /* so a second connection cannot write while the first does */

    /* Whether a place in a trail is this target's namespace. Returns 1 or 0, or -1. This and `mark`
     * are NULL for an engine that is no source. */
    int (*is_place)(struct target *target, const char *namespace, const char *place,
                    struct error *error);

    /* Starts a transaction that only reads, and sees the target as it is now. `rollback` ends it.
     */
    int (*start_reading)(struct target *target, struct error *error);
    /* Calls `take` for each row that meets the condition, which may be NULL, in bounded memory,
     * until it fails, which is fatal. It must not use the target. A row has the schema's columns,
     * each as canonical text of the column's type as far as the target's value can be one. With
     * `locks` they stay as they are until the commit. */
    int (*read_rows)(struct target *target, struct target_table *table, const char *condition,
                     bool locks, int (*take)(void *data, struct slice row, struct error *error),
                     void *data, struct error *error);

    /* Whether an existing table's column takes only JSON, which it may respell. May be NULL. */
    bool (*holds_json)(const struct target_table *table, size_t column);

    /* How many tables a transaction should write at most, where there is a choice. May be NULL. */
    uint64_t (*most_tables)(const struct target *target);

    /* The rest is for use inside a transaction, and none of it may commit. */

    /* Tells a channel on this target the trail of the changes that follow in the transaction. It
     * locks nothing that another connection needs. */
    int (*mark)(struct target *target, const char *trail, struct error *error);

    /* A new table gets its key and indexes once it has been loaded. Either may be NULL. */
    int (*create_table)(struct target *target, const struct schema *schema, struct error *error);
    int (*create_key)(struct target *target, const struct schema *schema, struct error *error);
    /* Returns 1 or 0, or -1. */
    int (*has_rows)(struct target *target, struct target_table *table, struct error *error);
    int (*empty_table)(struct target *target, struct target_table *table, struct error *error);

    /* Loads rows in the bulk format, or as a native snapshot gives them. If these are NULL, a copy
     * goes through write_set. */
    int (*start_load)(struct target *target, const struct schema *schema, bool is_native,
                      struct error *error);
    int (*load)(struct target *target, struct slice rows, struct error *error);
    int (*finish_load)(struct target *target, struct error *error);

    /* Inserts, updates or deletes the rows in any order, and says how many the table lost, gained
     * or changed. In one update no key changes and the same columns are absent in every row.
     * A row of a table without a key is deleted as often as it is given. */
    int (*write_set)(struct target *target, struct target_table *table, enum op op,
                     const struct slice *rows, size_t count, uint64_t *affected,
                     struct error *error);

    /* As target_write_set for each in turn, in fewer round trips. `failed` gets the first that
     * fails. May be NULL. */
    int (*write_sets)(struct target *target, const struct row_set *sets, size_t count,
                      size_t *failed, struct error *error);

    /* Makes the changes in order. Each must affect one row, or it fails with target_miscount.
     * `failed` gets the first that fails. */
    int (*write_rows)(struct target *target, const struct row_change *changes, size_t count,
                      size_t *failed, struct error *error);
};

/* Both fail with ERROR_CONFLICT unless the set has affected the rows expected. */
int target_check_set(const struct row_set *set, uint64_t affected, struct error *error);
int target_write_set(const struct target_ops *ops, struct target *target, const struct row_set *set,
                     struct error *error);

/* For read_rows: passes on the lines of the bulk format that `lines` holds. */
int target_pass_lines(const struct schema *schema, struct slice lines,
                      int (*take)(void *data, struct slice row, struct error *error), void *data,
                      struct error *error);

/* Finds two columns whose names are the same once `fold`, such as g_utf8_strdown, has had them.
 * Returns the later one's, or NULL. */
const char *target_find_twins(const struct schema *schema, char *(*fold)(const char *, gssize),
                              const char **earlier);

/* Failures that read the same on every engine. All are of the class ERROR_CONFLICT. */

/* A change has affected this many rows, and not one. */
int target_miscount(uint64_t affected, struct error *error);
/* `add_column` is the statement that would add it. */
int target_lacks_column(const struct schema *schema, const struct column *column,
                        const char *add_column, struct error *error);
/* The column is of `type_name` on the target, and `remedy` would change that. */
int target_alters_column(const struct schema *schema, const struct column *column,
                         const char *type_name, const char *remedy, struct error *error);
/* The target has a plain column for one that the source computes. */
int target_goes_stale(const struct schema *schema, const struct computed_column *column,
                      struct error *error);
