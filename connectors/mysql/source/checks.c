#include "connectors/mysql/source/checks.h"

#include "connectors/mysql/grants.h"
#include "connectors/mysql/source/register.h"
#include "connectors/mysql/source/server.h"
#include "core/model/cascade.h"

#define UNUSED_NAME "no such name"

struct checks {
    struct client *client;
    const struct source_setup *setup;
    bool mends;
    struct precheck *precheck;
};

/* Each check returns -1 if the later ones cannot be made. */

static int check_setting(const struct checks *checks, const char *name, const char *wanted,
                         struct error *error)
{
    struct client *client = checks->client;
    g_autofree char *variable = g_strconcat("@@global.", name, NULL);
    g_autofree char *value = server_value(client, variable, error);
    g_autofree char *statement = g_strdup_printf(
        "SET %s %s = '%s'", client->is_mariadb ? "GLOBAL" : "PERSIST", name, wanted);

    if (value == NULL)
        return -1;
    if (strcmp(value, wanted) == 0) {
        precheck_pass(checks->precheck, "%s is %s", name, wanted);
    } else if (checks->mends && client_run(client, error, "%s", statement) == 0) {
        precheck_pass(checks->precheck, "%s is now %s", name, wanted);
        if (client->is_mariadb)
            precheck_note(checks->precheck,
                          "add %s = %s to the server's configuration, or a restart "
                          "will undo this",
                          name, wanted);
        if (strcmp(name, "binlog_row_metadata") != 0)
            precheck_note(checks->precheck,
                          "sessions that are open keep their %s, so let the "
                          "application reconnect before the channel starts",
                          name);
    } else {
        error_set(error, EINVAL, "%s is %s, and must be %s", name, value, wanted);
        error_hint(error, "%s;  %s", statement,
                   checks->mends ? "as an administrator, or in a managed server's parameters"
                                 : "or: echo prepare > control");
        precheck_fail(checks->precheck, error);
    }
    return 0;
}

static int check_replica(const struct checks *checks, struct error *error)
{
    struct client *client = checks->client;
    const char *name =
        client->is_mariadb || client->version < 80026 ? "log_slave_updates" : "log_replica_updates";
    g_autofree char *variable = g_strconcat("@@", name, NULL);
    g_autofree char *logs_updates = server_value(client, variable, error);

    if (logs_updates == NULL || strcmp(logs_updates, "0") != 0)
        return logs_updates != NULL ? 0 : -1;

    g_autoptr(MYSQL_RES) sources = client_query(client, error, "%s",
                                                client->is_mariadb        ? "SHOW ALL SLAVES STATUS"
                                                : client->version < 80022 ? "SHOW SLAVE STATUS"
                                                                          : "SHOW REPLICA STATUS");
    if (sources == NULL && error->code != EACCES)
        return -1;
    if (sources == NULL) {
        precheck_note(checks->precheck,
                      "%s is off: if this server is a replica, what it replays is "
                      "not captured",
                      name);
    } else if (mysql_num_rows(sources) > 0) {
        error_set(error, EINVAL, "the server is a replica, and does not log what it replays");
        error_hint(error, "set %s in its configuration and restart it, or capture from its source",
                   name);
        precheck_fail(checks->precheck, error);
    }
    return 0;
}

static int check_dump(const struct checks *checks, struct error *error)
{
    struct coordinates start = {.epoch = 1};
    g_auto(binlog_t) binlog = {0};
    struct binlog_event event;

    if (server_binlog_end(checks->client, &start, error) != 0)
        return -1;
    start.offset = BINLOG_FIRST_OFFSET;
    if (binlog_open(&binlog, checks->client->task, checks->setup->connection, &start, error) == 0 &&
        binlog_await(&binlog, &event, error) == 0)
        precheck_pass(checks->precheck, "%s may read the binlog", checks->client->account);
    else
        precheck_fail(checks->precheck, error);
    return 0;
}

static int check_gtids(const struct checks *checks, struct error *error)
{
    int has_gtids = server_has_gtids(checks->client, error);

    if (has_gtids == 0)
        precheck_note(checks->precheck,
                      "gtid_mode is not ON, so the channel cannot follow a failover");
    return MIN(has_gtids, 0);
}

/* With `database` NULL the grant is on all. */
static void fail_as_hidden(const struct checks *checks, const char *database, struct error *error)
{
    g_autoptr(GString) quoted = g_string_new(database != NULL ? "" : "*");

    if (database != NULL)
        client_put_name(quoted, database);
    error_hint(error, "GRANT SELECT ON %s.* TO %s;  or let `tables` name just what it may read",
               quoted->str, checks->client->account);
    precheck_fail(checks->precheck, error);
}

/* A table that the account may not read is in no list, and would be taken for absent. So a choice
 * of any name in a database, or with NULL in any database, needs the right to read any name there.
 */
