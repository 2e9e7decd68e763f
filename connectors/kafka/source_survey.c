/* Finds the topics and partitions, and sees that they still have the records that come next. */
#include "connectors/kafka/source_parts.h"
#include "core/engine/store.h"

#include <inttypes.h>

bool topic_is_chosen(char *const *globs, const struct config *connection, const char *topic)
{
    const char *schema = config_text(connection, "apply_position_schema");
    bool is_own =
        g_str_has_prefix(topic, STORE_TOPIC_PREFIX) ||
        (g_str_has_prefix(topic, schema) && g_str_has_prefix(topic + strlen(schema), ".position."));

    for (; *globs != NULL; globs++) {
        if (strcmp(*globs, topic) == 0 ||
            (!is_own && !g_str_has_prefix(topic, "__") && g_pattern_match_simple(*globs, topic)))
            return true;
    }
    return false;
}

static rd_kafka_error_t *list(rd_kafka_t *handle, int milliseconds, void *metadata)
{
    return kafka_outcome(rd_kafka_metadata(handle, true, NULL, metadata, milliseconds));
}

GHashTable *topics_list(struct kafka_client *client, const struct source_setup *setup,
                        GHashTable *unread, struct error *error)
{
    g_auto(GStrv) globs = config_list(setup->channel, "topic");
    const rd_kafka_metadata_t *metadata;

    if (kafka_check_reachable(client, error) != 0 ||
        kafka_call(client, "list the topics", list, (void *)&metadata, error) != 0)
        return NULL;

    GHashTable *topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        bool is_chosen = topic_is_chosen(globs, setup->connection, topic->topic);
        if (!is_chosen && unread != NULL)
            g_hash_table_add(unread, g_strdup(topic->topic));
        if (is_chosen && topic->partition_cnt > 0)
            g_hash_table_insert(topics, g_strdup(topic->topic),
                                GINT_TO_POINTER(topic->partition_cnt));
    }
    rd_kafka_metadata_destroy(metadata);
    return topics;
}

/* Takes an error that has been started. Fails with it unless the gap is to be skipped, which only
 * the first survey does, before any partition is being read. */
static int pass_gap(struct kafka_source *source, const struct feed *feed,
                    const struct partition *part, struct error *error)
{
    struct input first = {feed->topic, part != NULL ? part->number : 0,
                          part != NULL ? part->position : 0, .time = g_get_real_time()};

    if (!source->skips || source->former_globs == NULL)
        return error_hint(error, "to go on with the records that are there, write skip-gap to the "
                                 "channel's control");
    source->has_skipped = source->lacks_start = source->needs_base = true;
    return decoder_note_loss(source->decoder, &first, error);
}

static int forget(struct kafka_source *source, struct feed *feed, struct error *error)
{
    error_set(error, ESOURCEGAP,
              "the topic %s has been deleted, or made anew, or has lost records that were read",
              feed->topic);
    if (pass_gap(source, feed, NULL, error) != 0)
        return -1;
    feed->is_forgotten = true;
    g_ptr_array_set_size(feed->flows, 0);
    g_ptr_array_set_size(feed->parts, 0);
    return 0;
}

static int take_topics(struct kafka_source *source, GHashTable *topics, struct error *error)
{
    g_autoptr(GList) names = g_hash_table_get_keys(topics);
    struct feed *feed;

    for (GList *name = names; name != NULL; name = name->next) {
        if (!g_hash_table_contains(source->feeds, name->data))
            feed_add(source, name->data);
    }
    FOR_EACH_FEED (feed, source) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(topics, feed->topic));
        feed->is_chosen = topic_is_chosen(source->globs, source->setup->connection, feed->topic);
        if (feed->is_chosen && count < feed->parts->len && forget(source, feed, error) != 0)
            return -1;
        while (feed->parts->len < count)
            feed_add_part(source, feed);
    }
    return 0;
}

struct query_for_offsets {
    rd_kafka_topic_partition_list_t *list;
    int64_t which;
};

static rd_kafka_error_t *ask_offsets(rd_kafka_t *handle, int milliseconds, void *data)
{
    const struct query_for_offsets *query = data;
    rd_kafka_topic_partition_list_t *list = query->list;

    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = query->which;
        list->elems[i].err = 0;
    }

    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle, list, milliseconds);
    for (int i = 0; code == 0 && i < list->cnt; i++)
        code = list->elems[i].err
                   ?: list->elems[i].offset < 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                : 0;
    return kafka_outcome(code);
}

