/* PostgreSQL as a target. This is what its parts share. */
#pragma once

#include "connectors/postgres/columns.h"
#include "core/engine/target.h"
#include "core/model/fit.h"

extern const struct target_ops postgres_target_ops;

struct target {
    struct link *link;
    bool is_replica;     /* its changes fire no ordinary trigger, and no cascade */
    bool fires_triggers; /* the applier wants them to */
    bool is_application;
    bool is_decodable; /* its wal_level lets a channel read it */
    unsigned statements_prepared;
    uint64_t most_tables;
    GString *scratch;

    GHashTable *tables;                   /* schema -> the open table that has it */
    const struct postgres_table *loading; /* if it is among those */
    bool has_deferred;                    /* triggers may be waiting for the commit */
};

struct postgres_table {
    struct target_table table;
    char *name;       /* quoted */
    const char *only; /* "ONLY ", unless it is partitioned */
    bool is_indexed;  /* by its key, or a part of it */
    bool may_truncate;
    bool is_respelled;      /* some values need another spelling */
    bool calls_functions;   /* of users, when a row is written */
    bool may_skip_rows;     /* a trigger can suppress a change */
    GArray *columns;        /* struct target_column, one for each of the schema's */
    GHashTable *statements; /* what a prepared statement does -> its name */
    GHashTable *siblings;   /* the target's `tables` */
};

static inline struct postgres_table *postgres_table(struct target_table *table)
{
    return (struct postgres_table *)table;
}

static inline const struct target_column *target_column(const struct postgres_table *table,
                                                        guint index)
{
    return &g_array_index(table->columns, struct target_column, index);
}

static inline struct value spelled(const struct postgres_table *table, guint index,
                                   struct value value)
{
    if (G_UNLIKELY(table->is_respelled))
        value.text = fit_spell(schema_column(table->table.schema, index)->type,
                               target_column(table, index)->spelling, value.text);
    return value;
}

/* Serialises creating schemas, types and position rows among appliers, until the commit. */
#define CREATION_LOCK_SQL "SELECT pg_advisory_xact_lock(hashtext('cdcfs'));"

/* Users' functions find names as in the role's other sessions, and cdcfs only in the catalog. */
#define USERS_PATH_SQL "SET LOCAL search_path TO DEFAULT;"
#define OWN_PATH_SQL "SET LOCAL search_path = pg_catalog, pg_temp;"

/* Follows `pg_attribute a,` and gives the type and the modifier under its domains. */
#define BASE_TYPE_SQL                                                                              \
    "LATERAL (WITH RECURSIVE chain (type, modifier, depth) AS ("                                   \
    "   SELECT a.atttypid, a.atttypmod, 0 UNION ALL SELECT typbasetype, typtypmod, depth + 1"      \
    "   FROM chain JOIN pg_type ON oid = type WHERE typtype = 'd')"                                \
    "  SELECT * FROM chain ORDER BY depth DESC LIMIT 1) base"

/* describe.c */
int describe_set_up(struct link *link, struct error *error);
int describe_table(struct target *target, const char *namespace, const char *name,
                   struct schema **described, struct error *error);

/* position.c */
int position_set_up(struct target *target, const char *namespace, struct error *error);

/* target_table.c */
int table_set_up(struct link *link, struct error *error);
struct target_table *table_open(struct target *target, const struct schema *schema,
                                struct error *error);
void table_close(struct target_table *table);
/* Whether the table with this oid has the column, in a type that holds every one of its values.
 * Returns 1 or 0, or -1. */
int table_holds_column(struct target *target, const char *oid, const struct column *source,
                       struct error *error);
int table_has_rows(struct target *target, struct target_table *table, struct error *error);
int table_empty(struct target *target, struct target_table *table, struct error *error);

/* create.c */
int create_check_names(const struct schema *schema, struct error *error);
int create_prerequisites(struct target *target, const struct schema *schema, const char *trail,
                         struct error *error);
int create_table(struct target *target, const struct schema *schema, struct error *error);
int create_key(struct target *target, const struct schema *schema, struct error *error);
/* Appends the statements for the schema's custom types and enum labels that the target lacks. */
int create_plan_types(struct target *target, const struct schema *schema, GString *statements,
                      struct error *error);
/* Fails if the target's locale would give the column other values than the source's does. */
int create_check_locale(struct target *target, const struct schema *schema,
                        const struct computed_column *column, struct error *error);
void create_put_computed(const struct target *target, const struct computed_column *column,
                         GString *sql);
/* Appends what follows ALTER TABLE and its name. */
void create_put_key(const struct target *target, const struct schema *schema, GString *sql);

/* write.c */
/* These go around whatever changes the table's rows; `table` may be NULL. The second takes the
 * outcome, 0 or -1, and returns it. */
int write_enter(struct target *target, const struct postgres_table *table, struct error *error);
int write_leave(struct target *target, const struct postgres_table *table, int result,
                struct error *error);
int write_rows(struct target *target, const struct row_change *changes, size_t count,
               size_t *failed, struct error *error);

/* load.c */
int load_start(struct target *target, const struct schema *schema, bool is_binary,
               struct error *error);
int load_rows(struct target *target, struct slice rows, struct error *error);
int load_finish(struct target *target, struct error *error);
PGresult *load_set(struct target *target, const struct schema *schema, const struct slice *rows,
                   size_t count, struct error *error);

/* set.c */
int write_set(struct target *target, struct target_table *table, enum op op,
              const struct slice *rows, size_t count, uint64_t *affected, struct error *error);
int write_sets(struct target *target, const struct row_set *sets, size_t count, size_t *failed,
               struct error *error);
