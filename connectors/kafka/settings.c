#include "connectors/kafka/settings.h"

GStrv kafka_settings(const struct config *connection, struct error *error)
{
    const char *brokers = strstr(config_text(connection, "url"), "://") + strlen("://");

    if (!g_regex_match_simple("^[][\\w.:-]+(,[][\\w.:-]+)*$", brokers, G_REGEX_RAW, 0)) {
        error_format(error, EINVAL, "url is not valid");
        error_format_hint(error, "write kafka://host:port,host:port");
        return NULL;
    }
    return g_strdupv((char *[]){"bootstrap.servers", (char *)brokers, NULL});
}

int kafka_check_settings(const struct config *connection, struct error *error)
{
    g_auto(GStrv) settings = kafka_settings(connection, error);

    return settings != NULL ? 0 : -1;
}
