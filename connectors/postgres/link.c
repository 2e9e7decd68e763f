#include "connectors/postgres/link.h"

#include "connectors/postgres/options.h"

#include "core/engine/query_text.h"

#include <poll.h>
#include <string.h>

enum {
    CONNECT_PATIENCE = 10,
    USUAL_PATIENCE = 15,
    OLDEST_VERSION = 130000,
    HUGE_MESSAGE = 16 << 20
};

/* Settings that a server does not know are left out by the join. */
static const char session_settings[] =
    "SELECT pg_catalog.set_config(name, value, false)"
    " FROM (VALUES ('search_path', 'pg_catalog, pg_temp'), ('DateStyle', 'ISO, MDY'),"
    "  ('IntervalStyle', 'iso_8601'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'),"
    "  ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'),"
    "  ('array_nulls', 'on'), ('standard_conforming_strings', 'on'),"
    "  ('quote_all_identifiers', 'off'), ('row_security', 'off'), ('jit', 'off'),"
    "  ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),"
    "  ('lock_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),"
    "  ('idle_session_timeout', '0'), ('transaction_timeout', '0')) AS wanted (name, value)"
    " WHERE pg_catalog.current_setting(name, true) IS NOT NULL";

int link_check_settings(const struct config *connection, struct error *error)
{
    const char *url = config_text(connection, "url");
    char *message = NULL;
    PQconninfoOption *options = PQconninfoParse(url, &message);
    bool is_valid = options != NULL;

    /* libpq's own words would repeat the URL, and with it the password. */
    g_autofree char *cause = g_strndup(message, message != NULL ? strcspn(message, ":\"") : 0);
    PQconninfoFree(options);
    PQfreemem(message);
    if (is_valid && !g_regex_match_simple("://[^?]*(@[^?]*@|:[^@/]*/[^?]*@)", url, G_REGEX_RAW, 0))
        return 0;
    error_set(error, EINVAL, "url is not valid: %s",
              is_valid ? "its user or password has a bare @ or /" : cause);
    return error_hint(error, "write postgresql://user@host:port/database, and the password on a "
                             "line of its own: password = ...");
}

static int errno_for(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        int code;
    } codes[] = {
        {"08", ECONNRESET},   {"23505", EEXIST}, {"22", EINVAL},      {"23", EINVAL},
        {"28", EACCES},       {"3D", ENOENT},    {"3F", ENOENT},      {"42501", EACCES},
        {"42P01", ENOENT},    {"42", EINVAL},    {"53100", ENOSPC},   {"53", EBUSY},
        {"55P03", ETIMEDOUT}, {"55006", EBUSY},  {"57P", ECONNRESET}, {"25006", EROFS},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (g_str_has_prefix(sqlstate, codes[i].prefix))
            return codes[i].code;
    }
    return EIO;
}

static enum error_class class_for(const char *sqlstate)
{
    static const char *const not_about_data[] = {"08", "25", "53", "57", "58", "XX", NULL};
    g_autofree char *class = g_strndup(sqlstate, 2);

    if (strcmp(class, "40") == 0)
        return ERROR_RETRY;
    return g_strv_contains(not_about_data, class) ? ERROR_FATAL : ERROR_CONFLICT;
}

static char *server_of(const struct link *link)
{
    return g_strdup_printf("PostgreSQL at %s:%s", PQhost(link->connection),
                           PQport(link->connection));
}

/* Messages on constraints, rights and the server's own state hold only names. */
static void hide_values(const PGresult *result, const char *sqlstate, struct error *error)
{
    const char *origin = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);

    if (g_strcmp0(origin, "exec_stmt_raise") == 0 || g_str_has_prefix(sqlstate, "P0") ||
        g_str_has_prefix(sqlstate, "38"))
        g_strlcpy(error->message, "a function or a trigger has raised an exception",
                  sizeof error->message);
    else if (!g_regex_match_simple("^(08|23|25|40|42501|5)", sqlstate, 0, 0))
        query_hide_values(error);
}

