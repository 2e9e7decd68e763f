#include "connectors/mysql/client.h"

#include "connectors/mysql/connect.h"
#include "connectors/mysql/source/progress.h"

#include <errmsg.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    BRIEF_PATIENCE = 15,
    OLDEST_MYSQL = 80000,
    OLDEST_MARIADB = 100500
};

/* A reader that is slow, or a connection that is idle, must not be dropped. */
static const char session_sql[] =
    "SET NAMES utf8mb4; SET time_zone = '+00:00', sql_mode = '', autocommit = 1,"
    " completion_type = 0, sql_safe_updates = 0, sql_auto_is_null = 0, sql_quote_show_create = 1,"
    " sql_big_selects = 1, sql_select_limit = 18446744073709551615, wait_timeout = 2147483,"
    " net_write_timeout = 2147483, lock_wait_timeout = %u, %s;"
    " SELECT current_user(), @@lower_case_table_names, @@max_allowed_packet, %s,"
    " concat_ws(' ', @@hostname, @@port, @@datadir), @@system_time_zone";

int client_check_settings(const struct config *connection, struct error *error)
{
    g_auto(server_url_t) url;

    return server_url_parse(connection, &url, error);
}

char *client_database(const struct config *connection)
{
    g_auto(server_url_t) url;
    struct error checked_before;

    server_url_parse(connection, &url, &checked_before);
    return g_steal_pointer(&url.database);
}

static bool is_lost(unsigned failure, const char *sqlstate)
{
    return (failure >= CR_MIN_ERROR && failure < CR_MIN_ERROR + 1000) ||
           g_str_has_prefix(sqlstate, "08") || g_str_has_prefix(sqlstate, "70");
}

static void classify(unsigned failure, struct error *error)
{
    static const struct {
        unsigned failure;
        int code;
        enum error_class class;
    } known[] = {
        {ER_DUP_ENTRY, EEXIST, ERROR_CONFLICT},
        {ER_DUP_KEY, EEXIST, ERROR_CONFLICT},
        {ER_DUP_ENTRY_WITH_KEY_NAME, EEXIST, ERROR_CONFLICT},
        {ER_NO_SUCH_TABLE, ENOENT, ERROR_CONFLICT},
        {ER_BAD_DB_ERROR, ENOENT, ERROR_CONFLICT},
        {ER_ACCESS_DENIED_ERROR, EACCES, ERROR_CONFLICT},
        {ER_DBACCESS_DENIED_ERROR, EACCES, ERROR_CONFLICT},
        {ER_TABLEACCESS_DENIED_ERROR, EACCES, ERROR_CONFLICT},
        {ER_COLUMNACCESS_DENIED_ERROR, EACCES, ERROR_CONFLICT},
        {ER_SPECIFIC_ACCESS_DENIED_ERROR, EACCES, ERROR_CONFLICT},
        {ER_LOCK_DEADLOCK, EDEADLK, ERROR_RETRY},
        {ER_LOCK_WAIT_TIMEOUT, ETIMEDOUT, ERROR_RETRY},
        {ER_TABLE_DEF_CHANGED, EAGAIN, ERROR_RETRY},
        {ER_OPTION_PREVENTS_STATEMENT, EROFS, ERROR_FATAL},
        {ER_RECORD_FILE_FULL, ENOSPC, ERROR_FATAL},
        {ER_TRANS_CACHE_FULL, ENOSPC, ERROR_FATAL},
        {ER_ERROR_DURING_COMMIT, EIO, ERROR_FATAL},
        {ER_GET_ERRNO, EIO, ERROR_FATAL},
        {ER_OUT_OF_RESOURCES, ENOMEM, ERROR_FATAL},
    };

    error->class = ERROR_CONFLICT;
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (known[i].failure == failure) {
            error->code = known[i].code;
            error->class = known[i].class;
        }
    }
}

int client_fail(struct client *client, struct error *error)
{
    MYSQL *mysql = client->mysql;

    return client_fail_with(client, mysql_errno(mysql), mysql_sqlstate(mysql), mysql_error(mysql),
                            error);
}

int client_fail_with(struct client *client, unsigned failure, const char *sqlstate,
                     const char *text, struct error *error)
{
    g_autofree char *message = g_utf8_make_valid(text, -1);

    client->failure = failure;
    if (task_check(client->task, error) != 0)
        return -1;
    if (client->failure == 0 || is_lost(client->failure, sqlstate)) {
        error_set(error, ECONNRESET, "lost the connection to %s: %s", client->server,
                  *message != '\0' ? message : "it was closed");
        return error_hint(error, "check that the server is running; cdcfs reconnects by itself");
    }
    error_set(error, EINVAL, "%s", message);
    classify(client->failure, error);
    if (error->code == EINVAL || error->code == EEXIST)
        error_private(error, "%s answers with error %u", client->server, client->failure);
    if (error->code == EACCES && client->account != NULL)
        return error_hint(error, "grant this to %s, on %s", client->account, client->server);
    return error_hint(error, "%s says so (error %u)", client->server, client->failure);
}

