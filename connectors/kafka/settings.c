#include "connectors/kafka/settings.h"

#include "connectors/kafka/url.h"
#include "core/access/confinement.h"

#include <unistd.h>

static void add(GStrvBuilder *properties, const char *name, const char *value)
{
    if (value != NULL)
        g_strv_builder_add_many(properties, name, value, NULL);
}

/* OpenSSL would block for ever on a pipe. */
static int check_files(const struct config *connection, const struct kafka_url *url,
                       struct error *error)
{
    for (int i = KAFKA_TLS_CA; i <= KAFKA_TLS_KEY; i++) {
        const char *path = url->options[i];

        if (confinement_check(connection, "url", path, error) != 0)
            return -1;
        if (path != NULL &&
            (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || access(path, R_OK) != 0)) {
            error_set(error, ENOENT, "cannot read %s", path);
            return error_hint(error, "name a PEM file that the daemon may read");
        }
    }
    return 0;
}

static void add_tls(GStrvBuilder *properties, const struct kafka_url *url)
{
    add(properties, "enable.ssl.certificate.verification",
        url->tls >= KAFKA_TLS_VERIFY_CA ? "true" : "false");
    add(properties, "ssl.endpoint.identification.algorithm",
        url->tls == KAFKA_TLS_VERIFY_IDENTITY ? "https" : "none");
    add(properties, "ssl.ca.location", url->options[KAFKA_TLS_CA]);
    add(properties, "ssl.certificate.location", url->options[KAFKA_TLS_CERTIFICATE]);
    add(properties, "ssl.key.location", url->options[KAFKA_TLS_KEY]);
    add(properties, "ssl.key.password", url->options[KAFKA_TLS_KEY_PASSWORD]);
}

GStrv kafka_settings(const struct config *connection, struct error *error)
{
    static const char *const protocols[2][2] = {{"plaintext", "ssl"},
                                                {"sasl_plaintext", "sasl_ssl"}};
    g_autoptr(GStrvBuilder) properties = g_strv_builder_new();
    g_autofree char *password = NULL;
    g_auto(kafka_url_t) url;

    if (kafka_url_parse(connection, &url, error) != 0 ||
        check_files(connection, &url, error) != 0 ||
        connector_password(connection, &password, error) != 0)
        return NULL;
    add(properties, "bootstrap.servers", url.brokers);
    add(properties, "client.id", url.options[KAFKA_CLIENT_ID]);
    add(properties, "security.protocol",
        protocols[url.mechanism != NULL][url.tls != KAFKA_TLS_DISABLED]);
    if (url.tls != KAFKA_TLS_DISABLED)
        add_tls(properties, &url);
    add(properties, "sasl.mechanism", url.mechanism);
    add(properties, "sasl.username", url.options[KAFKA_USER]);
    add(properties, "sasl.password", password != NULL ? password : url.options[KAFKA_PASSWORD]);
    return g_strv_builder_end(properties);
}
