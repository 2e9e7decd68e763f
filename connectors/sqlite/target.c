#include "connectors/sqlite/target.h"

#include "connectors/sqlite/alter.h"
#include "connectors/sqlite/read.h"

static void close_target(struct target *target)
{
    lite_close(target->lite);
    g_string_free(target->uses, TRUE);
    g_string_free(target->blobs, TRUE);
    g_free(target);
}

static struct target *open_target(struct task *task, const struct target_setup *setup,
                                  struct error *error)
{
    struct lite *lite =
        setup->is_application
            ? lite_open_as_application(task, setup->connection, "foreign_keys", error)
            : lite_open(task, setup->connection, setup->fires_triggers, error);

    if (lite == NULL)
        return NULL;

    struct target *target = g_new(struct target, 1);
    *target = (struct target){lite, setup->fires_triggers, setup->is_application,
                              g_string_new(NULL), g_string_new(NULL)};
    if (setup->is_application ||
        (lite_start_writing(lite, error) == 0 && lite_create_position_tables(target, error) == 0))
        return target;
    close_target(target);
    return NULL;
}

static int run(struct target *target, const char *sql, struct sql_result *result,
               struct error *error)
{
    return lite_run(target->lite, sql, result, error);
}

static int rollback(struct target *target, struct error *error)
{
    if (sqlite3_get_autocommit(target->lite->handle) ||
        lite_run(target->lite, "ROLLBACK", NULL, error) == 0)
        return 0;
    error->class = ERROR_FATAL;
    return -1;
}

static void put_text(struct target *target G_GNUC_UNUSED, const char *text, GString *sql)
{
    lite_put_quoted(slice_of_text(text), '\'', sql);
}

static void put_name(struct target *target G_GNUC_UNUSED, const char *name, GString *sql)
{
    lite_put_name(name, sql);
}

static void put_table(struct target *target G_GNUC_UNUSED, const char *namespace G_GNUC_UNUSED,
                      const char *name, GString *sql)
{
    lite_put_name(name, sql);
}

static void put_value(struct target *target, const struct target_table *table, size_t column,
                      struct slice text, GString *sql)
{
    lite_put_literal(lite_table_store((const struct lite_table *)table, (guint)column,
                                      (struct value){VALUE_TEXT, text},
                                      g_string_truncate(target->blobs, 0)),
                     sql);
}

const struct target_ops lite_target_ops = {
    .open = open_target,
    .close = close_target,
    .words =
        {
            .begin = "BEGIN IMMEDIATE;",
            .lock_rows = "",
            .start_turn = "",
            .end_turn = "",
            .start_hex = "hex(",
            .end_hex = ")",
            .list_cascades = "SELECT 'main', t.name, 'to ' || k.[table] FROM sqlite_schema t,"
                             " pragma_foreign_key_list(t.name) k WHERE t.type = 'table'"
                             " AND (k.on_delete || k.on_update LIKE '%CASCADE%'"
                             " OR k.on_delete || k.on_update LIKE '%SET%')",
        },
    .run = run,
    .rollback = rollback,
    .put_text = put_text,
    .put_name = put_name,
    .put_table = put_table,
    .put_value = put_value,
    .open_table = lite_table_open,
    .describe_table = lite_describe_table,
    .close_table = lite_table_close,
    .prepare_to_create = lite_check_creatable,
    .create_table = lite_create_table,
    .create_key = lite_create_indexes,
    .alter = lite_alter,
    .start_reading = lite_start_reading,
    .read_rows = lite_read_rows,
    .has_one_writer = true,
    .has_rows = lite_table_has_rows,
    .empty_table = lite_table_empty,
    .write_set = lite_write_set,
    .write_rows = lite_write_rows,
};
