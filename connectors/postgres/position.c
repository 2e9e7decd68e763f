/* The tables in which a target holds the truth about its appliers' progress. */
#include "connectors/postgres/target.h"

#include <inttypes.h>

#define POSITION_COLUMNS                                                                           \
    "(thread_id integer NOT NULL, source_id text PRIMARY KEY, trx_id bigint NOT NULL, "            \
    "internal_id text)"
#define COPY_COLUMNS                                                                               \
    "(source_id text, table_schema text, table_name text, log_id text NOT NULL, "                  \
    "trx_id bigint NOT NULL, internal_id text NOT NULL, "                                          \
    "PRIMARY KEY (table_schema, table_name, source_id))"

int position_set_up(struct target *target, const char *namespace, struct error *error)
{
    struct link *link = target->link;
    g_autofree char *schema = link_identifier(link, namespace);
    g_autofree char *literal = link_literal(link, namespace);
    g_autofree char *role = link_identifier(link, PQuser(link->connection));
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(PGresult) found =
        link_query(link, error,
                   "SELECT count(n.oid) > 0, bool_or(relname = '$GRADELY_APPLY_POSITION$'),"
                   " bool_or(relname = '$GRADELY_COPY_STATE$') FROM pg_namespace n"
                   " LEFT JOIN pg_class ON relnamespace = n.oid AND relname ~ '^[$]GRADELY_' WHERE "
                   "nspname = %s",
                   literal);

    target->position_table = link_table_name(link, namespace, "$GRADELY_APPLY_POSITION$");
    target->copy_table = link_table_name(link, namespace, "$GRADELY_COPY_STATE$");
    if (found == NULL)
        return -1;
    if (!result_is_true(found, 0, 0))
        g_string_append_printf(missing, "CREATE SCHEMA IF NOT EXISTS %s; ", schema);
    if (!result_is_true(found, 0, 1))
        g_string_append_printf(missing, "CREATE TABLE IF NOT EXISTS %s " POSITION_COLUMNS "; ",
                               target->position_table);
    if (!result_is_true(found, 0, 2))
        g_string_append_printf(missing, "CREATE TABLE IF NOT EXISTS %s " COPY_COLUMNS "; ",
                               target->copy_table);
    if (missing->len == 0 || link_run(link, error, CREATION_LOCK_SQL "%s", missing->str) == 0)
        return 0;
    error_wrap(error, "cannot create the position table");
    return error_hint(
        error,
        "%sGRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT, INSERT, UPDATE, DELETE ON %s, "
        "%s TO %s;",
        missing->str, schema, role, target->position_table, target->copy_table, role);
}

static int fail_with_table(const struct target *target, struct error *error)
{
    if (error->class == ERROR_CONFLICT)
        error->class = ERROR_FATAL;
    return error_wrap(error, "cannot use the position table %s", target->position_table);
}

static int fail_as_overtaken(struct error *error)
{
    error_set(error, EAGAIN, "the target's position has been moved by another");
    error->class = ERROR_RETRY;
    return -1;
}

/* Runs a statement whose last result must have affected one row. */
static int change_one_row(struct target *target, const char *sql, struct error *error)
{
    g_autoptr(PGresult) result = link_query(target->link, error, "%s", sql);

    if (result == NULL)
        return fail_with_table(target, error);
    return strcmp(PQcmdTuples(result), "1") == 0 ? 0 : fail_as_overtaken(error);
}

/* FOR UPDATE waits for a killed predecessor, whose COMMIT may still land. */
int position_load(struct target *target, struct apply_position *position,
                  void (*take)(void *data, const struct copy_state *state), void *data,
                  struct error *error)
{
    g_autoptr(PGresult) row =
        link_query(target->link, error,
                   "BEGIN; SELECT thread_id, greatest(trx_id::bigint, 0), internal_id"
                   " FROM %s WHERE source_id = %s FOR UPDATE",
                   target->position_table, target->source_id);
    g_autoptr(PGresult) copies =
        row == NULL ? NULL
                    : link_query(target->link, error,
                                 "SELECT table_schema, table_name, log_id, trx_id, internal_id"
                                 " FROM %s WHERE source_id = %s",
                                 target->copy_table, target->source_id);

    if (copies == NULL || link_run(target->link, error, "ROLLBACK") != 0)
        return fail_with_table(target, error);
    if (PQntuples(row) == 0)
        return 0;
    position->row_number = result_number(row, 0, 0);
    position->trx = result_number(row, 0, 1);
    g_strlcpy(position->internal_id, PQgetvalue(row, 0, 2), sizeof position->internal_id);
    for (int i = 0; i < PQntuples(copies); i++) {
        struct copy_state state = {PQgetvalue(copies, i, 0), PQgetvalue(copies, i, 1),
                                   g_ascii_strtoull(PQgetvalue(copies, i, 2), NULL, 16),
                                   result_number(copies, i, 3), ""};
        g_strlcpy(state.point, PQgetvalue(copies, i, 4), sizeof state.point);
        take(data, &state);
    }
    return 1;
}