/* Data exceptions quote the value, and a function or a trigger can raise anything. */
static bool may_quote_values(const PGresult *result, const char *sqlstate)
{
    const char *raiser = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);

    return !g_regex_match_simple("^(08|2[358]|3[DF]|40|42(501|P01|703)|5[357-9])", sqlstate, 0,
                                 0) ||
           raiser == NULL || g_regex_match_simple("^(exec_stmt_|PLy|pl[a-z]+_)|in$", raiser, 0, 0);
}

/* The server's DETAIL is left out, since it quotes whole rows. */
int link_fail(struct link *link, const PGresult *result, struct error *error)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    g_autofree char *server = server_of(link);

    g_strlcpy(link->sqlstate, sqlstate != NULL ? sqlstate : "", sizeof link->sqlstate);
    if (sqlstate == NULL) {
        const char *message = PQerrorMessage(link->connection);
        error_set(error, ECONNRESET, "lost the connection to %s: %.*s", server,
                  (int)strcspn(message, "\n"), *message != '\0' ? message : "it was closed");
        return error_hint(error, "check that the server is running; cdcfs reconnects by itself");
    }
    error_set(error, errno_for(sqlstate), "%s",
              PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    error->class = class_for(sqlstate);
    if (may_quote_values(result, sqlstate))
        error_private(error, "%s answers with SQLSTATE %s", server, sqlstate);
    if (link->hides_values)
        hide_values(result, sqlstate, error);
    else if (hint != NULL)
        return error_hint(error, "%s", hint);
    if (link_failed_with(link, SQLSTATE_NO_PRIVILEGE))
        return error_hint(error, "grant this to the role %s, on %s", PQuser(link->connection),
                          server);
    return error_hint(error, "%s says so (SQLSTATE %s); its log has more", server, sqlstate);
}

static int await_socket(struct link *link, short events, struct error *error)
{
    int64_t start = g_get_monotonic_time();
    int64_t next_call = start + G_USEC_PER_SEC / 2;
    bool has_called = false;

    for (;;) {
        int ready = task_wait(link->task, PQsocket(link->connection), events, 500, error);
        int64_t now = g_get_monotonic_time();
        if (ready != 0 && has_called)
            task_clear_waiting_on(link->task);
        if (ready != 0)
            return ready;
        if (link->patience > 0 && now - start >= (int64_t)link->patience * G_USEC_PER_SEC) {
            g_autofree char *server = server_of(link);
            link->sqlstate[0] = '\0';
            error_set(error, ETIMEDOUT, "%s has not answered for %d seconds", server,
                      link->patience);
            return error_hint(error, "check the server and the network");
        }
        if (link->while_waiting != NULL && now >= next_call) {
            link->while_waiting(link->while_waiting_data);
            next_call = now + G_USEC_PER_SEC;
            has_called = true;
        }
    }
}

int link_await_input(struct link *link, struct error *error)
{
    if (PQsocket(link->connection) >= 0 && await_socket(link, POLLIN, error) < 0)
        return -1;
    return PQconsumeInput(link->connection) ? 0 : link_fail(link, NULL, error);
}

int link_flush(struct link *link, struct error *error)
{
    int state;

    while ((state = PQflush(link->connection)) > 0) {
        int ready = await_socket(link, POLLIN | POLLOUT, error);
        if (ready < 0)
            return -1;
        if ((ready & POLLIN) && !PQconsumeInput(link->connection))
            return link_fail(link, NULL, error);
    }
    return state == 0 ? 0 : link_fail(link, NULL, error);
}

int link_start_sending(struct link *link, size_t size, struct error *error)
{
    if (size < HUGE_MESSAGE)
        return 0;
    if (link_flush(link, error) != 0 ||
        task_start_blocking(link->task, PQsocket(link->connection),
                            "PostgreSQL to take a large row", error) != 0)
        return -1;
    PQsetnonblocking(link->connection, false);
    return 0;
}

int link_stop_sending(struct link *link, bool is_sent, struct error *error)
{
    if (!PQisnonblocking(link->connection) || !is_sent) {
        is_sent &= PQsetnonblocking(link->connection, true) == 0;
        task_stop_blocking(link->task);
    }
    if (is_sent)
        return 0;
    return task_check(link->task, error) == 0 ? link_fail(link, NULL, error) : -1;
}

