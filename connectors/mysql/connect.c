#include "connectors/mysql/connect.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#ifdef MARIADB_PACKAGE_VERSION
#include <mysql/plugin_auth.h>
#endif

enum {
    CONNECT_PATIENCE = 10,
    LARGEST_PACKET = 1 << 30
};

/* The libraries block while they connect, so that has a thread which its task may leave behind. */
struct attempt {
    MYSQL *mysql;
    char *host;
    char *user;
    char *password;
    char *socket;
    unsigned port;
    int done; /* an eventfd */
    bool is_connected;
};

static void clear_attempt(void *data)
{
    struct attempt *attempt = data;

    if (attempt->mysql != NULL)
        mysql_close(attempt->mysql);
    g_free(attempt->host);
    g_free(attempt->user);
    g_free(attempt->password);
    g_free(attempt->socket);
    if (attempt->done >= 0)
        close(attempt->done);
}

static void release_attempt(struct attempt *attempt)
{
    g_atomic_rc_box_release_full(attempt, clear_attempt);
}

typedef struct attempt attempt_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(attempt_t, release_attempt)

static void *run_attempt(void *data)
{
    g_autoptr(attempt_t) attempt = data;

    attempt->is_connected =
        mysql_real_connect(attempt->mysql, attempt->host, attempt->user, attempt->password, NULL,
                           attempt->port, attempt->socket,
                           CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) != NULL;
    eventfd_write(attempt->done, 1);
    return NULL;
}

#ifdef MARIADB_PACKAGE_VERSION
int connect_socket(MYSQL *mysql)
{
    return mysql_get_socket(mysql);
}

/* Unless it checks certificates, this library goes on without TLS where a server has none, and yet
 * believes that it has, so that it would send a password in the clear. A plugin therefore begins
 * the login. Its empty answer makes the server name the account's own way to go on. */
static int prefer_tls(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql)
{
    if (!(mysql->server_capabilities & CLIENT_SSL))
        mysql->options.use_ssl = 0;
    return channel->write_packet(channel, (const unsigned char *)"", 0) == 0 ? CR_OK : CR_ERROR;
}

static int require_tls(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql)
{
    if (mysql->server_capabilities & CLIENT_SSL)
        return prefer_tls(channel, mysql);
    mysql->net.last_errno = CR_SSL_CONNECTION_ERROR;
    g_strlcpy(mysql->net.last_error, "it does not offer TLS", sizeof mysql->net.last_error);
    return CR_ERROR;
}

static void use_tls_plugin(MYSQL *mysql, bool is_required)
{
    /* The header that declares these is not installed whole. */
    enum {
        AUTHENTICATION = 2,
        INTERFACE = 0x0100
    };
    static struct {
        struct st_mysql_client_plugin plugin;
        int (*authenticate)(MYSQL_PLUGIN_VIO *channel, MYSQL *mysql);
    } plugins[] = {{{AUTHENTICATION, INTERFACE, .name = "cdcfs_prefer_tls"}, prefer_tls},
                   {{AUTHENTICATION, INTERFACE, .name = "cdcfs_require_tls"}, require_tls}};
    static gsize are_registered;

    if (g_once_init_enter(&are_registered)) {
        for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
            mysql_client_register_plugin(mysql, &plugins[i].plugin);
        g_once_init_leave(&are_registered, 1);
    }
    mysql_options(mysql, MYSQL_DEFAULT_AUTH, plugins[is_required].plugin.name);
}

/* This library cannot check a certificate without checking its name too. */
static void set_tls_mode(MYSQL *mysql, enum tls_mode mode)
{
    if (mode == TLS_PREFERRED || mode == TLS_REQUIRED)
        use_tls_plugin(mysql, mode == TLS_REQUIRED);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){(char)(mode >= TLS_VERIFY_CA)});
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){(char)(mode != TLS_DISABLED)});
}
#else
int connect_socket(MYSQL *mysql)
{
    return mysql->net.fd;
}

static void set_tls_mode(MYSQL *mysql, enum tls_mode mode)
{
    mysql_options(mysql, MYSQL_OPT_SSL_MODE, &(unsigned){SSL_MODE_DISABLED + mode});
    mysql_options(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, &(bool){true});
}
#endif