int client_start_waiting(struct client *client, struct error *error)
{
    client->failure = 0;
    return task_start_blocking(client->task, client->socket, client->waiting_on, error);
}

void client_stop_waiting(struct client *client)
{
    task_stop_blocking(client->task);
}

static bool run_each(MYSQL *mysql, struct slice sql,
                     void (*take)(void *data, MYSQL *mysql, MYSQL_RES *rows), void *data)
{
    int status = mysql_real_query(mysql, sql.data, sql.length) != 0;

    for (; status == 0; status = mysql_next_result(mysql)) {
        MYSQL_RES *rows = mysql_store_result(mysql);
        if (rows == NULL && mysql_field_count(mysql) > 0)
            return false;
        take(data, mysql, rows);
    }
    return status < 0;
}

int client_run_each(struct client *client, struct slice sql,
                    void (*take)(void *data, MYSQL *mysql, MYSQL_RES *rows), void *data,
                    struct error *error)
{
    if (client_start_waiting(client, error) != 0)
        return -1;

    bool has_run = run_each(client->mysql, sql, take, data);
    client_stop_waiting(client);
    return has_run ? 0 : client_fail(client, error);
}

static void keep_last(void *data, MYSQL *mysql G_GNUC_UNUSED, MYSQL_RES *rows)
{
    MYSQL_RES **last = data;

    if (rows == NULL)
        return;
    g_clear_pointer(last, mysql_free_result);
    *last = rows;
}

G_GNUC_PRINTF(4, 0)
static int run(struct client *client, MYSQL_RES **last, struct error *error, const char *format,
               va_list arguments)
{
    g_autofree char *sql = g_strdup_vprintf(format, arguments);

    return client_run_each(client, slice_of_text(sql), keep_last, last, error);
}

MYSQL_RES *client_query(struct client *client, struct error *error, const char *format, ...)
{
    g_autoptr(MYSQL_RES) rows = NULL;
    va_list arguments;

    va_start(arguments, format);
    int result = run(client, &rows, error, format, arguments);
    va_end(arguments);
    if (result == 0 && rows == NULL)
        error_set(error, EPROTO, "%s has answered a query without rows", client->server);
    return result == 0 ? g_steal_pointer(&rows) : NULL;
}

int client_run(struct client *client, struct error *error, const char *format, ...)
{
    g_autoptr(MYSQL_RES) rows = NULL;
    va_list arguments;

    va_start(arguments, format);
    int result = run(client, &rows, error, format, arguments);
    va_end(arguments);
    return result;
}

/* A patient connection has no other way to notice that its server's machine has gone. */
static void keep_alive(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){15}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
}

