/* A topic that is made anew has the old name, and may soon have as many records. librdkafka does
 * not tell its id, so a record that has been read is read again: before a channel resumes, and at
 * the next survey after a partition has woken from a silence in which that could have happened. */
#include "connectors/kafka/admin.h"
#include "connectors/kafka/source_parts.h"

enum {
    PATIENCE_S = 30,
    WAIT_MS = 100
};

/* Returns 1 or 0, or -1. */
static int is_same_topic(struct kafka_source *source, const struct partition *part,
                         const rd_kafka_message_t *message, struct error *error)
{
    if (message->err == 0 && message->offset == part->audited.offset)
        return witness_of(message).check == part->audited.check;

    g_autofree char *policy =
        kafka_topic_setting(source->prober, part->feed->topic, "cleanup.policy", error);
    return policy != NULL ? strstr(policy, "compact") != NULL : -1;
}

static int take_answer(struct kafka_source *source, const rd_kafka_message_t *message,
                       unsigned *left, struct feed **replaced, struct error *error)
{
    struct feed *feed = g_hash_table_lookup(source->feeds, rd_kafka_topic_name(message->rkt));
    struct partition *part = feed_part(feed, (guint)message->partition);

    if (part->audited.offset == NO_OFFSET)
        return 0;

    int is_same = is_same_topic(source, part, message, error);
    if (is_same < 0)
        return -1;
    *replaced = is_same ? NULL : feed;
    part->audited.offset = is_same ? NO_OFFSET : part->audited.offset;
    --*left;

    g_autoptr(rd_kafka_topic_partition_list_t) done = part_as_list(part);
    rd_kafka_pause_partitions(source->prober->handle, done);
    return 0;
}

static int read_again(struct kafka_source *source, unsigned left, struct feed **replaced,
                      struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + PATIENCE_S * G_TIME_SPAN_SECOND;

    while (left > 0 && *replaced == NULL) {
        g_autoptr(rd_kafka_message_t) message = NULL;
        if (kafka_consume(source->prober, WAIT_MS, &message, error) != 0 ||
            (message != NULL ? take_answer(source, message, &left, replaced, error)
                             : kafka_check_reachable(source->prober, error)) != 0)
            return -1;
        if (g_get_monotonic_time() >= deadline)
            return kafka_fail(source->prober, "read the topics", RD_KAFKA_RESP_ERR__TIMED_OUT, NULL,
                              error);
    }
    return 0;
}

int audit_run(struct kafka_source *source, struct feed **replaced, struct error *error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = rd_kafka_topic_partition_list_new(0);
    struct feed *feed;

    *replaced = NULL;
    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; feed->is_chosen && i < feed->parts->len; i++) {
            int64_t offset = feed_part(feed, i)->audited.offset;
            if (offset != NO_OFFSET)
                rd_kafka_topic_partition_list_add(list, feed->topic, (int)i)->offset = offset;
        }
    }
    if (list->cnt == 0)
        return 0;

    int result = source_assign(source->prober, list, error) == 0
                     ? read_again(source, (unsigned)list->cnt, replaced, error)
                     : -1;
    rd_kafka_resume_partitions(source->prober->handle, list);
    rd_kafka_error_destroy(rd_kafka_incremental_unassign(source->prober->handle, list));
    return result;
}
