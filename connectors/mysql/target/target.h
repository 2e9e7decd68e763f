/* MySQL and MariaDB as a target. This is what its parts share. */
#pragma once

#include "connectors/mysql/ddl/definition.h"
#include "connectors/mysql/grants.h"
#include "core/engine/target.h"

extern const struct target_ops mysql_target_ops;

/* Invisible columns that a created table gets where the server cannot do with the source's key. */
#define KEY_HASH_COLUMN "cdcfs_key_hash"
#define ROW_ID_COLUMN "my_row_id"

#define ROW_PRIVILEGES "SELECT, INSERT, UPDATE, DELETE"

struct target {
    struct client *client;
    struct charsets *charsets; /* NULL until rows are read */
    GString *sql;
    char *copy_state_table; /* quoted */
    bool fires_triggers;
    bool is_application;
    bool is_source;
    bool may_be_unflushed; /* something has been written since the last durable commit */
    bool may_not_flush;
    bool has_seen_warning;
    GHashTable *collations;   /* name -> whether the server has it */
    GHashTable *folded_names; /* a table's label in lower case -> as it came first */
};

enum literal_form {
    LITERAL_NUMBER,
    LITERAL_FLOAT,
    LITERAL_DOUBLE,
    LITERAL_TEMPORAL,
    LITERAL_TEXT,
    LITERAL_BYTES,
    LITERAL_JSON,
};

/* The target's column for one of the schema's. */
struct bound_column {
    const struct field *field;
    const struct column *source;
    char *name; /* quoted */
    enum value_type type;
    enum literal_form form;
    bool is_loose; /* its collation takes some values as equal that the source tells apart */
    bool leads_index;
    int rounds_to; /* the d of a float(m,d), or -1 */
};

struct bound_table {
    struct target_table table;
    struct definition *definition;
    char *name; /* quoted */
    struct bound_column *columns;
    size_t column_count;
    GString *insert_head; /* the written columns and VALUES */
    GString *pinned;      /* as target_table has it; also renews the key's hash */
    bool has_key_hash;
    GHashTable *loose_indexes; /* the name of a unique index -> a loose column in it */
    bool has_unique_key;       /* an index that lets no key of the source's occur twice */
    bool needs_value_check;
};

static inline struct bound_table *bound_table(struct target_table *table)
{
    return (struct bound_table *)table;
}

/* durable.c */
/* Outside a transaction: returns once a power failure could not undo any commit so far. */
int durable_flush(struct target *target, struct error *error);

/* error.c */
/* Rewrites the error of a statement that may have held values. `table` may be NULL. */
int refusal_explain(const struct target *target, const struct bound_table *table,
                    struct error *error);
/* Makes a conflict of a warning; with `is_latest`, the server still has its text. */
int refusal_of_warning(struct target *target, const struct bound_table *table, bool is_latest,
                       struct error *error);

/* table.c */
struct target_table *binding_open(struct target *target, const struct schema *schema,
                                  struct error *error);
int binding_describe(struct target *target, const char *namespace, const char *name,
                     struct schema **described, struct error *error);
void binding_close(struct target_table *table);

/* column.c */
int binding_take_columns(struct target *target, struct bound_table *table, struct error *error);
/* Whether the field's type holds every value of the source's column. */
bool binding_holds(const struct field *field, const struct column *source);

/* type.c */
/* What a created table has for one of the schema's columns. */
struct column_type {
    char *name;
    char *collation; /* or NULL */
    bool is_string;  /* of a type that has a long counterpart */
    uint64_t width;  /* the most characters or bytes of such a string, or 0 if it is long */
};

int column_type_choose(struct target *target, const struct column *column, struct column_type *type,
                       struct error *error);
/* Makes a string longtext or longblob. */
void column_type_lengthen(struct column_type *type);
void column_type_put(const struct column_type *type, GString *sql);
void column_type_clear(void *type);
/* The collation of utf8mb4 that tells all texts apart. */
const char *exact_collation(const struct client *client);

/* create.c */
int creation_prepare(struct target *target, const struct schema *schema, const char *trail,
                     struct error *error);
/* What the server's number for a refusal calls for. */
bool creation_wants_long_strings(unsigned refusal);
bool creation_wants_hashed_key(unsigned refusal);
/* Appends a created table's key and the invisible column that it needs, each after ", ". */
int creation_put_key(struct target *target, const struct schema *schema, bool hashes, GString *sql,
                     struct error *error);
/* Runs a CREATE TABLE, and creates its database if need be. */
int creation_run(struct client *client, const char *database, const char *sql, struct error *error);

/* ledger.c */
int ledger_tables_provide(struct target *target, const char *database, struct error *error);

/* literal.c */
void literal_put(const struct bound_column *column, struct value value, GString *sql);
/* Checks what extents cannot express. Returns how many values are the empty one that an enum gets
 * for a wrong label, or -1. */
int literal_check_row(const struct bound_table *table, struct slice row, struct error *error);

/* json.c */
void literal_put_json(struct slice document, GString *sql);

/* match.c */
/* Whether `=` and an index serve for the column, perhaps finding too much. */
bool match_is_direct(const struct bound_column *column);
/* Appends the condition for the row's key, or without one, for all of its values. */
void match_put_row(const struct bound_table *table, struct slice row, GString *sql);
/* Appends an expression for a hash of the row's values, or with NULL, of the table's columns. */
void match_put_digest(const struct bound_table *table, const struct slice *row, GString *sql);

/* pipeline.c */
/* Statements that go to the server many at a time. Each is appended to the target's `sql`, and then
 * ended. */
struct pipeline {
    struct target *target;
    bool each_affects_one;
    void (*take_rows)(void *data, MYSQL_RES *rows); /* may be NULL if no statement gives any */
    void *data;

    uint64_t affected;
    size_t done; /* statements that have succeeded */
    GArray *pending;
    size_t start; /* of the statement that is being appended */
};

struct pipeline pipeline_new(struct target *target);
void pipeline_clear(struct pipeline *pipeline);

typedef struct pipeline pipeline_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pipeline_t, pipeline_clear)

/* The statement must cause exactly that many warnings. */
int pipeline_end_statement(struct pipeline *pipeline, const struct bound_table *table,
                           unsigned warnings, struct error *error);
int pipeline_flush(struct pipeline *pipeline, struct error *error);

/* A statement with a list of rows. */
struct row_list {
    const char *head;
    void (*put_item)(const struct bound_table *table, struct slice row, GString *sql);
    const char *separator;
    const char *tail;
    size_t most_items;
    size_t enough_bytes; /* a statement ends with the item that reaches them */
};

/* Adds as many such statements as the rows need. */
int pipeline_add_list(struct pipeline *pipeline, const struct bound_table *table,
                      const struct row_list *list, const struct slice *rows, size_t count,
                      struct error *error);

/* change.c */
/* Appends the written values in parentheses. */
void change_put_values(const struct bound_table *table, struct slice row, GString *sql);
/* Adds the statement for a single change. */
int change_add(struct pipeline *pipeline, const struct bound_table *table,
               const struct change *change, struct error *error);
int changes_write(struct target *target, const struct row_change *changes, size_t count,
                  size_t *failed, struct error *error);

/* set.c */
int rowset_write(struct target *target, struct target_table *table, enum op op,
                 const struct slice *rows, size_t count, uint64_t *affected, struct error *error);

/* keyless.c */
int keyless_delete(struct target *target, struct bound_table *table, const struct slice *rows,
                   size_t count, uint64_t *affected, struct error *error);
