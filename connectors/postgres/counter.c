#include "connectors/postgres/counter.h"

#include "connectors/postgres/target.h"

/* A row for each column that owns a sequence or has it in its default, and for each other sequence
 * but those of extensions, and the keys of channels' event triggers. */
#define LIST_SQL                                                                                   \
    "WITH uses AS ("                                                                               \
    "  SELECT objid AS sequence, refobjid AS relation, refobjsubid AS number FROM pg_depend"       \
    "  WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjsubid > 0"          \
    "  UNION SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid"    \
    "  WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass)"              \
    " SELECT sn.nspname, s.relname, seqincrement < 0, tn.nspname, t.relname, attname,"             \
    "  typcategory = 'N' AND coalesce(pg_get_expr(adbin, adrelid)"                                 \
    "   ~ '^[(]?nextval[(]''.*''::regclass[)]([)]::[a-z]+)?$', true)"                              \
    " FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid"                                        \
    " JOIN pg_namespace sn ON sn.oid = s.relnamespace"                                             \
    " LEFT JOIN uses ON sequence = s.oid LEFT JOIN pg_class t ON t.oid = relation"                 \
    " LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace"                                        \
    " LEFT JOIN pg_attribute ON (attrelid, attnum) = (relation, number)"                           \
    " LEFT JOIN pg_type y ON y.oid = atttypid"                                                     \
    " LEFT JOIN pg_attrdef ON (adrelid, adnum) = (relation, number)"                               \
    " WHERE s.relpersistence <> 't' AND sn.nspname !~ '^cdcfs_.*_[0-9a-f]{16}$'"                   \
    " AND NOT EXISTS (SELECT FROM pg_depend"                                                       \
    "  WHERE (classid, objid, deptype) = ('pg_class'::regclass, s.oid, 'e'))"

enum {
    SEQUENCE_NAMESPACE,
    SEQUENCE_NAME,
    DESCENDS,
    TABLE_NAMESPACE,
    TABLE_NAME,
    COLUMN_NAME,
    IS_IN_ROWS
};

/* Takes the sequence's quoted name. One that has been restarted has yet to give `last_value`. */
#define STATE_SQL                                                                                  \
    "(SELECT seqrelid, seqincrement AS step, seqmin, seqmax,"                                      \
    "  last_value::numeric - CASE WHEN is_called THEN 0 ELSE seqincrement END AS last"             \
    " FROM %s s JOIN pg_sequence ON seqrelid = s.tableoid) state"

static void add_row(const PGresult *found, int row, GHashTable *tables, GPtrArray *counters)
{
    g_autofree char *identity = schema_identity(PQgetvalue(found, row, TABLE_NAMESPACE),
                                                PQgetvalue(found, row, TABLE_NAME));
    const struct schema *table = g_hash_table_lookup(tables, identity);
    int place = table != NULL ? schema_find_column(table, PQgetvalue(found, row, COLUMN_NAME)) : -1;

    if (place < 0 && !PQgetisnull(found, row, TABLE_NAME))
        return;

    struct counter *counter =
        counters_add(counters, table, place >= 0 ? schema_column(table, (size_t)place) : NULL);
    counter->namespace = g_strdup(PQgetvalue(found, row, SEQUENCE_NAMESPACE));
    counter->name = g_strdup(PQgetvalue(found, row, SEQUENCE_NAME));
    counter->descends = result_is_true(found, row, DESCENDS);
    counter->is_in_rows = result_is_true(found, row, IS_IN_ROWS);
}

static int list(struct task *task, const struct config *connection, const GPtrArray *tables,
                GPtrArray *counters, struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);
    g_autoptr(PGresult) found = link != NULL ? link_query(link, error, LIST_SQL) : NULL;
    g_autoptr(GHashTable) by_identity = g_hash_table_new(g_str_hash, g_str_equal);

    if (found == NULL)
        return -1;
    for (guint i = 0; i < tables->len; i++)
        g_hash_table_insert(by_identity, ((struct schema *)tables->pdata[i])->identity,
                            tables->pdata[i]);
    for (int row = 0; row < PQntuples(found); row++)
        add_row(found, row, by_identity, counters);
    return 0;
}

static int explain(const struct link *link, const char *sequence, const char *privileges,
                   struct error *error)
{
    g_autofree char *role = link_identifier(link, PQuser(link->connection));

    if (link_failed_with(link, SQLSTATE_NO_PRIVILEGE))
        error_hint(error, "GRANT %s ON SEQUENCE %s TO %s;", privileges, sequence, role);
    else if (link_failed_with(link, "22003"))
        error_hint(error, "widen its range with ALTER SEQUENCE %s", sequence);
    return error_wrap(error, "sequence %s", sequence);
}

static int read_last(struct task *task, const struct config *connection, const GPtrArray *counters,
                     struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);

    for (guint i = 0; link != NULL && i < counters->len; i++) {
        struct counter *counter = counters->pdata[i];
        g_autofree char *sequence = link_table_name(link, counter->namespace, counter->name);
        g_autoptr(PGresult) state =
            link_query(link, error, "SELECT last FROM " STATE_SQL, sequence);
        if (state == NULL)
            return explain(link, sequence, "SELECT", error);
        counter->last = g_strdup(PQgetvalue(state, 0, 0));
    }
    return link != NULL ? 0 : -1;
}

/* Values outside the sequence's range are none that it could give again. */
static char *furthest_row_sql(const struct link *link, const struct counter *counter)
{
    if (!counter->is_in_rows)
        return g_strdup("NULL");

    g_autofree char *table = link_table_name(link, counter->table->namespace, counter->table->name);
    g_autofree char *column = link_identifier(link, counter->column->name);
    return g_strdup_printf(
        "(SELECT %s(t.%s)::numeric FROM %s t WHERE t.%s BETWEEN state.seqmin AND state.seqmax)",
        counter->descends ? "min" : "max", column, table, column);
}

/* It moves by whole steps, since servers that share a table may each have their own remainder.
 * The lock keeps two appliers from undoing each other's move. */
static int advance_one(struct link *link, const struct counter *counter, struct error *error)
{
    g_autofree char *sequence = link_table_name(link, counter->namespace, counter->name);
    g_autofree char *row = furthest_row_sql(link, counter);
    g_autofree char *last =
        counter->last != NULL ? link_literal(link, counter->last) : g_strdup("NULL");

    if (link_run(link, error,
                 "BEGIN READ WRITE; SET LOCAL synchronous_commit = on; " CREATION_LOCK_SQL
                 " SELECT setval(seqrelid, (last + steps * step)::bigint) FROM " STATE_SQL ","
                 " LATERAL (SELECT div(%s(%s::numeric, %s) - last, step) AS steps) gap"
                 " WHERE steps > 0; COMMIT",
                 sequence, counter->descends ? "least" : "greatest", last, row) == 0)
        return 0;
    return explain(link, sequence, "SELECT, UPDATE", error);
}

static int advance(struct task *task, const struct config *connection, const GPtrArray *counters,
                   struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);

    if (link == NULL)
        return -1;
    link->patience = 0;
    for (guint i = 0; i < counters->len; i++) {
        if (advance_one(link, counters->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

const struct counter_ops postgres_counter_ops = {list, read_last, advance};