int link_await_result(struct link *link, struct error *error)
{
    while (PQisBusy(link->connection)) {
        if (link_await_input(link, error) != 0)
            return -1;
    }
    return 0;
}

PGresult *link_collect(struct link *link, struct error *error)
{
    g_autoptr(PGresult) last = NULL;
    bool has_failed = false;
    struct error later;

    if (link_flush(link, error) != 0)
        return NULL;
    for (;;) {
        if (link_await_result(link, has_failed ? &later : error) != 0) {
            error->class = ERROR_FATAL;
            return NULL;
        }

        PGresult *result = PQgetResult(link->connection);
        ExecStatusType status = PQresultStatus(result);
        if (result == NULL && last == NULL)
            link_fail(link, NULL, error);
        if (result == NULL)
            return has_failed ? NULL : g_steal_pointer(&last);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH)
            return result;
        if (status == PGRES_FATAL_ERROR && !has_failed)
            has_failed = link_fail(link, result, error) != 0;
        PQclear(last);
        last = result;
    }
}

G_GNUC_PRINTF(3, 0)
static PGresult *query(struct link *link, struct error *error, const char *format,
                       va_list arguments)
{
    g_autofree char *sql = g_strdup_vprintf(format, arguments);

    if (PQsendQuery(link->connection, sql))
        return link_collect(link, error);
    link_fail(link, NULL, error);
    return NULL;
}

PGresult *link_query(struct link *link, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    PGresult *result = query(link, error, format, arguments);
    va_end(arguments);
    return result;
}

int link_run(struct link *link, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autoptr(PGresult) result = query(link, error, format, arguments);
    va_end(arguments);
    return result != NULL ? 0 : -1;
}

