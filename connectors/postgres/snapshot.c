#include "connectors/postgres/snapshot.h"

#include "connectors/postgres/columns.h"
#include "connectors/postgres/resume.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/types.h"

struct postgres_snapshot {
    struct snapshot snapshot;
    struct link *sql;
    struct types *types;
    bool is_reading;
};

/* Catalog tables show the snapshot's time, and the functions the present. If the two differ, a
 * rewrite or a truncation has hidden the rows, or the name has gone to another table. */
static const char is_unchanged_sql[] =
    "WITH RECURSIVE below (oid) AS (SELECT %1$s::oid UNION ALL"
    "  SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid WHERE %2$s)"
    " SELECT to_regclass(%3$s) = %1$s::oid"
    "  AND bool_and(relkind = 'p' OR relfilenode = coalesce(pg_relation_filenode(oid), 0))"
    "  AND (NOT %2$s OR array_agg(oid ORDER BY oid)"
    "   = ARRAY(SELECT relid::oid FROM pg_partition_tree(%1$s::oid) ORDER BY 1))"
    " FROM below JOIN pg_class USING (oid)";

static struct postgres_snapshot *own(struct snapshot *snapshot)
{
    return (struct postgres_snapshot *)snapshot;
}

/* The slot lasts only until its snapshot has been taken over, so it holds back no WAL. */
static int begin(struct postgres_snapshot *self, const struct config *connection,
                 const struct checkpoint *checkpoint, struct error *error)
{
    g_autoptr(link_t) replication = link_open(self->sql->task, connection, LINK_REPLICATION, error);
    struct identity identity;
    struct resume resume;
    uint64_t wal_end;

    resume_parse(checkpoint, &resume);
    if (replication == NULL || identity_fetch(replication, &identity, &wal_end, error) != 0 ||
        identity_check(&identity, &resume.identity, error) != 0)
        return -1;

    g_autofree char *name = g_strdup_printf("cdcfs_copy_%08x%08x", g_random_int(), g_random_int());
    g_autoptr(PGresult) slot = slot_create(replication, self->sql, name, true, error);
    if (slot == NULL)
        return -1;
    g_strlcpy(self->snapshot.point, PQgetvalue(slot, 0, SLOT_POINT_COLUMN),
              sizeof self->snapshot.point);

    g_autofree char *exported = link_literal(self->sql, PQgetvalue(slot, 0, SLOT_SNAPSHOT_COLUMN));
    /* Planning it takes longer than reading a small table. */
    g_autofree char *shape = shape_query(self->sql, NULL, "n.nspname = $1 AND c.relname = $2");
    return link_run(self->sql, error,
                    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT %s;"
                    " SET plan_cache_mode = force_generic_plan; PREPARE shape (name, name) AS %s;"
                    " SAVEPOINT unlocked",
                    exported, shape);
}

static void close_snapshot(struct snapshot *snapshot)
{
    struct postgres_snapshot *self = own(snapshot);

    types_free(self->types);
    link_close(self->sql);
    g_free(self);
}

static struct snapshot *open_snapshot(struct task *task, const struct snapshot_setup *setup,
                                      struct error *error)
{
    struct postgres_snapshot *self = g_new0(struct postgres_snapshot, 1);

    self->sql = link_open(task, setup->connection, LINK_SQL, error);
    if (self->sql == NULL || begin(self, setup->connection, setup->checkpoint, error) != 0) {
        close_snapshot(&self->snapshot);
        error->class = ERROR_FATAL;
        return NULL;
    }
    self->sql->patience = 0;
    self->types = types_new(self->sql);
    return &self->snapshot;
}

static int fail_as_changed(const struct schema *name, struct error *error)
{
    error_set(error, EAGAIN, "%s was altered or truncated before its rows could be read",
              name->label);
    error_hint(error, "this is tried again by itself");
    error->class = ERROR_RETRY;
    return -1;
}

static int lock_unchanged(struct link *sql, const struct schema *name, const char *oid,
                          const struct shape *shape, struct error *error)
{
    g_autofree char *table = link_table_name(sql, name->namespace, name->name);
    g_autofree char *literal = link_literal(sql, table);

    task_set_waiting_on(sql->task, "a lock on %s at the source", name->label);
    int result = link_run(sql, error, "LOCK TABLE %s%s IN ACCESS SHARE MODE",
                          shape->is_partitioned ? "" : "ONLY ", table);
    task_clear_waiting_on(sql->task);
    if (result != 0)
        return error->code == ENOENT ? fail_as_changed(name, error) : -1;

    g_autoptr(PGresult) check = link_query(sql, error, is_unchanged_sql, oid,
                                           shape->is_partitioned ? "true" : "false", literal);
    if (check == NULL)
        return -1;
    return result_is_true(check, 0, 0) ? 0 : fail_as_changed(name, error);
}

