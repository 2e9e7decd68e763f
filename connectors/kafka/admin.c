#include "connectors/kafka/admin.h"

enum {
    ROLL_CALL_MS = 5000
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_event_t, rd_kafka_event_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_queue_t, rd_kafka_queue_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_metadata_t, rd_kafka_metadata_destroy)

static rd_kafka_queue_t *new_queue(struct kafka_client *client)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client->handle);

    kafka_watch_queue(client, queue);
    return queue;
}

/* librdkafka answers every request in the end, if only with a timeout. */
static rd_kafka_event_t *await_answer(struct kafka_client *client, rd_kafka_queue_t *queue,
                                      const char *what, struct error *error)
{
    g_autoptr(rd_kafka_event_t) answer = NULL;

    while ((answer = rd_kafka_queue_poll(queue, 0)) == NULL) {
        if (kafka_wait(client, -1, error) != 0)
            return NULL;
    }
    if (rd_kafka_event_error(answer) == 0)
        return g_steal_pointer(&answer);
    kafka_format_failure(client, what, rd_kafka_event_error(answer),
                         rd_kafka_event_error_string(answer), error);
    return NULL;
}

/* Of the requests that need no right, only listing the groups goes to every broker. */
int kafka_check_brokers(struct kafka_client *client, struct error *error)
{
    static const char what[] = "reach every broker";
    g_autoptr(rd_kafka_queue_t) queue = new_queue(client);
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS);
    size_t count;

    rd_kafka_AdminOptions_set_request_timeout(options, ROLL_CALL_MS, NULL, 0);
    rd_kafka_ListConsumerGroups(client->handle, options, queue);
    rd_kafka_AdminOptions_destroy(options);

    g_autoptr(rd_kafka_event_t) answer = await_answer(client, queue, what, error);
    if (answer == NULL)
        return -1;

    const rd_kafka_error_t **failures = rd_kafka_ListConsumerGroups_result_errors(answer, &count);
    for (size_t i = 0; i < count; i++) {
        /* Positive codes are a broker's answers. */
        if (rd_kafka_error_code(failures[i]) < 0)
            return kafka_fail(client, what, rd_kafka_error_code(failures[i]), NULL, error);
    }
    return 0;
}

/* For the answer to creating or deleting one topic. `harmless` says that it was so already. */
static int await_change(struct kafka_client *client, rd_kafka_queue_t *queue, const char *what,
                        rd_kafka_resp_err_t harmless, struct error *error)
{
    g_autoptr(rd_kafka_event_t) answer = await_answer(client, queue, what, error);
    size_t count;

    if (answer == NULL)
        return -1;

    const rd_kafka_topic_result_t *result =
        rd_kafka_event_type(answer) == RD_KAFKA_EVENT_CREATETOPICS_RESULT
            ? *rd_kafka_CreateTopics_result_topics(answer, &count)
            : *rd_kafka_DeleteTopics_result_topics(answer, &count);
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == 0 || code == harmless)
        return 0;
    return kafka_fail(client, what, code, rd_kafka_topic_result_error_string(result), error);
}

struct lookup {
    const char *topic;
    bool is_expected;
    int partitions;
};