/* Of all partitions that are being read, in the order of the feeds. */
static rd_kafka_topic_partition_list_t *find_offsets(struct kafka_source *source, int64_t which,
                                                     struct error *error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = rd_kafka_topic_partition_list_new(0);
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; feed->is_chosen && i < feed->parts->len; i++)
            rd_kafka_topic_partition_list_add(list, feed->topic, (int)i);
    }
    if (list->cnt > 0 && kafka_call(source->prober, "read the offsets of the topics", ask_offsets,
                                    &(struct query_for_offsets){list, which}, error) != 0)
        return NULL;
    return g_steal_pointer(&list);
}

/* A topic that the config has only now come to name starts wherever it does. */
static int check_start(struct kafka_source *source, struct partition *part, int64_t first,
                       struct error *error)
{
    const struct feed *feed = part->feed;

    if (part->audited.offset < first)
        part->audited.offset = NO_OFFSET;
    if (part->is_assigned || part->position >= first)
        return 0;
    if (!feed->is_forgotten &&
        (part->position > 0 || source->former_globs == NULL ||
         topic_is_chosen(source->former_globs, source->setup->connection, feed->topic))) {
        error_set(error, ESOURCEGAP,
                  "partition %d of %s no longer has the records from offset %" PRId64
                  " to %" PRId64,
                  part->number, feed->topic, part->position, first - 1);
        if (pass_gap(source, feed, part, error) != 0)
            return -1;
    }
    source->lacks_start = source->needs_base = true;
    part->position = first;
    return 0;
}

/* Returns 1 if a topic has been forgotten; 0; or -1. */
static int take_offsets(struct kafka_source *source, struct error *error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) firsts =
        find_offsets(source, RD_KAFKA_OFFSET_BEGINNING, error);
    g_autoptr(rd_kafka_topic_partition_list_t) ends =
        firsts != NULL ? find_offsets(source, RD_KAFKA_OFFSET_END, error) : NULL;

    for (int i = 0; ends != NULL && i < ends->cnt; i++) {
        struct feed *feed = g_hash_table_lookup(source->feeds, ends->elems[i].topic);
        struct partition *part = feed_part(feed, (guint)ends->elems[i].partition);
        part->end = ends->elems[i].offset;
        if (part->end < MAX(part->position, part->plain_from))
            return forget(source, feed, error) == 0 ? 1 : -1;
        if (check_start(source, part, firsts->elems[i].offset, error) != 0)
            return -1;
    }
    return ends != NULL ? 0 : -1;
}

static int assign_new_parts(struct kafka_source *source, struct error *error)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = rd_kafka_topic_partition_list_new(0);
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; feed->is_chosen && i < feed->parts->len; i++) {
            struct partition *part = feed_part(feed, i);
            if (!part->is_assigned)
                rd_kafka_topic_partition_list_add(list, feed->topic, (int)i)->offset =
                    part->position;
            part->is_assigned = true;
        }
        feed->is_forgotten = false;
    }
    source->base.has_moved |= list->cnt > 0;
    return list->cnt > 0 ? source_assign(source->consumer, list, error) : 0;
}

/* Returns 1 if a topic has been forgotten; 0; or -1. */
static int audit(struct kafka_source *source, struct error *error)
{
    struct feed *replaced;

    if (audit_run(source, &replaced, error) != 0)
        return -1;
    return replaced == NULL ? 0 : forget(source, replaced, error) == 0 ? 1 : -1;
}

int topics_survey(struct kafka_source *source, struct error *error)
{
    int result;

    do {
        g_hash_table_remove_all(source->unread_topics);

        g_autoptr(GHashTable) topics =
            topics_list(source->prober, source->setup, source->unread_topics, error);
        if (topics == NULL || take_topics(source, topics, error) != 0)
            return -1;
        result = take_offsets(source, error) ?: audit(source, error);
    } while (result > 0);
    if (result < 0)
        return -1;
    source->surveyed_arrivals = source->arrivals;
    return assign_new_parts(source, error);
}
