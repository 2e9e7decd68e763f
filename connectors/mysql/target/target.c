#include "connectors/mysql/target/target.h"

#include "connectors/mysql/target/alter.h"
#include "connectors/mysql/target/mark.h"
#include "connectors/mysql/target/read.h"
#include "connectors/mysql/values/charset.h"

#define SESSION_SQL                                                                                \
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;"                                      \
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,"         \
    "NO_ENGINE_SUBSTITUTION', foreign_key_checks = 0, unique_checks = 1, sql_notes = 1,"           \
    " innodb_lock_wait_timeout = 31536000"

/* Beyond these limits a long list of keys would not be looked up in the index. */
#define MYSQL_SESSION_SQL ", range_optimizer_max_mem_size = 0"
#define MARIADB_SESSION_SQL ", in_predicate_conversion_threshold = 0"

#define APPLICATION_SQL                                                                            \
    "SET foreign_key_checks = 1, sql_mode = replace(@@sql_mode, 'ALLOW_INVALID_DATES', '')"

#define END_TURN_SQL "DO RELEASE_LOCK('cdcfs');"

static void close_target(struct target *target)
{
    g_clear_pointer(&target->charsets, charsets_free);
    client_close(target->client);
    g_string_free(target->sql, TRUE);
    g_free(target->copy_state_table);
    g_hash_table_unref(target->collations);
    g_hash_table_unref(target->folded_names);
    g_free(target);
}

static int set_up_session(struct client *client, struct error *error)
{
    enum {
        FIRST_WITH_EXACT_COLLATION = 80017
    };

    if (client->version < FIRST_WITH_EXACT_COLLATION) {
        error_set(error, ENOTSUP, "%s lacks the collation %s, so it would merge distinct keys",
                  client->server, exact_collation(client));
        return error_hint(error, "upgrade it to 8.0.17 or later");
    }
    return client_run(client, error, SESSION_SQL "%s",
                      client->is_mariadb ? MARIADB_SESSION_SQL : MYSQL_SESSION_SQL);
}

static struct target *open_target(struct task *task, const struct target_setup *setup,
                                  struct error *error)
{
    struct client *client = client_open(task, setup->connection, CLIENT_PATIENT, error);

    if (client == NULL)
        return NULL;

    struct target *target = g_new0(struct target, 1);
    target->client = client;
    target->sql = g_string_new(NULL);
    target->fires_triggers = setup->fires_triggers;
    target->is_application = setup->is_application;
    target->is_source = !setup->is_application && client_is_source(client, setup->checkpoint);
    target->collations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    target->folded_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    /* A killed predecessor may have committed, and not flushed. */
    target->may_be_unflushed = true;
    if (set_up_session(client, error) == 0 &&
        (setup->is_application
             ? client_run(client, error, APPLICATION_SQL)
             : ledger_tables_provide(
                   target, config_text(setup->connection, "apply_position_schema"), error)) == 0)
        return target;
    error->class = ERROR_FATAL;
    close_target(target);
    return NULL;
}

struct outcomes {
    struct target *target;
    struct sql_result *result;
    bool has_warned;
    bool latest_has_warned;
};

static void copy_rows(MYSQL_RES *from, GPtrArray *to)
{
    unsigned width = mysql_num_fields(from);

    for (MYSQL_ROW row; (row = mysql_fetch_row(from)) != NULL;) {
        GStrv values = g_new0(char *, width + 1);
        for (unsigned i = 0; i < width; i++)
            values[i] = g_strdup(row[i] != NULL ? row[i] : "");
        g_ptr_array_add(to, values);
    }
}

static void take_outcome(void *data, MYSQL *mysql, MYSQL_RES *given)
{
    struct outcomes *outcomes = data;
    struct sql_result *result = outcomes->result;
    g_autoptr(MYSQL_RES) rows = given;
    bool has_written = rows == NULL && mysql_affected_rows(mysql) > 0;

    outcomes->target->may_be_unflushed |= has_written;
    outcomes->latest_has_warned = has_written && mysql_warning_count(mysql) > 0;
    outcomes->has_warned |= outcomes->latest_has_warned;
    if (result == NULL)
        return;
    result->affected = mysql_affected_rows(mysql);
    if (result->rows != NULL)
        g_ptr_array_set_size(result->rows, 0);
    if (result->rows != NULL && rows != NULL)
        copy_rows(rows, result->rows);
}

