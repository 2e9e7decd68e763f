#include "connectors/kafka/url.h"

#include "core/base/words.h"

/* Each option as cdcfs's other connections, libpq and librdkafka call it. */
static const struct {
    const char *name;
    enum kafka_option option;
} spellings[] = {
    {"user", KAFKA_USER},
    {"sasl-username", KAFKA_USER},
    {"password", KAFKA_PASSWORD},
    {"sasl-password", KAFKA_PASSWORD},
    {"sasl-mechanism", KAFKA_MECHANISM},
    {"sasl-mechanisms", KAFKA_MECHANISM},
    {"security-protocol", KAFKA_PROTOCOL},
    {"ssl-mode", KAFKA_TLS_MODE},
    {"sslmode", KAFKA_TLS_MODE},
    {"ssl-ca", KAFKA_TLS_CA},
    {"sslrootcert", KAFKA_TLS_CA},
    {"ssl-ca-location", KAFKA_TLS_CA},
    {"ssl-cert", KAFKA_TLS_CERTIFICATE},
    {"sslcert", KAFKA_TLS_CERTIFICATE},
    {"ssl-certificate-location", KAFKA_TLS_CERTIFICATE},
    {"ssl-key", KAFKA_TLS_KEY},
    {"sslkey", KAFKA_TLS_KEY},
    {"ssl-key-location", KAFKA_TLS_KEY},
    {"ssl-key-password", KAFKA_TLS_KEY_PASSWORD},
    {"sslpassword", KAFKA_TLS_KEY_PASSWORD},
    {"client-id", KAFKA_CLIENT_ID},
};

/* The places in `protocols` are made of these. */
enum {
    WITH_TLS = 1,
    WITH_SASL = 2,
};

static const char *const protocols[] = {"plaintext", "ssl", "sasl-plaintext", "sasl-ssl", NULL};

void kafka_url_clear(struct kafka_url *url)
{
    g_free(url->brokers);
    for (int i = 0; i < KAFKA_OPTIONS; i++)
        g_free(url->options[i]);
}

static int refuse(const char *cause, struct error *error)
{
    error_set(error, EINVAL, "%s", cause);
    return error_hint(error, "write kafka://user@host:port,host:port?option=value, with %%40 for "
                             "any other @, and the password on a line of its own: password = ...");
}

static int contradict(const char *cause, const char *remedy, struct error *error)
{
    error_set(error, EINVAL, "%s", cause);
    return error_hint(error, "%s", remedy);
}

static int set_option(struct kafka_url *url, enum kafka_option option, const char *escaped,
                      struct error *error)
{
    if (url->options[option] != NULL)
        return contradict("it gives one setting twice", "remove one", error);
    url->options[option] = g_uri_unescape_string(escaped, NULL);
    return url->options[option] != NULL ? 0 : refuse("it has a bad % escape", error);
}

static int take_option(struct kafka_url *url, const char *pair, struct error *error)
{
    g_auto(GStrv) halves = g_strsplit(pair, "=", 2);
    const char *names[G_N_ELEMENTS(spellings) + 1] = {0};

    if (g_strv_length(halves) != 2 || *halves[1] == '\0')
        return refuse("what follows ? is not option=value", error);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        names[i] = spellings[i].name;

    int found = words_choose("option", halves[0], names, error);
    return found < 0 ? -1 : set_option(url, spellings[found].option, halves[1], error);
}

static bool is_broker(const char *text)
{
    const char *colon = strrchr(text, ':');

    return g_regex_match_simple("^([\\w.-]+|\\[[0-9a-fA-F:.]+\\])(:[0-9]+)?$", text, G_REGEX_RAW,
                                0) &&
           (colon == NULL || g_str_has_suffix(text, "]") ||
            g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, NULL, NULL));
}

static int take_apart(struct kafka_url *url, const char *text, struct error *error)
{
    enum {
        USER = 1,
        PASSWORD,
        BROKERS,
        QUERY
    };
    g_auto(GStrv) parts = g_regex_split_simple(
        "^\\w+://(?:([^:@/?#]+)(?::([^@/?#]+))?@)?([^@/?#]+)/?(?|\\?([^@#]*)|())$", text,
        G_REGEX_RAW, 0);

    if (g_strv_length(parts) <= QUERY)
        return refuse("it has no broker, a path, or a bare @, /, ? or #", error);
    url->brokers = g_strdup(parts[BROKERS]);
    if ((*parts[USER] != '\0' && set_option(url, KAFKA_USER, parts[USER], error) != 0) ||
        (*parts[PASSWORD] != '\0' && set_option(url, KAFKA_PASSWORD, parts[PASSWORD], error) != 0))
        return -1;

    g_auto(GStrv) brokers = g_strsplit(url->brokers, ",", -1);
    for (char **each = brokers; *each != NULL; each++) {
        if (!is_broker(*each))
            return refuse("it has a bad host or port", error);
    }

    g_auto(GStrv) pairs = g_strsplit(parts[QUERY], "&", -1);
    for (char **each = pairs; *each != NULL; each++) {
        if (take_option(url, *each, error) != 0)
            return -1;
    }
    return 0;
}