/* Through Oracle's library, MariaDB's version comes after "5.5.5-". */
static int check_version(struct client *client, struct error *error)
{
    const char *text = mysql_get_server_info(client->mysql);
    char *rest = (char *)text + (g_str_has_prefix(text, "5.5.5-") ? strlen("5.5.5-") : 0);

    client->is_mariadb = strstr(text, "MariaDB") != NULL;
    for (int part = 0; part < 3; part++)
        client->version = client->version * 100 + strtoul(rest + (*rest == '.'), &rest, 10);
    if (client->version >= (client->is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
        return 0;
    error_set(error, EPROTONOSUPPORT, "%s is of version %s", client->server, text);
    return error_hint(error, "cdcfs needs MySQL 8.0 or MariaDB 10.5, or later");
}

static char *spell_account(const char *user_and_host)
{
    const char *at = strrchr(user_and_host, '@');
    GString *account = g_string_new(NULL);

    at = at != NULL ? at : strchr(user_and_host, '\0');
    client_put_text(account, (struct slice){user_and_host, (size_t)(at - user_and_host)});
    client_put_text(g_string_append_c(account, '@'), slice_of_text(*at != '\0' ? at + 1 : "%"));
    return g_string_free(account, FALSE);
}

static int set_up_session(struct client *client, enum client_patience patience, struct error *error)
{
    g_autoptr(MYSQL_RES) result = client_query(
        client, error, session_sql, patience == CLIENT_BRIEF ? BRIEF_PATIENCE - 5 : 31536000,
        client->is_mariadb ? "max_statement_time = 0, idle_transaction_timeout = 0,"
                             " idle_readonly_transaction_timeout = 0,"
                             " idle_write_transaction_timeout = 0, system_versioning_asof = DEFAULT"
                           : "max_execution_time = 0"
                             " /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */",
        client->is_mariadb ? "@@server_id" : "@@server_uuid");
    MYSQL_ROW row = result != NULL ? mysql_fetch_row(result) : NULL;

    if (row == NULL)
        return result != NULL ? client_fail(client, error) : -1;
    client->account = spell_account(row[0]);
    client->folds_names = strcmp(row[1], "0") != 0;
    client->runs_in_utc = g_strcmp0(row[5], "UTC") == 0;
    client->max_packet = g_ascii_strtoull(row[2], NULL, 10);
    client->origin = g_strdup(row[3]);
    client->identity =
        g_strdup_printf("%016" PRIx64, (uint64_t)XXH3_64bits_withSeed(row[4], strlen(row[4]),
                                                                      g_str_hash(client->origin)));
    return 0;
}

struct client *client_open(struct task *task, const struct config *connection,
                           enum client_patience patience, struct error *error)
{
    g_autoptr(client_t) client = g_new(struct client, 1);
    g_autofree char *password = NULL;
    g_auto(server_url_t) url;

    *client = (struct client){.task = task, .socket = -1};
    if (server_url_parse(connection, &url, error) != 0 ||
        server_url_check_paths(connection, &url, error) != 0 ||
        connector_password(connection, &password, error) != 0)
        return NULL;
    if (password != NULL) {
        g_free(url.password);
        url.password = g_steal_pointer(&password);
    }
    client->mysql =
        connect_to_server(task, &url, patience == CLIENT_BRIEF ? BRIEF_PATIENCE : 0, error);
    if (client->mysql == NULL)
        return NULL;
    client->server = connect_server_name(&url);
    client->waiting_on = g_strdup_printf("%s, connection %lu (see SHOW PROCESSLIST there)",
                                         client->server, mysql_thread_id(client->mysql));
    client->socket = fcntl(connect_socket(client->mysql), F_DUPFD_CLOEXEC, 0);
    if (client->socket < 0) {
        task_fail_as_exhausted(error);
        return NULL;
    }
    keep_alive(client->socket);
    if (check_version(client, error) == 0 && set_up_session(client, patience, error) == 0)
        return g_steal_pointer(&client);
    error->class = ERROR_FATAL;
    return NULL;
}

/* Nothing more is read, so that closing cannot wait for rows that are under way. */
void client_close(struct client *client)
{
    if (client == NULL)
        return;
    if (client->socket >= 0) {
        struct pollfd room = {client->socket, POLLOUT, 0};
        shutdown(client->socket, poll(&room, 1, 0) > 0 ? SHUT_RD : SHUT_RDWR);
        close(client->socket);
    }
    if (client->mysql != NULL)
        mysql_close(client->mysql);
    g_free(client->server);
    g_free(client->account);
    g_free(client->origin);
    g_free(client->identity);
    g_free(client->waiting_on);
    g_free(client);
}

/* A quote is doubled, and so cannot end the literal under any sql_mode. */
void client_put_text(GString *sql, struct slice text)
{
    char *at = bytes_room(sql, 2 * text.length + 2);
    bool is_plain = true;

    for (size_t i = 0; i < text.length; i++)
        is_plain &= (text.data[i] != '\'') & (text.data[i] != '\\') & (text.data[i] != '\0');
    *at++ = '\'';
    if (is_plain && text.length > 0)
        at = mempcpy(at, text.data, text.length);
    for (size_t i = 0; !is_plain && i < text.length; i++) {
        char byte = text.data[i];
        if (byte == '\'' || byte == '\\' || byte == '\0')
            *at++ = byte == '\'' ? '\'' : '\\';
        *at++ = (char)(byte != '\0' ? byte : '0');
    }
    *at++ = '\'';
    bytes_done(sql, at);
}

void client_put_name(GString *sql, const char *name)
{
    bytes_put_byte(sql, '`');
    for (; *name != '\0'; name++) {
        if (*name == '`')
            bytes_put_byte(sql, '`');
        bytes_put_byte(sql, *name);
    }
    bytes_put_byte(sql, '`');
}

void client_put_table(GString *sql, const char *database, const char *name)
{
    client_put_name(sql, database);
    bytes_put_byte(sql, '.');
    client_put_name(sql, name);
}

char *client_table_name(const char *database, const char *name)
{
    GString *sql = g_string_new(NULL);

    client_put_table(sql, database, name);
    return g_string_free(sql, FALSE);
}

char *client_literal(const char *text)
{
    GString *sql = g_string_new(NULL);

    client_put_text(sql, slice_of_text(text));
    return g_string_free(sql, FALSE);
}

bool client_is_source(const struct client *client, const struct checkpoint *checkpoint)
{
    g_auto(progress_t) progress;

    return progress_parse(checkpoint, &progress) &&
           strcmp(progress.identity, client->identity) == 0;
}
