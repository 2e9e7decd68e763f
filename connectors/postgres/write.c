/* Sending changes to the target singly, and what goes around every write. */
#include "connectors/postgres/pipeline.h"
#include "connectors/postgres/statement.h"

/* One statement on the source is many here, so a deferrable constraint must wait for all. */
int write_enter(struct target *target, const struct postgres_table *table, struct error *error)
{
    if (table == NULL || !table->calls_functions)
        return 0;
    target->has_deferred |= table->table.runs_triggers;
    return link_run(target->link, error, USERS_PATH_SQL "SET CONSTRAINTS ALL DEFERRED");
}

static void explain_refusal(const struct target *target, const struct postgres_table *table,
                            struct error *error)
{
    if (link_failed_with(target->link, SQLSTATE_CHECK_VIOLATION) && *table->only == '\0')
        error_hint(error,
                   "give %s the partition, or change the check, so that it takes the source's "
                   "rows; the applier then goes on by itself",
                   table->name);
    else if (link_failed_with(target->link, SQLSTATE_FOREIGN_KEY_VIOLATION) &&
             target->fires_triggers)
        error_hint(error, "with `triggers = fire` foreign keys act too: drop that one, or leave "
                          "`triggers` off and use ALTER TABLE ... ENABLE ALWAYS TRIGGER");
}

int write_leave(struct target *target, const struct postgres_table *table, int result,
                struct error *error)
{
    PGTransactionStatusType state = PQtransactionStatus(target->link->connection);

    if (table == NULL || target->is_application)
        return result;
    if (result != 0 && state == PQTRANS_INERROR)
        explain_refusal(target, table, error);
    if (table->calls_functions && state == PQTRANS_INTRANS &&
        link_run(target->link, error, OWN_PATH_SQL) != 0)
        return -1;
    return result;
}

/* Returns the name of the prepared statement for the uses in `scratch`, or NULL if there
 * is none. */
static const char *find_statement(struct target *target, const struct row_change *row)
{
    statement_uses(postgres_table(row->table), &row->change, target->scratch);
    return g_hash_table_lookup(postgres_table(row->table)->statements, target->scratch->str);
}

static int prepare_statement(struct target *target, struct postgres_table *table,
                             struct error *error)
{
    g_autofree char *sql = statement_sql(table, target->scratch->str, false);
    g_autofree char *name = g_strdup_printf("s%u", ++target->statements_prepared);

    if (!PQsendPrepare(target->link->connection, name, sql, 0, NULL))
        return link_fail(target->link, NULL, error);

    g_autoptr(PGresult) result = link_collect(target->link, error);
    if (result == NULL)
        return -1;
    g_hash_table_insert(table->statements, g_strdup(target->scratch->str), g_steal_pointer(&name));
    return 0;
}

static int send_row(struct target *target, const char *statement, const struct row_change *row,
                    struct error *error)
{
    const struct change *change = &row->change;
    struct reader old_values = reader_of(change_identity(change));
    struct reader new_values = reader_of(change_latest(change));
    g_auto(parameters_t) parameters = parameters_new(2 * target->scratch->len);

    for (const char *use = target->scratch->str + 1; *use != '\0'; use++) {
        guint column = (guint)(use - target->scratch->str - 1);
        struct value old = spelled(postgres_table(row->table), column, row_next(&old_values));
        struct value new = spelled(postgres_table(row->table), column, row_next(&new_values));
        if ((*use - USE_BASE) & USE_MATCHES)
            parameters_add(&parameters, old);
        if ((*use - USE_BASE) & (USE_WRITES | USE_CHECKS))
            parameters_add(&parameters, new);
    }
    return pipeline_send(target->link, statement, true, &parameters, error);
}

/* An identity that is GENERATED ALWAYS cannot be updated, so a new value finds no row. */
static int suggest_plain_identity(const struct row_change *row, struct error *error)
{
    const struct postgres_table *table = postgres_table(row->table);

    for (guint i = 0; row->change.op == OP_UPDATE && i < table->columns->len; i++) {
        const struct target_column *column = target_column(table, i);
        if (!column->is_identity ||
            (error->code == ENOENT && schema_column(row->table->schema, i)->key_rank > 0))
            continue;
        g_autofree char *otherwise = g_strdup(error->hint);
        return error_hint(error,
                          "if the update changes %s: ALTER TABLE %s ALTER COLUMN %s SET GENERATED "
                          "BY DEFAULT;  else %s",
                          column->name, table->name, column->name, otherwise);
    }
    return -1;
}

static int check_row(struct target *target, const void *changes, size_t index, PGresult *result,
                     struct error *error)
{
    const struct row_change *row = (const struct row_change *)changes + index;

    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        link_fail(target->link, result, error);
        if (error->code == EEXIST)
            error_hint(error, "delete or change the target's row that is in the way; the applier "
                              "then goes on by itself");
        else if (error->code == EINVAL)
            error_hint(error, "alter the target's table so that it takes this row; the applier "
                              "then goes on by itself");
        return -1;
    }

    uint64_t affected = result_affected(result);
    if (affected == 1 || target->is_application ||
        (row->change.op == OP_INSERT && postgres_table(row->table)->may_skip_rows))
        return 0;
    target_miscount(affected, error);
    return affected == 0 ? suggest_plain_identity(row, error) : -1;
}

static int send_rows(struct target *target, const struct row_change *changes, size_t count,
                     size_t *failed, struct error *error)
{
    struct link *link = target->link;

    for (*failed = 0; *failed < count;) {
        const struct row_change *first = &changes[*failed];
        size_t bytes = 0;
        if (find_statement(target, first) == NULL &&
            prepare_statement(target, postgres_table(first->table), error) != 0)
            return link_failed_with(link, SQLSTATE_GENERATED_ALWAYS)
                       ? suggest_plain_identity(first, error)
                       : -1;
        if (!PQenterPipelineMode(link->connection))
            return link_fail(link, NULL, error);
        for (size_t i = 0; i < MIN(count - *failed, PIPELINE_DEPTH) && bytes < PIPELINE_BYTES;
             i++) {
            const char *statement = find_statement(target, &first[i]);
            if (statement == NULL)
                break;
            if (send_row(target, statement, &first[i], error) != 0)
                return -1;
            bytes += first[i].change.before.length + first[i].change.after.length;
        }
        if (pipeline_collect(target, check_row, changes, failed, error) != 0)
            return -1;
    }
    return 0;
}

int write_rows(struct target *target, const struct row_change *changes, size_t count,
               size_t *failed, struct error *error)
{
    const struct postgres_table *caller = NULL;

    *failed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct postgres_table *table = postgres_table(changes[i].table);
        if (table->calls_functions && (caller == NULL || table->table.runs_triggers))
            caller = table;
    }
    if (write_enter(target, caller, error) != 0)
        return -1;

    int result = send_rows(target, changes, count, failed, error);
    bool is_refused = result != 0 && *failed < count &&
                      PQtransactionStatus(target->link->connection) == PQTRANS_INERROR;
    return write_leave(target, is_refused ? postgres_table(changes[*failed].table) : caller, result,
                       error);
}
