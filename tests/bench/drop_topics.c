/*
 * Usage: drop_topics BROKER TOPIC...
 *
 * Deletes the topics, which neither kcat nor the broker's own jars can do.
 */
#include <err.h>
#include <librdkafka/rdkafka.h>

static void drop(rd_kafka_t *client, rd_kafka_queue_t *answers, const char *name)
{
    rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(name);
    size_t count;

    rd_kafka_DeleteTopics(client, &topic, 1, NULL, answers);
    rd_kafka_DeleteTopic_destroy(topic);

    rd_kafka_event_t *answer = rd_kafka_queue_poll(answers, -1);
    rd_kafka_resp_err_t code = rd_kafka_event_error(answer);
    if (code == 0)
        code = rd_kafka_topic_result_error(*rd_kafka_DeleteTopics_result_topics(answer, &count));
    if (code != 0)
        errx(1, "%s: %s", name, rd_kafka_err2str(code));
    rd_kafka_event_destroy(answer);
}

int main(int argc, char **argv)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char cause[512];

    if (argc < 2)
        errx(2, "usage: drop_topics BROKER TOPIC...");
    rd_kafka_conf_set(conf, "bootstrap.servers", argv[1], NULL, 0);

    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, conf, cause, sizeof cause);
    if (client == NULL)
        errx(1, "%s", cause);

    rd_kafka_queue_t *answers = rd_kafka_queue_new(client);
    for (int i = 2; i < argc; i++)
        drop(client, answers, argv[i]);
    rd_kafka_queue_destroy(answers);
    rd_kafka_destroy(client);
    return 0;
}
