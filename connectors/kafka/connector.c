#include "connectors/kafka/connector.h"

#include "connectors/kafka/client.h"
#include "connectors/kafka/settings.h"

static int test(struct task *task, const struct config *connection, struct error *error)
{
    g_autoptr(kafka_client_t) client = kafka_open(task, connection, RD_KAFKA_CONSUMER, NULL, error);

    return client != NULL ? 0 : -1;
}

const struct connector kafka_connector = {
    .schemes = (const char *const[]){"kafka", NULL},
    .url_form = "kafka://host:port,host:port",
    .check_settings = kafka_check_settings,
    .test = test,
};