static char *internal_id_of(const struct target *target, const struct apply_position *position)
{
    return position->internal_id[0] != '\0' ? link_literal(target->link, position->internal_id)
                                            : g_strdup("NULL");
}

int position_create(struct target *target, struct apply_position *position, struct error *error)
{
    g_autofree char *internal_id = internal_id_of(target, position);
    g_autoptr(PGresult) row = link_query(
        target->link, error,
        CREATION_LOCK_SQL " DELETE FROM %1$s WHERE source_id = %3$s AND NOT EXISTS (SELECT FROM "
                          "%2$s WHERE source_id = %3$s);"
                          " INSERT INTO %2$s (thread_id, source_id, trx_id, internal_id)"
                          " SELECT coalesce(max(thread_id), 0) + 1, %3$s, %4$" PRIu64
                          ", %5$s FROM %2$s"
                          " ON CONFLICT (source_id) DO NOTHING RETURNING thread_id",
        target->copy_table, target->position_table, target->source_id, position->trx, internal_id);

    if (row == NULL)
        return fail_with_table(target, error);
    if (PQntuples(row) == 0)
        return fail_as_overtaken(error);
    position->row_number = result_number(row, 0, 0);
    return 0;
}

int position_begin(struct target *target, uint64_t expected, struct error *error)
{
    g_autofree char *sql = g_strdup_printf("BEGIN; UPDATE %s SET trx_id = trx_id WHERE source_id = "
                                           "%s AND greatest(trx_id, 0) = %" PRIu64,
                                           target->position_table, target->source_id, expected);

    return change_one_row(target, sql, error);
}

int position_commit(struct target *target, const struct apply_position *position,
                    struct error *error)
{
    g_autofree char *internal_id = internal_id_of(target, position);

    return link_run(target->link, error,
                    "UPDATE %s SET trx_id = %" PRIu64
                    ", internal_id = %s WHERE source_id = %s; COMMIT",
                    target->position_table, position->trx, internal_id, target->source_id);
}

static char *table_condition(const struct target *target, const char *namespace, const char *name)
{
    g_autofree char *namespace_literal = link_literal(target->link, namespace);
    g_autofree char *name_literal = link_literal(target->link, name);

    return g_strdup_printf("(table_schema, table_name) = (%s, %s)", namespace_literal,
                           name_literal);
}

static char *state_values(const struct target *target, const struct copy_state *state)
{
    g_autofree char *namespace = link_literal(target->link, state->namespace);
    g_autofree char *name = link_literal(target->link, state->name);
    g_autofree char *point = link_literal(target->link, state->point);

    return g_strdup_printf("(%s, %s, %s, '%016" PRIx64 "', %" PRIu64 ", %s)", target->source_id,
                           namespace, name, state->log_id, state->trx, point);
}

int position_set_copy_state(struct target *target, const struct copy_state *old,
                            const struct copy_state *state, struct error *error)
{
    static const char columns[] =
        "(source_id, table_schema, table_name, log_id, trx_id, internal_id)";

    if (old != NULL) {
        g_autofree char *values = state_values(target, old);
        g_autofree char *sql =
            g_strdup_printf("DELETE FROM %s WHERE %s = %s", target->copy_table, columns, values);
        if (change_one_row(target, sql, error) != 0)
            return -1;
    }
    if (state == NULL)
        return 0;

    g_autofree char *values = state_values(target, state);
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s %s VALUES %s ON CONFLICT DO NOTHING",
                                           target->copy_table, columns, values);
    return change_one_row(target, sql, error);
}

int position_check_sole_writer(struct target *target, const struct schema *schema,
                               struct error *error)
{
    g_autofree char *condition = table_condition(target, schema->namespace, schema->name);
    g_autoptr(PGresult) other =
        link_query(target->link, error,
                   "SELECT source_id, quote_literal(source_id) FROM %s JOIN %s USING (source_id)"
                   " WHERE %s AND source_id <> %s",
                   target->copy_table, target->position_table, condition, target->source_id);

    if (other == NULL || PQntuples(other) == 0)
        return other != NULL ? 0 : fail_with_table(target, error);
    error_set(error, EBUSY,
              "emptying %s would erase the rows of source_id %s, which also writes to it",
              schema->label, PQgetvalue(other, 0, 0));
    error_hint(error, "if that applier is gone for good: DELETE FROM %s WHERE source_id = %s;",
               target->position_table, PQgetvalue(other, 0, 1));
    error->class = ERROR_CONFLICT;
    return -1;
}

int position_forget_other_writers(struct target *target, const struct schema *schema,
                                  struct error *error)
{
    g_autofree char *condition = table_condition(target, schema->namespace, schema->name);

    return link_run(target->link, error, "DELETE FROM %s WHERE %s AND source_id <> %s",
                    target->copy_table, condition, target->source_id);
}
