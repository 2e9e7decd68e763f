#include "connectors/postgres/target.h"

#include "connectors/postgres/alter.h"
#include "connectors/postgres/mark.h"
#include "connectors/postgres/read.h"
#include "connectors/postgres/resume.h"
#include "connectors/postgres/statement.h"

#include <inttypes.h>

/* A slow statement is no fault on a target, but `status` should say whom it waits for. */
static void note_wait(void *data)
{
    struct link *link = data;

    task_set_waiting_on(link->task, "the target's pid %d (see pg_stat_activity there)",
                        PQbackendPID(link->connection));
}

static int refuse_own_source(struct link *link, const struct checkpoint *checkpoint,
                             struct error *error)
{
    struct resume resume;

    if (g_str_has_prefix(checkpoint->resume, "mysql ") || !resume_parse(checkpoint, &resume))
        return 0;

    /* A clone of the source has its system id, but not its slots. */
    g_autofree char *slot = link_literal(link, resume.slot);
    g_autoptr(PGresult) same = link_query(
        link, error,
        "SELECT FROM pg_replication_slots WHERE slot_name = %s AND database = current_database()"
        " AND datoid = %" PRIu64 " AND (SELECT system_identifier = %" PRId64
        " FROM pg_control_system())",
        slot, resume.identity.database, (int64_t)resume.identity.system);
    if (same == NULL || PQntuples(same) == 0)
        return same != NULL ? 0 : -1;
    error_set(error, ELOOP,
              "the target is the channel's own source, so every change would come back");
    return error_hint(error, "choose a connection to another database");
}

/* A commit that a crash can undo would let retention and `sync` run ahead of the target. */
static int set_up_session(struct target *target, struct error *error)
{
    g_autoptr(PGresult) level =
        link_query(target->link, error,
                   "SELECT set_config('synchronous_commit', 'on', false)"
                   " WHERE current_setting('synchronous_commit') = 'off';"
                   " SET default_transaction_read_only = off; SET work_mem = "
                   "'32MB'; " PLAN_BY_INDEX_SQL ";"
                   " SELECT current_setting('wal_level'), " MOST_TABLES_SQL);

    if (level == NULL)
        return -1;
    target->is_decodable = strcmp(PQgetvalue(level, 0, 0), "logical") == 0;
    target->most_tables = result_number(level, 0, 1);
    if (target->fires_triggers)
        return 0;
    target->is_replica =
        link_run(target->link, error, "SET session_replication_role = replica") == 0;
    return target->is_replica || link_failed_with(target->link, SQLSTATE_NO_PRIVILEGE) ? 0 : -1;
}

static int set_up_applier(struct target *target, const struct target_setup *setup,
                          struct error *error)
{
    if (refuse_own_source(target->link, setup->checkpoint, error) != 0 ||
        set_up_session(target, error) != 0)
        return -1;
    return position_set_up(target, config_text(setup->connection, "apply_position_schema"), error);
}

/* Triggers and defaults find the role's usual settings. Instants are written with their zone. */
static int set_up_application(struct link *link, struct error *error)
{
    link->hides_values = true;
    if (link_act_as_user(link, error) != 0 || link_run(link, error, "RESET TimeZone") != 0)
        return -1;
    return describe_set_up(link, error);
}

static void close_target(struct target *target)
{
    link_close(target->link);
    g_hash_table_unref(target->tables);
    g_string_free(target->scratch, TRUE);
    g_free(target);
}

static struct target *open_target(struct task *task, const struct target_setup *setup,
                                  struct error *error)
{
    const struct config *connection = setup->connection;
    struct link *link = link_open(task, connection, LINK_SQL, error);

    if (link == NULL)
        return NULL;

