#include "connectors/postgres/options.h"

#include "core/access/confinement.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

/* What the URL itself says, or NULL. */
static const char *given(const PQconninfoOption *options, const char *keyword)
{
    for (; options != NULL && options->keyword != NULL; options++) {
        if (strcmp(options->keyword, keyword) == 0)
            return options->val;
    }
    return NULL;
}

static int check_sockets(const struct config *connection, const PQconninfoOption *options,
                         struct error *error)
{
    const char *list = given(options, "host");
    const char *addresses = given(options, "hostaddr");

    if (addresses != NULL && !g_regex_match_simple("(^|,)(,|$)", addresses, 0, 0))
        return 0;
    if (list == NULL || g_regex_match_simple("(^|,)(,|$)", list, G_REGEX_RAW, 0)) {
        error_set(error, EACCES, "url names no host, and a shared mount has no default socket");
        return error_hint(error,
                          "name a host, or a socket's directory under allow_paths: ?host=DIR");
    }

    g_auto(GStrv) hosts = g_strsplit(list, ",", -1);
    for (char **host = hosts; *host != NULL; host++) {
        if (strchr("/@", **host) != NULL &&
            confinement_check(connection, "host", *host, error) != 0)
            return -1;
    }
    return 0;
}

static int check_confined(const struct config *connection, const PQconninfoOption *options,
                          struct error *error)
{
    static const char *const paths[] = {"passfile", "sslcert",   "sslkey",       "sslrootcert",
                                        "sslcrl",   "sslcrldir", "sslkeylogfile"};

    if (given(options, "service") != NULL) {
        error_set(error, EACCES, "url has `service`, but a shared mount reads no option file");
        return error_hint(error, "write that service's parameters in the url");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const char *path = given(options, paths[i]);
        bool is_system_store =
            strcmp(paths[i], "sslrootcert") == 0 && g_strcmp0(path, "system") == 0;
        if (!is_system_store && confinement_check(connection, paths[i], path, error) != 0)
            return -1;
    }
    return check_sockets(connection, options, error);
}

static int check(const struct config *connection, const PQconninfoOption *options,
                 struct error *error)
{
    const char *key = given(options, "sslkey");

    if (key != NULL && strchr(key, ':') != NULL) {
        error_set(error, EACCES, "sslkey has a colon, so it would load an OpenSSL engine");
        return error_hint(error, "name a key file whose path has none");
    }
    return confinement_holds(connection) ? check_confined(connection, options, error) : 0;
}

/* Whoever names an authority or a certificate expects it to be heeded. libpq would go on in plain
 * text, or unchecked if the file is missing. Returns NULL where the URL's own mode stands. */
static const char *stricter_tls_mode(const PQconninfoOption *options)
{
    static const char *const unchecked[] = {"allow", "prefer", "require", NULL};
    const char *authority = given(options, "sslrootcert");
    const char *mode = given(options, "sslmode");

    if (mode == NULL)
        mode = g_getenv("PGSSLMODE");
    if (mode != NULL && !g_strv_contains(unchecked, mode))
        return NULL;
    if (authority != NULL)
        return strcmp(authority, "system") == 0 ? "verify-full" : "verify-ca";
    return given(options, "sslcert") != NULL ? "require" : NULL;
}

PGconn *options_start_connecting(const struct config *connection, enum link_kind kind,
                                 struct error *error)
{
    const char *url = config_text(connection, "url");
    g_autoptr(PQconninfoOption) options = PQconninfoParse(url, NULL);
    g_autofree char *password = NULL;

    if (check(connection, options, error) != 0 ||
        connector_password(connection, &password, error) != 0)
        return NULL;

    /* The URL overrides what stands before it, and is overridden by what follows. */
    const char *not_from_home = confinement_holds(connection) ? "/dev/null/none" : NULL;
    const char *const pairs[][2] = {
        {"application_name", "cdcfs"},
        {"keepalives_idle", "15"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"passfile", not_from_home},
        {"sslcert", not_from_home},
        {"sslkey", not_from_home},
        {"dbname", url},
        {"password", password},
        {"sslmode", stricter_tls_mode(options)},
        {"client_encoding", "UTF8"},
        {"replication", kind == LINK_REPLICATION ? "database" : "false"},
    };
    const char *keys[G_N_ELEMENTS(pairs) + 1] = {NULL};
    const char *values[G_N_ELEMENTS(pairs) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        keys[i] = pairs[i][0];
        values[i] = pairs[i][1];
    }

    PGconn *started = PQconnectStartParams(keys, values, true);
    if (started == NULL)
        error_set(error, ENOMEM, "there is no memory for another connection");
    return started;
}