/* Once a transaction has ended, makes what has been committed durable. */
static int settle(struct target *target, struct error *error)
{
    if (!target->may_be_unflushed || target->is_application ||
        (target->client->mysql->server_status & SERVER_STATUS_IN_TRANS))
        return 0;
    target->may_be_unflushed = false;
    if (durable_flush(target, error) == 0)
        return 0;
    error->class = ERROR_FATAL;
    return -1;
}

static int run(struct target *target, const char *sql, struct sql_result *result,
               struct error *error)
{
    struct outcomes outcomes = {.target = target, .result = result};

    if (client_run_each(target->client, slice_of_text(sql), take_outcome, &outcomes, error) != 0)
        return refusal_explain(target, NULL, error);
    if (outcomes.has_warned)
        return refusal_of_warning(target, NULL, outcomes.latest_has_warned, error);
    return settle(target, error);
}

static int rollback(struct target *target, struct error *error)
{
    if (client_run(target->client, error, "ROLLBACK; " END_TURN_SQL) == 0)
        return settle(target, error);
    error->class = ERROR_FATAL;
    return -1;
}

static void put_text(struct target *target G_GNUC_UNUSED, const char *text, GString *sql)
{
    client_put_text(sql, slice_of_text(text));
}

static void put_name(struct target *target G_GNUC_UNUSED, const char *name, GString *sql)
{
    client_put_name(sql, name);
}

static void put_table(struct target *target G_GNUC_UNUSED, const char *namespace, const char *name,
                      GString *sql)
{
    client_put_table(sql, namespace, name);
}

static void put_value(struct target *target G_GNUC_UNUSED, const struct target_table *table,
                      size_t column, struct slice text, GString *sql)
{
    literal_put(&((const struct bound_table *)table)->columns[column],
                (struct value){VALUE_TEXT, text}, sql);
}

static int has_rows(struct target *target, struct target_table *table, struct error *error)
{
    g_autoptr(MYSQL_RES) row =
        client_query(target->client, error, "SELECT 1 FROM %s LIMIT 1", bound_table(table)->name);

    return row != NULL ? (int)mysql_num_rows(row) : -1;
}

/* TRUNCATE would commit. */
static int empty_table(struct target *target, struct target_table *table, struct error *error)
{
    g_autofree char *sql = g_strconcat("DELETE FROM ", bound_table(table)->name, NULL);

    return run(target, sql, NULL, error);
}

const struct target_ops mysql_target_ops = {
    .open = open_target,
    .close = close_target,
    .words = {.begin = "START TRANSACTION READ WRITE;",
              .lock_rows = " FOR UPDATE",
              .start_turn = "DO GET_LOCK('cdcfs', 31536000);",
              .end_turn = END_TURN_SQL,
              .start_hex = "hex(",
              .end_hex = ")",
              .list_cascades = "SELECT constraint_schema, table_name, constraint_name"
                               " FROM information_schema.referential_constraints"
                               " WHERE concat(delete_rule, update_rule) REGEXP 'CASCADE|SET'",
              .let_keys_act = "SET foreign_key_checks = 1"},
    .run = run,
    .rollback = rollback,
    .put_text = put_text,
    .put_name = put_name,
    .put_table = put_table,
    .put_value = put_value,
    .open_table = binding_open,
    .describe_table = binding_describe,
    .close_table = binding_close,
    .prepare_to_create = creation_prepare,
    .alter = server_alter,
    .start_reading = server_start_reading,
    .read_rows = server_read_rows,
    .holds_json = server_holds_json,
    .mark = server_mark,
    .is_place = server_is_place,
    .has_rows = has_rows,
    .empty_table = empty_table,
    .write_set = rowset_write,
    .write_rows = changes_write,
};
