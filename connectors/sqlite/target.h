/* SQLite as a target. This is what its parts share. */
#pragma once

#include "connectors/sqlite/value.h"

extern const struct target_ops lite_target_ops;

struct target {
    struct lite *lite;
    bool fires_triggers;
    bool is_application;
    GString *uses;  /* of the statement at hand */
    GString *blobs; /* of the row at hand */
};

struct lite_table {
    struct target_table table;
    enum affinity *affinities;  /* one for each of the schema's columns */
    const char *rowid;          /* a name for it that no column has taken, or NULL */
    bool is_indexed;            /* by its key, or a part of it */
    bool may_resolve_conflicts; /* by itself, with an ON CONFLICT clause */
    char *loose_collation;      /* of a column of the key, or NULL */
    GHashTable *statements;     /* what a prepared statement does -> sqlite3_stmt */
};

static inline struct lite_table *lite_table(struct target_table *table)
{
    return (struct lite_table *)table;
}

/* Whether a row is found by this column. */
static inline bool lite_matches_by(const struct schema *schema, guint column)
{
    return !schema->has_key || schema_column(schema, column)->key_rank > 0;
}

static inline struct stored lite_table_store(const struct lite_table *table, guint column,
                                             struct value value, GString *blobs)
{
    return lite_store(schema_column(table->table.schema, column)->type, table->affinities[column],
                      value, blobs);
}

/* target_table.c */
struct target_table *lite_table_open(struct target *target, const struct schema *schema,
                                     struct error *error);
void lite_table_close(struct target_table *table);
int lite_table_has_rows(struct target *target, struct target_table *table, struct error *error);
int lite_table_empty(struct target *target, struct target_table *table, struct error *error);

/* describe.c */
int lite_describe_table(struct target *target, const char *namespace, const char *name,
                        struct schema **described, struct error *error);

/* create.c */
int lite_create_position_tables(struct target *target, struct error *error);
int lite_check_creatable(struct target *target, const struct schema *schema, const char *trail,
                         struct error *error);
int lite_create_table(struct target *target, const struct schema *schema, struct error *error);
/* Appends the constraint, after a comma. */
void lite_put_key(const struct schema *schema, GString *sql);
int lite_create_indexes(struct target *target, const struct schema *schema, struct error *error);

/* statement.c */

/* Makes one change, to the row at `rowid` unless that is NULL. Returns how many rows it affected,
 * or -1. */
int64_t lite_change(struct target *target, struct lite_table *table, const struct change *change,
                    const int64_t *rowid, struct error *error);

/* write.c */
int lite_write_set(struct target *target, struct target_table *table, enum op op,
                   const struct slice *rows, size_t count, uint64_t *affected, struct error *error);
int lite_write_rows(struct target *target, const struct row_change *changes, size_t count,
                    size_t *failed, struct error *error);