    struct target *target = g_new0(struct target, 1);
    target->link = link;
    target->fires_triggers = setup->fires_triggers;
    target->tables = g_hash_table_new(NULL, NULL);
    target->scratch = g_string_new(NULL);
    target->is_application = setup->is_application;
    if (table_set_up(link, error) != 0 ||
        (setup->is_application ? set_up_application(link, error)
                               : set_up_applier(target, setup, error)) != 0) {
        close_target(target);
        return NULL;
    }
    link->patience = 0;
    link->while_waiting = note_wait;
    link->while_waiting_data = link;
    return target;
}

static int run(struct target *target, const char *sql, struct sql_result *result,
               struct error *error)
{
    bool fires = target->has_deferred && g_str_has_suffix(sql, "COMMIT");
    g_autoptr(PGresult) last =
        link_query(target->link, error, "%s%s", fires ? USERS_PATH_SQL : "", sql);

    target->has_deferred &= !fires;
    if (last == NULL || result == NULL)
        return last != NULL ? 0 : -1;
    result->affected = g_ascii_strtoull(PQcmdTuples(last), NULL, 10);
    for (int row = 0; result->rows != NULL && row < PQntuples(last); row++) {
        GStrv values = g_new0(char *, PQnfields(last) + 1);
        for (int i = 0; i < PQnfields(last); i++)
            values[i] = g_strdup(PQgetvalue(last, row, i));
        g_ptr_array_add(result->rows, values);
    }
    return 0;
}

static int rollback(struct target *target, struct error *error)
{
    if (link_run(target->link, error, "ROLLBACK") == 0)
        return 0;
    error->class = ERROR_FATAL;
    return -1;
}

static uint64_t most_tables(const struct target *target)
{
    return target->most_tables;
}

static void put_and_free(char *piece, GString *sql)
{
    g_string_append(sql, piece);
    g_free(piece);
}

static void put_text(struct target *target, const char *text, GString *sql)
{
    put_and_free(link_literal(target->link, text), sql);
}

static void put_name(struct target *target, const char *name, GString *sql)
{
    put_and_free(link_identifier(target->link, name), sql);
}

static void put_table(struct target *target, const char *namespace, const char *name, GString *sql)
{
    put_and_free(link_table_name(target->link, namespace, name), sql);
}

/* A literal without a cast takes the type of the column that it meets. None can hold a NUL, which
 * must fail rather than end the text. */
static void put_value(struct target *target, const struct target_table *table, size_t column,
                      struct slice text, GString *sql)
{
    text = spelled((const struct postgres_table *)table, (guint)column,
                   (struct value){VALUE_TEXT, text})
               .text;

    g_autofree char *value = g_strndup(text.data, text.length);
    if (strlen(value) < text.length)
        g_string_append(sql, "chr(0)");
    else
        put_text(target, value, sql);
}

const struct target_ops postgres_target_ops = {
    .open = open_target,
    .close = close_target,
    .words = {"BEGIN;", " FOR UPDATE", CREATION_LOCK_SQL, "", "encode(", ", 'hex')",
              .list_cascades =
                  "SELECT nspname, relname, conname FROM pg_constraint"
                  " JOIN pg_class c ON c.oid = conrelid"
                  " JOIN pg_namespace n ON n.oid = relnamespace"
                  " WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')",
              .let_keys_act = ""},
    .run = run,
    .rollback = rollback,
    .put_text = put_text,
    .put_name = put_name,
    .put_table = put_table,
    .put_value = put_value,
    .open_table = table_open,
    .describe_table = describe_table,
    .close_table = table_close,
    .alter = postgres_alter,
    .start_reading = postgres_start_reading,
    .read_rows = postgres_read_rows,
    .holds_json = postgres_holds_json,
    .most_tables = most_tables,
    .mark = postgres_mark,
    .is_place = postgres_is_place,
    .has_rows = table_has_rows,
    .prepare_to_create = create_prerequisites,
    .create_table = create_table,
    .create_key = create_key,
    .empty_table = table_empty,
    .start_load = load_start,
    .load = load_rows,
    .finish_load = load_finish,
    .write_set = write_set,
    .write_sets = write_sets,
    .write_rows = write_rows,
};
