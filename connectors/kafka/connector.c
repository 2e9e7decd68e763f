#include "connectors/kafka/connector.h"

#include "connectors/kafka/admin.h"
#include "connectors/kafka/publisher.h"
#include "connectors/kafka/source.h"
#include "connectors/kafka/store.h"
#include "connectors/kafka/url.h"

static int test(struct task *task, const struct config *connection, struct error *error)
{
    g_autoptr(kafka_client_t) client = kafka_open(task, connection, RD_KAFKA_CONSUMER, NULL, error);

    return client != NULL ? kafka_check_brokers(client, error) : -1;
}

const struct connector kafka_connector = {
    .schemes = (const char *const[]){"kafka", NULL},
    .url_form = "kafka://host:port,host:port",
    .check_settings = kafka_url_check,
    .test = test,
    .store = &kafka_store_ops,
    .publisher = &kafka_publisher,
    .measure_column = connector_measure_any,
    .name_place = kafka_name_place,
    .misses_marks = kafka_misses_marks,
    .source = &kafka_source_ops,
    .describe_history = kafka_describe_history,
};