/* While connecting there is no result, so the SQLSTATE is taken from the verbose message. */
static int fail_to_connect(const struct link *link, struct error *error)
{
    const char *message = PQerrorMessage(link->connection);
    g_autoptr(GRegex) form = g_regex_new(":  ([0-9A-Z]{5}): ([^\\n]*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool is_refusal = g_regex_match(form, message, 0, &match);
    g_autofree char *sqlstate = is_refusal ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *cause =
        is_refusal ? g_match_info_fetch(match, 2) : g_strndup(message, strcspn(message, "\n"));
    g_autofree char *server = server_of(link);
    int code = PQconnectionNeedsPassword(link->connection)       ? EACCES
               : is_refusal && !g_str_has_prefix(sqlstate, "57") ? errno_for(sqlstate)
                                                                 : ECONNREFUSED;

    error_set(error, code, "cannot connect to %s: %s", server, cause);
    if (code == EACCES)
        return error_hint(error, "check the user and the password in the connection's config, and "
                                 "the server's pg_hba.conf");
    if (code == ECONNREFUSED &&
        (strstr(cause, "SSL") != NULL || strstr(cause, "certificate") != NULL)) {
        error->code = EPROTO;
        return error_hint(error,
                          "check the server's certificate, and sslmode and sslrootcert in the url");
    }
    if (code == ENOENT)
        return error_hint(error, "check the database's name in the connection's url");
    return error_hint(error, "check the connection's url, and that the server is running and has "
                             "room for another connection");
}

static void ignore_notice(void *data G_GNUC_UNUSED, const PGresult *notice G_GNUC_UNUSED)
{
}

static int pin_settings(struct link *link, struct error *error)
{
    g_autoptr(PGresult) decimals = link_query(
        link, error, "SELECT pg_catalog.scale('0'::pg_catalog.money::pg_catalog.numeric)");

    if (decimals == NULL)
        return -1;
    link->misreads_money = result_number(decimals, 0, 0) != 2;
    return link_run(link, error, "%s", session_settings);
}

static int connect_to(struct link *link, const struct config *connection, enum link_kind kind,
                      struct error *error)
{
    link->connection = options_start_connecting(connection, kind, error);
    if (link->connection == NULL)
        return -1;
    PQsetNoticeReceiver(link->connection, ignore_notice, NULL);
    PQsetErrorVerbosity(link->connection, PQERRORS_VERBOSE);
    for (PostgresPollingStatusType state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
         state = PQconnectPoll(link->connection)) {
        if (state == PGRES_POLLING_FAILED || PQstatus(link->connection) == CONNECTION_BAD)
            return fail_to_connect(link, error);
        if (await_socket(link, state == PGRES_POLLING_READING ? POLLIN : POLLOUT, error) < 0)
            return -1;
    }
    PQsetErrorVerbosity(link->connection, PQERRORS_TERSE);
    PQsetnonblocking(link->connection, true);
    if (PQserverVersion(link->connection) >= OLDEST_VERSION)
        return pin_settings(link, error);
    error_set(error, EPROTONOSUPPORT, "the server is PostgreSQL %s",
              PQparameterStatus(link->connection, "server_version"));
    return error_hint(error, "cdcfs needs PostgreSQL 13 or later");
}

struct link *link_open(struct task *task, const struct config *connection, enum link_kind kind,
                       struct error *error)
{
    g_autoptr(link_t) link = g_new(struct link, 1);

    *link = (struct link){.task = task, .patience = CONNECT_PATIENCE};
    task_set_waiting_on(task, "a connection to PostgreSQL");
    int result = connect_to(link, connection, kind, error);
    task_clear_waiting_on(task);
    link->patience = USUAL_PATIENCE;
    return result == 0 ? g_steal_pointer(&link) : NULL;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];

    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

void link_close(struct link *link)
{
    if (link == NULL)
        return;

    /* PQcancel blocks if the server hangs, so it gets a thread of its own. */
    bool is_busy = PQtransactionStatus(link->connection) == PQTRANS_ACTIVE && !link->is_streaming;
    PGcancel *cancel = is_busy ? PQgetCancel(link->connection) : NULL;
    GThread *thread = cancel != NULL ? task_start_stray("cancel", send_cancel, cancel) : NULL;
    if (thread != NULL)
        g_thread_unref(thread);
    else
        PQfreeCancel(cancel);
    PQfinish(link->connection);
    g_free(link);
}

/* Escaping fails only for text that is not UTF-8, which is mended first. */
static char *escape(const struct link *link, const char *text,
                    char *(*escaper)(PGconn *, const char *, size_t))
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *escaped = escaper(link->connection, valid, strlen(valid));
    char *copy = g_strdup(escaped);

    PQfreemem(escaped);
    return copy;
}

char *link_literal(const struct link *link, const char *text)
{
    return escape(link, text, PQescapeLiteral);
}

char *link_identifier(const struct link *link, const char *name)
{
    return escape(link, name, PQescapeIdentifier);
}

char *link_table_name(const struct link *link, const char *namespace, const char *name)
{
    g_autofree char *quoted_namespace = link_identifier(link, namespace);
    g_autofree char *quoted_name = link_identifier(link, name);

    return g_strconcat(quoted_namespace, ".", quoted_name, NULL);
}

GStrv array_split(const char *text)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_autoptr(GString) item = g_string_new(NULL);
    bool is_in_quotes = false;
    bool was_quoted = false;

    for (const char *at = text + (*text == '{'); *at != '\0'; at++) {
        if (*at == '"') {
            is_in_quotes = !is_in_quotes;
            was_quoted = true;
        } else if (is_in_quotes || (*at != ',' && *at != '}')) {
            g_string_append_c(item, *at == '\\' && at[1] != '\0' ? *++at : *at);
        } else if (was_quoted || item->len > 0) {
            g_strv_builder_add(items,
                               !was_quoted && strcmp(item->str, "NULL") == 0 ? "" : item->str);
            g_string_truncate(item, 0);
            was_quoted = false;
        }
    }
    return g_strv_builder_end(items);
}

int link_act_as_user(struct link *link, struct error *error)
{
    return link_run(link, error, "RESET search_path; RESET row_security%s",
                    link->misreads_money ? "; RESET lc_monetary" : "");
}
