/* The names of a publisher's topics, their creation, and what they take. */
#include "connectors/kafka/admin.h"
#include "connectors/kafka/publisher.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    LONGEST_NAME = 249,
    HASH_SUFFIX = 17,
    MOST_TRIES = 50,
    PAUSE_MS = 100,
    LARGEST_RECORD = 999000000, /* that librdkafka sends */
    /* What a batch adds to one record, and at worst compression to so many bytes. */
    FRAMING = 200,
    BYTES_FOR_ONE_MORE = 512,
};

static void add_hash(GString *name, const char *text)
{
    g_string_truncate(name, LONGEST_NAME - HASH_SUFFIX);
    g_string_append_printf(name, "-%016" PRIx64, XXH3_64bits(text, strlen(text)));
}

static GString *spell(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *name = g_string_new(NULL);

    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_utf8_get_char(at) >= 0x80)
            g_string_append_printf(name, "_u%04x", g_utf8_get_char(at));
        else
            g_string_append_c(name, g_ascii_isalnum(*at) || strchr(".-", *at) != NULL ? *at : '_');
    }
    return name;
}

char *publisher_name_topic(const char *text)
{
    GString *name = spell(text);

    if (name->len > LONGEST_NAME || strcmp(text, ".") == 0 || strcmp(text, "..") == 0)
        add_hash(name, text);
    return g_string_free(name, FALSE);
}

char *publisher_fold_name(const char *name)
{
    return g_strdelimit(g_strdup(name), ".", '_');
}

/* The hash keeps apart those that are spelled alike, or that Kafka would take for the same. */
char *publisher_own_name(const struct publisher *publisher)
{
    const char *id = publisher->setup.source_id;
    g_autofree char *text = g_strconcat(
        config_text(publisher->setup.connection, "apply_position_schema"), ".position.", id, NULL);
    GString *name = spell(text);

    if (strcmp(name->str, text) != 0 || name->len > LONGEST_NAME || strchr(id, '.') != NULL)
        add_hash(name, text);
    return g_string_free(name, FALSE);
}

int publisher_partition_of(const struct topic *topic, struct slice key)
{
    if (topic->partitions == 1)
        return 0;
    return rd_kafka_msg_partitioner_murmur2(NULL, key.data, key.length, topic->partitions, NULL,
                                            NULL);
}

size_t publisher_batch_room(const struct kafka_topic *topic)
{
    size_t overhead = FRAMING + topic->limit / BYTES_FOR_ONE_MORE;

    return topic->limit > overhead ? topic->limit - overhead : 1;
}

int publisher_check_size(const struct topic *topic, size_t size, struct error *error)
{
    const struct kafka_topic *own = (const struct kafka_topic *)topic;

    if (G_LIKELY(size <= publisher_batch_room(own)))
        return 0;

    size_t needed = size + FRAMING + (size + FRAMING) / (BYTES_FOR_ONE_MORE - 1) + 1;
    error_set(error, EMSGSIZE,
              "its record is too large: it needs %zu bytes, and max.message.bytes of the topic %s "
              "is %zu",
              needed, topic->name, own->limit);
    error_hint(error, "raise that, and the applier goes on by itself; or `omit` the large column");
    return error_as_conflict(error);
}

static int describe(struct publisher *publisher, struct topic *topic, struct error *error)
{
    struct kafka_topic *own = (struct kafka_topic *)topic;

    if (topic->partitions <= 0)
        return topic->partitions;

    g_autofree char *limit =
        kafka_topic_setting(publisher->client, topic->name, "max.message.bytes", error);
    g_autofree char *policy =
        limit != NULL ? kafka_topic_setting(publisher->client, topic->name, "cleanup.policy", error)
                      : NULL;
    if (policy == NULL)
        return -1;
    own->limit = MIN(g_ascii_strtoull(limit, NULL, 10), LARGEST_RECORD);
    own->expires = strstr(policy, "delete") != NULL;
    topic->is_compacted = strstr(policy, "compact") != NULL;
    publisher->wanted_batch_size = MIN(publisher->wanted_batch_size, publisher_batch_room(own));
    return 0;
}

struct topic *publisher_find_topic(struct publisher *publisher, const char *name,
                                   struct error *error)
{
    struct kafka_topic *own = g_new0(struct kafka_topic, 1);

    g_ptr_array_add(publisher->topics, own);
    own->topic.name = g_strdup(name);
    own->topic.partitions = kafka_topic_partitions(publisher->client, name, error);
    return describe(publisher, &own->topic, error) == 0 ? &own->topic : NULL;
}

static int create(struct publisher *publisher, struct topic *topic, int partitions,
                  const char *const *settings, struct error *error)
{
    topic->partitions =
        kafka_topic_ensure(publisher->client, topic->name, partitions, settings, error);

    /* Another broker than the one that has shown the topic may not know of it yet. */
    for (int tries = 1; describe(publisher, topic, error) != 0; tries++) {
        if (error->code != ENOENT || tries == MOST_TRIES ||
            task_wait(publisher->task, -1, 0, PAUSE_MS, error) < 0)
            return -1;
    }
    return 0;
}

int publisher_create_topic(struct publisher *publisher, struct topic *topic, struct error *error)
{
    return create(publisher, topic, publisher->setup.partitions ?: KAFKA_BROKER_DEFAULT, NULL,
                  error);
}

/* Only a finished segment is compacted, so small ones keep the topic quick to read. */
int publisher_find_notes(struct publisher *publisher, struct error *error)
{
    static const char *const settings[] = {"cleanup.policy", "compact", "segment.bytes", "4194304",
                                           NULL};
    g_autofree char *name = publisher_own_name(publisher);
    struct topic *notes = publisher->notes = publisher_find_topic(publisher, name, error);

    if (notes == NULL || (notes->partitions == 0 && !publisher->setup.only_reads &&
                          create(publisher, notes, 1, settings, error) != 0))
        return -1;
    if (!((struct kafka_topic *)notes)->expires)
        return 0;
    error_set(error, EINVAL, "the position would expire in the topic %s", name);
    return error_hint(error, "set its cleanup.policy to compact");
}

void publisher_free_topic(void *topic)
{
    struct kafka_topic *own = topic;

    g_clear_pointer(&own->handle, rd_kafka_topic_destroy);
    g_free(own->topic.name);
    g_free(own);
}