static MYSQL *new_handle(const struct server_url *url, enum tls_mode tls, unsigned patience)
{
    static gsize is_set_up;

    if (g_once_init_enter(&is_set_up)) {
        mysql_library_init(0, NULL, NULL);
        g_once_init_leave(&is_set_up, 1);
    }

    MYSQL *mysql = mysql_init(NULL);
    mysql_options(mysql, MYSQL_OPT_PROTOCOL,
                  &(unsigned){url->socket != NULL ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP});
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_PATIENCE});
    mysql_options(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &(unsigned long){LARGEST_PACKET});
    mysql_options4(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "cdcfs");
    if (patience > 0)
        mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &patience);
    if (tls != TLS_DISABLED && url->tls_ca != NULL)
        mysql_options(mysql, MYSQL_OPT_SSL_CA, url->tls_ca);
    if (tls != TLS_DISABLED && url->tls_certificate != NULL)
        mysql_options(mysql, MYSQL_OPT_SSL_CERT, url->tls_certificate);
    if (tls != TLS_DISABLED && url->tls_key != NULL)
        mysql_options(mysql, MYSQL_OPT_SSL_KEY, url->tls_key);
    set_tls_mode(mysql, tls);
    return mysql;
}

char *connect_server_name(const struct server_url *url)
{
    return url->socket != NULL ? g_strdup_printf("MySQL at %s", url->socket)
                               : g_strdup_printf("MySQL at %s:%u", url->host, url->port);
}

static int refuse(const struct server_url *url, unsigned failure, const char *cause,
                  struct error *error)
{
    g_autofree char *server = connect_server_name(url);
    bool is_denied = failure == ER_ACCESS_DENIED_ERROR || failure == ER_HOST_NOT_PRIVILEGED ||
                     failure == ER_ACCESS_DENIED_NO_PASSWORD_ERROR;
    bool is_tls = failure == CR_SSL_CONNECTION_ERROR;

    error_set(error,
              is_denied ? EACCES
              : is_tls  ? EPROTO
                        : ECONNREFUSED,
              "cannot connect to %s: %s", server, cause);
    if (is_denied)
        return error_hint(error, "check the user and the password in the connection's config, and "
                                 "that the account may connect from this host");
    if (is_tls)
        return error_hint(error,
                          "check the server's certificate, and ssl-mode and ssl-ca in the url");
    return error_hint(error, "check the connection's url, and that the server is running and has "
                             "room for another connection");
}

static int await_attempt(struct task *task, const struct server_url *url, struct attempt *attempt,
                         struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + (CONNECT_PATIENCE + 1) * G_TIME_SPAN_SECOND;
    int ready;

    while ((ready = task_wait(task, attempt->done, POLLIN, 500, error)) == 0) {
        if (g_get_monotonic_time() >= deadline)
            return refuse(url, 0, "it does not answer", error);
    }
    return MIN(ready, 0);
}

static MYSQL *try_to_connect(struct task *task, const struct server_url *url, enum tls_mode tls,
                             unsigned patience, struct error *error)
{
    g_autoptr(attempt_t) attempt = g_atomic_rc_box_new(struct attempt);

    *attempt = (struct attempt){new_handle(url, tls, patience),
                                g_strdup(url->socket != NULL ? "localhost" : url->host),
                                g_strdup(url->user),
                                g_strdup(url->password != NULL ? url->password : ""),
                                g_strdup(url->socket),
                                url->port,
                                .done = eventfd(0, EFD_CLOEXEC)};

    g_atomic_rc_box_acquire(attempt);
    g_autoptr(GThread) thread =
        attempt->done >= 0 ? task_start_stray("connect", run_attempt, attempt) : NULL;
    if (thread == NULL) {
        release_attempt(attempt);
        task_fail_as_exhausted(error);
        return NULL;
    }
    if (await_attempt(task, url, attempt, error) != 0)
        return NULL;
    g_thread_join(g_steal_pointer(&thread));
    if (!attempt->is_connected)
        refuse(url, mysql_errno(attempt->mysql), mysql_error(attempt->mysql), error);
    else if (tls >= TLS_REQUIRED && mysql_get_ssl_cipher(attempt->mysql) == NULL)
        refuse(url, CR_SSL_CONNECTION_ERROR, "it does not offer TLS", error);
    else
        return g_steal_pointer(&attempt->mysql);
    return NULL;
}

/* Some versions of MariaDB's library know no TLS that is merely preferred. */
MYSQL *connect_to_server(struct task *task, const struct server_url *url, unsigned patience,
                         struct error *error)
{
    task_set_waiting_on(task, "a connection to MySQL");
    MYSQL *mysql = try_to_connect(task, url, url->tls, patience, error);
    if (mysql == NULL && error->code == EPROTO && url->tls == TLS_PREFERRED)
        mysql = try_to_connect(task, url, TLS_DISABLED, patience, error);
    task_clear_waiting_on(task);
    return mysql;
}
