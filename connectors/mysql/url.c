#include "connectors/mysql/url.h"

#include "core/access/confinement.h"
#include "core/base/words.h"

enum {
    USUAL_PORT = 3306
};

void server_url_clear(struct server_url *url)
{
    g_free(url->user);
    g_free(url->password);
    g_free(url->host);
    g_free(url->database);
    g_free(url->socket);
    g_free(url->tls_ca);
    g_free(url->tls_certificate);
    g_free(url->tls_key);
}

static int take_option(struct server_url *url, const char *name, const char *value,
                       struct error *error)
{
    static const char *const options[] = {"socket",   "ssl-ca",   "ssl-cert", "ssl-key",
                                          "password", "ssl-mode", NULL};
    static const char *const modes[] = {"disabled",  "preferred",       "required",
                                        "verify-ca", "verify-identity", NULL};
    char **texts[] = {&url->socket, &url->tls_ca, &url->tls_certificate, &url->tls_key,
                      &url->password};
    int option = words_choose("option", name, options, error);

    if (option >= 0 && option < (int)G_N_ELEMENTS(texts)) {
        g_free(*texts[option]);
        *texts[option] = g_strdup(value);
        return 0;
    }

    int mode = option >= 0 ? words_choose("ssl-mode", value, modes, error) : -1;
    url->tls = mode >= 0 ? (enum tls_mode)mode : url->tls;
    return MIN(mode, 0);
}

static int refuse(const char *cause, struct error *error)
{
    error_set(error, EINVAL, "url is not valid: %s", cause);
    return error_hint(error, "write mysql://user@host:port/database, and the password on a line of "
                             "its own: password = ...");
}

static int take_options(struct server_url *url, const char *query, struct error *error)
{
    g_autoptr(GHashTable) options = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    GHashTableIter each;
    char *value;
    char *name;

    if (options == NULL)
        return refuse("what follows ? is not option=value", error);
    g_hash_table_iter_init(&each, options);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&value)) {
        if (take_option(url, name, value, error) != 0)
            return error_wrap(error, "url");
    }
    /* Whoever names an authority expects it to be heeded. */
    if (url->tls_ca != NULL && url->tls != TLS_DISABLED)
        url->tls = MAX(url->tls, TLS_VERIFY_CA);
    if ((url->tls_certificate != NULL || url->tls_key != NULL) && url->tls == TLS_PREFERRED)
        url->tls = TLS_REQUIRED;
    return 0;
}

int server_url_parse(const struct config *connection, struct server_url *url, struct error *error)
{
    const char *text = config_text(connection, "url");
    g_autoptr(GUri) uri =
        g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);

    *url = (struct server_url){.port = USUAL_PORT, .tls = TLS_PREFERRED};
    if (g_regex_match_simple("://([^?]*@[^?]*@|[^?]*:[^@/]*/[^?]*@|[^@/?]*:[^@/]*\\?[^/]*@)|#",
                             text, G_REGEX_RAW, 0))
        return refuse("it has a bare @, /, ? or #", error);
    if (uri == NULL || g_uri_get_host(uri) == NULL)
        return refuse("it has a bad port, a bad % escape or several hosts", error);

    const char *path = g_uri_get_path(uri);
    url->user = g_strdup(g_uri_get_user(uri));
    url->password = g_strdup(g_uri_get_password(uri));
    url->host = g_strdup(*g_uri_get_host(uri) != '\0' ? g_uri_get_host(uri) : "localhost");
    url->port = g_uri_get_port(uri) > 0 ? (unsigned)g_uri_get_port(uri) : url->port;
    url->database = strlen(path) > 1 ? g_strdup(path + 1) : NULL;
    if (url->database != NULL && g_str_has_suffix(url->database, "/"))
        return refuse("it has a / after the database", error);
    return g_uri_get_query(uri) != NULL ? take_options(url, g_uri_get_query(uri), error) : 0;
}

int server_url_check_paths(const struct config *connection, const struct server_url *url,
                           struct error *error)
{
    if (confinement_check(connection, "socket", url->socket, error) != 0 ||
        confinement_check(connection, "ssl-ca", url->tls_ca, error) != 0 ||
        confinement_check(connection, "ssl-cert", url->tls_certificate, error) != 0)
        return -1;
    return confinement_check(connection, "ssl-key", url->tls_key, error);
}