static int check_sight(const struct checks *checks, const char *database, struct error *error)
{
    const char *place = database != NULL ? database : UNUSED_NAME;
    g_autofree char *table = client_table_name(place, UNUSED_NAME);

    if (!selection_has(checks->setup->tables, place, UNUSED_NAME) ||
        client_run(checks->client, error, "SELECT 1 FROM %s", table) == 0 || error->code == ENOENT)
        return 0;
    if (error->code != EACCES)
        return -1;
    error_set(error, EACCES, "all tables of %s are chosen, but the account may not read them all",
              database != NULL ? database : "all databases");
    fail_as_hidden(checks, database, error);
    return 0;
}

static int check_database(const struct checks *checks, const char *database, struct error *error)
{
    struct client *client = checks->client;
    int logging = server_logs_database(client, database, error);
    int may_lock = logging < 0 ? -1 : grants_allow(client, "LOCKTABLES", database, "", error);
    g_autoptr(GString) quoted = g_string_new(NULL);

    client_put_name(quoted, database);
    if (may_lock == 0)
        precheck_note(checks->precheck,
                      "to copy %s, the account needs: GRANT LOCK TABLES ON %s.* TO %s;",
                      client->is_mariadb ? "tables without transactions" : "tables", quoted->str,
                      client->account);
    if (logging == LOGGING_FILTERED)
        precheck_note(checks->precheck,
                      "the binlog has filters, so DDL and TRUNCATE on %s are missed if they run "
                      "while a database that is kept out, or none, is in USE",
                      database);
    if (may_lock >= 0 && logging == LOGGING_OFF) {
        error_set(error, EINVAL, "the server keeps the database %s out of its binlog", database);
        error_hint(error, "change binlog_do_db or binlog_ignore_db, or exclude its tables");
        precheck_fail(checks->precheck, error);
    }
    return may_lock < 0 ? -1 : check_sight(checks, database, error);
}

static void note_cascades(const struct checks *checks, struct dictionary *dictionary,
                          const struct table_name *table)
{
    g_autoptr(schema_ref_t) schema = schema_new(MYSQL_DIALECT, table->database, table->name);

    dictionary_add_cascades(dictionary, schema, true);
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        const struct cascade_end *parent = &cascade->parent;
        if (!cascade_end_is(&cascade->child, table->database, table->name))
            continue;
        precheck_note(
            checks->precheck,
            "%s.%s has the foreign key %s, whose cascades from %s.%s are not in the binlog: %s",
            table->database, table->name, cascade->name, parent->namespace, parent->name,
            server_table_is_chosen(checks->setup->tables, parent->namespace, parent->name)
                ? "appliers carry them out, but no event shows them"
                : "each gives it a gap event, unless that table is captured too");
    }
}

static void note_unsteady(const struct checks *checks, const struct definition *table)
{
    for (guint i = 0; i < table->fields->len; i++) {
        if (fields_at(table->fields, i)->is_unsteady)
            precheck_note(checks->precheck,
                          "%s.%s has the virtual column %s, whose value depends on the session "
                          "that reads it: events and copies leave it out, unless it is made STORED",
                          table->database, table->name, fields_at(table->fields, i)->name);
    }
}

/* Its changes give its descendants a gap only if they are logged, and its own foreign keys known.
 */
static int check_ancestor(const struct checks *checks, const char *identity, struct error *error)
{
    g_autoptr(definition_t) table = NULL;
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;

    schema_split_identity(identity, &database, &name);
    if (server_table_is_chosen(checks->setup->tables, database, name))
        return 0;

    int logging = server_logs_database(checks->client, database, error);
    if (logging == LOGGING_OFF) {
        error_set(error, EINVAL,
                  "changes of %s.%s cascade into chosen tables, and are kept out of the binlog",
                  database, name);
        error_hint(error, "change binlog_do_db or binlog_ignore_db");
        precheck_fail(checks->precheck, error);
    }
    if (logging >= 0 && definition_fetch(checks->client, database, name, &table, error) != 0 &&
        error->code == EACCES) {
        g_autofree char *quoted = client_table_name(database, name);
        error_set(error, EACCES,
                  "changes of %s.%s cascade into chosen tables, and the account may not see its "
                  "foreign keys",
                  database, name);
        error_hint(error, "GRANT SELECT ON %s TO %s;", quoted, checks->client->account);
        precheck_fail(checks->precheck, error);
    }
    return MIN(logging, 0);
}