static rd_kafka_resp_err_t count_partitions(const rd_kafka_metadata_topic_t *topic,
                                            struct lookup *lookup)
{
    lookup->partitions = topic->partition_cnt;
    if (topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return lookup->is_expected ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : 0;
    for (int i = 0; lookup->is_expected && i < topic->partition_cnt; i++) {
        if (topic->partitions[i].leader < 0)
            return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    return topic->err;
}

static rd_kafka_error_t *look_up(rd_kafka_t *handle, int milliseconds, void *data)
{
    struct lookup *lookup = data;
    g_autoptr(rd_kafka_topic_t) topic = rd_kafka_topic_new(handle, lookup->topic, NULL);
    g_autoptr(rd_kafka_metadata_t) metadata = NULL;

    if (topic == NULL)
        return kafka_outcome(RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION);

    rd_kafka_resp_err_t code = rd_kafka_metadata(
        handle, false, topic, (const rd_kafka_metadata_t **)&metadata, milliseconds);
    return kafka_outcome(code != 0 ? code : count_partitions(metadata->topics, lookup));
}

static int partitions_of(struct kafka_client *client, struct lookup lookup, struct error *error)
{
    g_autofree char *what = g_strdup_printf("look up the topic %s", lookup.topic);

    return kafka_call(client, what, look_up, &lookup, error) == 0 ? lookup.partitions : -1;
}

int kafka_topic_partitions(struct kafka_client *client, const char *topic, struct error *error)
{
    return partitions_of(client, (struct lookup){.topic = topic}, error);
}

static int create(struct kafka_client *client, const char *topic, int partitions,
                  const char *const *settings, struct error *error)
{
    g_autofree char *what = g_strdup_printf("create the topic %s", topic);
    g_autoptr(rd_kafka_queue_t) queue = new_queue(client);
    char cause[256];
    rd_kafka_NewTopic_t *wish =
        rd_kafka_NewTopic_new(topic, partitions, KAFKA_BROKER_DEFAULT, cause, sizeof cause);

    if (wish == NULL)
        return kafka_fail(client, what, RD_KAFKA_RESP_ERR__INVALID_ARG, cause, error);
    for (; settings != NULL && *settings != NULL; settings += 2)
        rd_kafka_NewTopic_set_config(wish, settings[0], settings[1]);
    rd_kafka_CreateTopics(client->handle, &wish, 1, NULL, queue);
    rd_kafka_NewTopic_destroy(wish);
    return await_change(client, queue, what, RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS, error);
}

int kafka_topic_ensure(struct kafka_client *client, const char *topic, int partitions,
                       const char *const *settings, struct error *error)
{
    int found = kafka_topic_partitions(client, topic, error);

    if (found != 0)
        return found;
    if (create(client, topic, partitions, settings, error) != 0)
        return -1;
    return partitions_of(client, (struct lookup){.topic = topic, .is_expected = true}, error);
}

static rd_kafka_error_t *list(rd_kafka_t *handle, int milliseconds, void *metadata)
{
    return kafka_outcome(rd_kafka_metadata(handle, true, NULL, metadata, milliseconds));
}

GStrv kafka_topic_names(struct kafka_client *client, struct error *error)
{
    g_autoptr(rd_kafka_metadata_t) metadata = NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    if (kafka_call(client, "list the topics", list, &metadata, error) != 0)
        return NULL;
    for (int i = 0; i < metadata->topic_cnt; i++)
        g_strv_builder_add(names, metadata->topics[i].topic);
    return g_strv_builder_end(names);
}

char *kafka_topic_setting(struct kafka_client *client, const char *topic, const char *name,
                          struct error *error)
{
    g_autofree char *what = g_strdup_printf("read %s of the topic %s", name, topic);
    g_autoptr(rd_kafka_queue_t) queue = new_queue(client);
    rd_kafka_ConfigResource_t *wish = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    size_t count;

    rd_kafka_DescribeConfigs(client->handle, &wish, 1, NULL, queue);
    rd_kafka_ConfigResource_destroy(wish);

    g_autoptr(rd_kafka_event_t) answer = await_answer(client, queue, what, error);
    if (answer == NULL)
        return NULL;

    const rd_kafka_ConfigResource_t *found =
        *rd_kafka_DescribeConfigs_result_resources(answer, &count);
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(found, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), name) == 0)
            return g_strdup(rd_kafka_ConfigEntry_value(entries[i]) ?: "");
    }
    kafka_format_failure(client, what,
                         rd_kafka_ConfigResource_error(found) ?: RD_KAFKA_RESP_ERR_INVALID_CONFIG,
                         rd_kafka_ConfigResource_error_string(found), error);
    return NULL;
}

struct bounds {
    const char *topic;
    int partition;
    int64_t first;
    int64_t end;
};

static rd_kafka_error_t *ask_bounds(rd_kafka_t *handle, int milliseconds, void *data)
{
    struct bounds *bounds = data;

    return kafka_outcome(rd_kafka_query_watermark_offsets(
        handle, bounds->topic, bounds->partition, &bounds->first, &bounds->end, milliseconds));
}

int kafka_topic_offsets(struct kafka_client *client, const char *topic, int partition,
                        int64_t *first, int64_t *end, struct error *error)
{
    g_autofree char *what =
        g_strdup_printf("read the offsets of partition %d of %s", partition, topic);
    struct bounds bounds = {.topic = topic, .partition = partition};
    int result = kafka_call(client, what, ask_bounds, &bounds, error);

    *first = bounds.first;
    *end = bounds.end;
    return result;
}

int kafka_topic_delete(struct kafka_client *client, const char *topic, struct error *error)
{
    g_autofree char *what = g_strdup_printf("delete the topic %s", topic);
    g_autoptr(rd_kafka_queue_t) queue = new_queue(client);
    rd_kafka_DeleteTopic_t *wish = rd_kafka_DeleteTopic_new(topic);

    rd_kafka_DeleteTopics(client->handle, &wish, 1, NULL, queue);
    rd_kafka_DeleteTopic_destroy(wish);
    return await_change(client, queue, what, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, error);
}

int kafka_topic_trim(struct kafka_client *client, const char *topic, int partition, int64_t offset,
                     struct error *error)
{
    g_autofree char *what = g_strdup_printf("delete old records of the topic %s", topic);
    g_autoptr(rd_kafka_queue_t) queue = new_queue(client);
    g_autoptr(rd_kafka_topic_partition_list_t) ends = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(ends, topic, partition)->offset = offset;

    rd_kafka_DeleteRecords_t *wish = rd_kafka_DeleteRecords_new(ends);
    rd_kafka_DeleteRecords(client->handle, &wish, 1, NULL, queue);
    rd_kafka_DeleteRecords_destroy(wish);

    g_autoptr(rd_kafka_event_t) answer = await_answer(client, queue, what, error);
    if (answer == NULL)
        return -1;

    rd_kafka_resp_err_t code = rd_kafka_DeleteRecords_result_offsets(answer)->elems->err;
    return code == 0 ? 0 : kafka_fail(client, what, code, NULL, error);
}