static int settle_tls(struct kafka_url *url, int protocol, struct error *error)
{
    /* MySQL's names, then libpq's. */
    static const char *const modes[] = {"disabled",        "required",    "verify-ca",
                                        "verify-identity", "disable",     "require",
                                        "verify-ca",       "verify-full", NULL};
    char *const *given = url->options;
    bool has_files = given[KAFKA_TLS_CA] != NULL || given[KAFKA_TLS_CERTIFICATE] != NULL;
    bool is_asked_for = has_files || (protocol >= 0 && (protocol & WITH_TLS));
    int mode = is_asked_for ? KAFKA_TLS_VERIFY_IDENTITY : KAFKA_TLS_DISABLED;

    if (given[KAFKA_TLS_MODE] != NULL)
        mode = words_choose("ssl-mode", given[KAFKA_TLS_MODE], modes, error);
    if (mode < 0)
        return -1;
    url->tls = mode % (KAFKA_TLS_VERIFY_IDENTITY + 1);
    if (url->tls == KAFKA_TLS_DISABLED ? is_asked_for : protocol >= 0 && !(protocol & WITH_TLS))
        return contradict("it asks both for TLS and for plain text",
                          "make security.protocol and the ssl options agree", error);
    if ((given[KAFKA_TLS_CERTIFICATE] == NULL) != (given[KAFKA_TLS_KEY] == NULL))
        return contradict("it has only one of ssl-cert and ssl-key", "give both", error);
    /* Whoever names an authority expects it to be heeded. */
    if (given[KAFKA_TLS_CA] != NULL)
        url->tls = MAX(url->tls, KAFKA_TLS_VERIFY_CA);
    for (int i = KAFKA_TLS_CA; i <= KAFKA_TLS_KEY; i++) {
        if (given[i] != NULL && !g_path_is_absolute(given[i]))
            return contradict("a file in it is not an absolute path", "start it with /", error);
    }
    return 0;
}

static int settle_sasl(struct kafka_url *url, int protocol, bool has_password, struct error *error)
{
    static const char *const names[] = {"scram-sha-512", "scram-sha-256", "plain", NULL};
    static const char *const mechanisms[] = {"SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"};
    const char *name = url->options[KAFKA_MECHANISM];
    bool has_user = url->options[KAFKA_USER] != NULL;
    /* PLAIN hands over the password itself, so unasked only to a broker that has proved its name.
     */
    const char *usual = url->tls == KAFKA_TLS_VERIFY_IDENTITY ? "plain" : "scram-sha-512";
    int mechanism = words_choose("sasl-mechanism", name != NULL ? name : usual, names, error);

    if (mechanism < 0)
        return -1;
    if (!has_user && !has_password && name == NULL && (protocol < 0 || !(protocol & WITH_SASL)))
        return 0;
    if (protocol >= 0 && !(protocol & WITH_SASL))
        return contradict("it has a login, and a security.protocol without SASL",
                          "write SASL_SSL or SASL_PLAINTEXT", error);
    if (!has_user || !has_password)
        return refuse("SASL needs both a user and a password", error);
    url->mechanism = mechanisms[mechanism];
    return 0;
}

static int settle(struct kafka_url *url, const struct config *connection, struct error *error)
{
    const char *name = url->options[KAFKA_PROTOCOL];
    int protocol = name != NULL ? words_choose("security.protocol", name, protocols, error) : -1;
    bool has_password = url->options[KAFKA_PASSWORD] != NULL ||
                        config_text(connection, "password") != NULL ||
                        config_text(connection, "password_file") != NULL;

    if ((name != NULL && protocol < 0) || settle_tls(url, protocol, error) != 0)
        return -1;
    return settle_sasl(url, protocol, has_password, error);
}

int kafka_url_parse(const struct config *connection, struct kafka_url *url, struct error *error)
{
    *url = (struct kafka_url){0};
    if (take_apart(url, config_text(connection, "url"), error) != 0 ||
        settle(url, connection, error) != 0)
        return error_wrap(error, "url is not valid");
    return 0;
}

int kafka_url_check(const struct config *connection, struct error *error)
{
    g_auto(kafka_url_t) url;

    return kafka_url_parse(connection, &url, error);
}