static int check_chosen(const struct checks *checks, const GArray *chosen, struct error *error)
{
    g_auto(dictionary_t) dictionary;
    unsigned failures = checks->precheck->failures;
    int logs_cascades = server_logs_cascades(checks->client, error);

    dictionary_init(&dictionary, checks->client, checks->setup->tables);
    if (logs_cascades < 0 ||
        dictionary_fetch(&dictionary, (struct table_name *)(void *)chosen->data, chosen->len, 0,
                         NULL, error) != 0)
        return -1;
    for (guint i = 0; i < chosen->len; i++) {
        const struct table_name *table = &g_array_index(chosen, struct table_name, i);
        const struct known_table *known = dictionary_get(&dictionary, table->database, table->name);
        if (known == NULL) {
            error_set(error, EACCES, "the account may not read %s.%s", table->database,
                      table->name);
            fail_as_hidden(checks, table->database, error);
        } else if (register_check_definition(known->definition, error) != 0) {
            precheck_fail(checks->precheck, error);
        } else {
            note_unsteady(checks, known->definition);
        }
        if (!logs_cascades)
            note_cascades(checks, &dictionary, table);
    }

    g_autoptr(GList) ancestors = dictionary_ancestors(&dictionary);
    for (GList *each = ancestors; each != NULL; each = each->next) {
        if (check_ancestor(checks, each->data, error) != 0)
            return -1;
    }
    if (checks->precheck->failures == failures)
        precheck_pass(checks->precheck, "%u tables can be captured", chosen->len);
    return 0;
}

/* A database that the account cannot see, or that the server spells otherwise, looks like one
 * without tables. */
static int check_url_database(const struct checks *checks, struct error *error)
{
    g_autofree char *database = client_database(checks->setup->connection);
    g_autoptr(GString) quoted = g_string_new(NULL);

    if (database == NULL)
        return 0;
    client_put_name(quoted, database);

    g_autoptr(MYSQL_RES) used =
        client_query(checks->client, error, "USE %s; SELECT database()", quoted->str);
    if (used == NULL && error->code == EACCES)
        return error_hint(error, "GRANT SELECT ON %s.* TO %s;", quoted->str,
                          checks->client->account);
    if (used == NULL)
        return error->code == ENOENT
                   ? error_hint(error, "check the database's name in the connection's url")
                   : -1;

    MYSQL_ROW row = mysql_fetch_row(used);
    if (row == NULL || row[0] == NULL || strcmp(row[0], database) == 0)
        return 0;
    error_set(error, EINVAL, "the server calls the database %s, and not %s", row[0], database);
    return error_hint(error, "spell it so in the connection's url, and in `tables`");
}

/* Those of the chosen tables, and those in which any table would be chosen. */
static int check_databases(const struct checks *checks, const GArray *chosen, struct error *error)
{
    g_autoptr(MYSQL_RES) all = client_query(checks->client, error, "SHOW DATABASES");
    g_autoptr(GHashTable) in_use = g_hash_table_new(g_str_hash, g_str_equal);

    if (all == NULL)
        return -1;
    for (guint i = 0; i < chosen->len; i++)
        g_hash_table_add(in_use, g_array_index(chosen, struct table_name, i).database);
    for (MYSQL_ROW row; (row = mysql_fetch_row(all)) != NULL;) {
        if ((g_hash_table_contains(in_use, row[0]) ||
             server_table_is_chosen(checks->setup->tables, row[0], UNUSED_NAME)) &&
            check_database(checks, row[0], error) != 0)
            return -1;
    }
    return check_sight(checks, NULL, error);
}

static int check_tables(const struct checks *checks, struct error *error)
{
    g_autoptr(GArray) all = server_tables(checks->client, error);
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(struct table_name));
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);

    if (all == NULL)
        return -1;
    for (guint i = 0; i < all->len; i++) {
        const struct table_name *table = &g_array_index(all, struct table_name, i);
        g_ptr_array_add(labels, g_strconcat(table->database, ".", table->name, NULL));
        if (selection_has(checks->setup->tables, table->database, table->name))
            g_array_append_vals(chosen, table, 1);
    }
    if (selection_check(checks->setup->tables, labels, true, error) != 0)
        precheck_fail(checks->precheck, error);
    return check_databases(checks, chosen, error) == 0 ? check_chosen(checks, chosen, error) : -1;
}

static int check_keys(const struct source_setup *setup, struct error *error)
{
    if (config_text(setup->channel, "slot") == NULL &&
        config_text(setup->channel, "publication") == NULL)
        return 0;
    error_set(error, EINVAL, "slot and publication are for PostgreSQL sources only");
    return error_hint(error, "remove them from config");
}

void checks_run(struct task *task, const struct source_setup *setup, bool mend,
                struct precheck *precheck)
{
    struct error error;
    g_autoptr(client_t) client = check_keys(setup, &error) == 0
                                     ? client_open(task, setup->connection, CLIENT_BRIEF, &error)
                                     : NULL;
    struct checks checks = {client, setup, mend, precheck};

    if (client != NULL)
        precheck_pass(precheck, "connected to %s, version %s", client->server,
                      mysql_get_server_info(client->mysql));
    if (client == NULL || check_setting(&checks, "binlog_format", "ROW", &error) != 0 ||
        check_setting(&checks, "binlog_row_image", "FULL", &error) != 0 ||
        check_setting(&checks, "binlog_row_metadata", "FULL", &error) != 0 ||
        check_dump(&checks, &error) != 0 || check_replica(&checks, &error) != 0 ||
        check_gtids(&checks, &error) != 0 || check_url_database(&checks, &error) != 0 ||
        check_tables(&checks, &error) != 0)
        precheck_fail(precheck, &error);
}