/* The binary form of the common built-in types is the same in every version, and names no oid. */
static bool has_binary_form(const struct schema *schema)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (column->array_delimiter != 0 ||
            (column->type == TYPE_TEXT && strcmp(column->type_name, "text") != 0 &&
             strcmp(column->type_name, "uuid") != 0 &&
             !g_str_has_prefix(column->type_name, "character")))
            return false;
    }
    return schema->columns->len > 0 && schema->custom_types->len == 0;
}

/* Whether a message of a binary COPY has only the mark of its end, perhaps after the header. */
static bool is_trailer(const char *message, int length)
{
    enum {
        HEADER = 19,
        TRAILER = 2
    };

    return length == TRAILER || (length == HEADER + TRAILER && message[0] == 'P');
}

static int start_copy(struct link *sql, const struct schema *schema, bool is_partitioned,
                      bool is_binary, struct error *error)
{
    g_autofree char *table = link_table_name(sql, schema->namespace, schema->name);
    g_autofree char *columns = columns_list(sql, schema);

    if (link_run(sql, error, "COPY (SELECT %s FROM %s%s) TO STDOUT%s", columns,
                 is_partitioned ? "" : "ONLY ", table, is_binary ? " (FORMAT binary)" : "") == 0)
        return 0;
    if (link_failed_with(sql, SQLSTATE_NO_PRIVILEGE))
        return error_hint(error,
                          "on the source: GRANT SELECT ON %s TO %s;  under row security, the role "
                          "also needs BYPASSRLS",
                          table, PQuser(sql->connection));
    return link_failed_with(sql, "42703") ? fail_as_changed(schema, error) : -1;
}

static int open_table(struct snapshot *snapshot, const struct schema *name, struct schema **found,
                      struct error *error)
{
    struct postgres_snapshot *self = own(snapshot);
    struct link *sql = self->sql;
    g_autofree char *namespace = link_literal(sql, name->namespace);
    g_autofree char *relation = link_literal(sql, name->name);
    g_autoptr(PGresult) row = link_query(sql, error, "EXECUTE shape (%s, %s)", namespace, relation);

    *found = NULL;
    if (row == NULL || PQntuples(row) == 0)
        return row != NULL ? 0 : -1;

    g_autoptr(shape_t) shape = shape_parse(PQgetvalue(row, 0, SHAPE_TEXT));
    if (shape == NULL)
        return fail_as_changed(name, error);
    if (lock_unchanged(sql, name, PQgetvalue(row, 0, SHAPE_OID), shape, error) != 0)
        return -1;

    g_autoptr(schema_ref_t) schema =
        types_make_schema(self->types, shape->namespace, shape->name, shape->columns, error);
    if (schema == NULL)
        return -1;
    snapshot->is_native &= has_binary_form(schema);
    if (start_copy(sql, schema, shape->is_partitioned, snapshot->is_native, error) != 0)
        return -1;
    self->is_reading = true;
    *found = g_steal_pointer(&schema);
    return 0;
}

/* Gives the table's lock back, so that the application's DDL does not wait for the other tables. */
static int finish_table(struct postgres_snapshot *self, struct error *error)
{
    g_autoptr(PGresult) end = link_collect(self->sql, error);

    self->is_reading = false;
    return end != NULL ? link_run(self->sql, error, "ROLLBACK TO unlocked") : -1;
}

static int read_rows(struct snapshot *snapshot, GString *out, size_t size, struct error *error)
{
    struct postgres_snapshot *self = own(snapshot);
    int count = 0;

    while (self->is_reading && out->len < size) {
        char *row;
        int length = PQgetCopyData(self->sql->connection, &row, true);
        if (length > 0) {
            bytes_put(out, row, (size_t)length);
            count += !(snapshot->is_native && is_trailer(row, length));
            PQfreemem(row);
        } else if ((length == 0    ? link_await_input(self->sql, error)
                    : length == -1 ? finish_table(self, error)
                                   : link_fail(self->sql, NULL, error)) != 0) {
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    return count;
}

const struct snapshot_ops postgres_snapshot_ops = {open_snapshot, close_snapshot, open_table,
                                                   read_rows};
