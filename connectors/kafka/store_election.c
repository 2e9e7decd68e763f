/* The candidates form a consumer group, and whoever is assigned partition 0 holds the turn. None
 * reads it. The range assignor sorts by member id, which starts with the client's. The sticky one
 * is no choice: librdkafka 2.0 aborts if such a client is closed before its first assignment. */
#include "connectors/kafka/store.h"

#include "connectors/kafka/client.h"

enum {
    LONGEST_HEARTBEAT_MS = 500,
    HEARTBEATS_A_TIMEOUT = 8,
    REBALANCE_MS = 60000 /* beyond the timeout, for a member that lives but does not answer */
};

struct election {
    const char *topic;
    enum turn_state state;
    bool is_over; /* it has lost the turn, or its place in the group */
};

/* Every rebalance revokes, and may last as long as a dead member's timeout, so only the next
 * assignment counts. */
static void on_rebalance(void *data, rd_kafka_t *handle, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions)
{
    struct election *election = data;
    g_autoptr(rd_kafka_topic_partition_list_t) none = rd_kafka_topic_partition_list_new(0);
    bool is_assignment = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    bool was_held = election->state == TURN_HELD;

    if (is_assignment) {
        bool is_named = rd_kafka_topic_partition_list_find(partitions, election->topic, 0) != NULL;
        election->state = is_named ? TURN_HELD : TURN_WAITING;
    } else if (rd_kafka_assignment_lost(handle)) {
        election->state = TURN_WAITING;
        election->is_over = true;
        rd_kafka_unsubscribe(handle); /* or it would join again with its old rank */
    }
    election->is_over |= was_held && election->state != TURN_HELD;
    rd_kafka_assign(handle, is_assignment ? none : NULL);
}

static struct kafka_client *join(struct task *task, const struct store_place *place,
                                 const struct candidacy *candidacy, int heartbeat_ms,
                                 struct election *election, struct error *error)
{
    g_autofree char *timeout = g_strdup_printf("%d", candidacy->timeout_ms);
    g_autofree char *heartbeat = g_strdup_printf("%d", heartbeat_ms);
    g_autofree char *rebalance = g_strdup_printf("%d", candidacy->timeout_ms + REBALANCE_MS);
    g_autofree char *id = g_strconcat("cdcfs-", candidacy->rank, NULL);
    // clang-format off
    const char *const properties[] = {
        "group.id", candidacy->name,
        "client.id", id,
        "partition.assignment.strategy", "range",
        "session.timeout.ms", timeout,
        "heartbeat.interval.ms", heartbeat,
        "max.poll.interval.ms", rebalance,
        NULL};
    // clang-format on
    g_autoptr(rd_kafka_topic_partition_list_t) topics = rd_kafka_topic_partition_list_new(1);
    g_autoptr(kafka_client_t) client = kafka_open(
        task, place->connection, RD_KAFKA_CONSUMER,
        &(struct kafka_options){.properties = properties, election, .rebalanced = on_rebalance},
        error);

    if (client == NULL)
        return NULL;
    rd_kafka_topic_partition_list_add(topics, place->topic, RD_KAFKA_PARTITION_UA);

    rd_kafka_resp_err_t code = rd_kafka_subscribe(client->handle, topics);
    if (code == 0)
        return g_steal_pointer(&client);
    kafka_format_failure(client, "join the other mounts", code, NULL, error);
    return NULL;
}

static int explain(struct error *error)
{
    if (strstr(error->message, "session timeout") == NULL)
        return -1;
    error->code = EINVAL;
    return error_hint(error, "choose a `takeover` from the brokers' group.min.session.timeout.ms "
                             "to their group.max.session.timeout.ms");
}

int kafka_store_stand(struct task *task, const struct store_place *place,
                      const struct candidacy *candidacy,
                      int (*tell)(void *data, enum turn_state state, struct error *error),
                      void *data, struct error *error)
{
    int heartbeat_ms = MIN(LONGEST_HEARTBEAT_MS, candidacy->timeout_ms / HEARTBEATS_A_TIMEOUT);
    struct election election = {.topic = place->topic};
    g_autoptr(kafka_client_t) client = join(task, place, candidacy, heartbeat_ms, &election, error);

    while (client != NULL) {
        g_autoptr(rd_kafka_message_t) none = NULL;
        if (kafka_consume(client, heartbeat_ms, &none, error) != 0)
            return explain(error);
        if (tell(data, election.is_over ? TURN_WAITING : election.state, error) != 0 ||
            kafka_check_reachable(client, error) != 0)
            break;
        if (election.is_over)
            return 0;
    }
    return -1;
}
