#include "connectors/kafka/admin.h"
#include "connectors/kafka/source_parts.h"

int precheck_topic_key(const struct source_setup *setup, struct error *error)
{
    g_auto(GStrv) globs = config_list(setup->channel, "topic");
    char **glob = globs;

    while (*glob != NULL && g_regex_match_simple("^[-A-Za-z0-9._*?]{1,249}$", *glob, 0, 0))
        glob++;
    if (*glob == NULL && glob > globs)
        return 0;
    if (*glob != NULL)
        error_set(error, EINVAL, "topic: \"%.300s\" is neither a topic's name nor a glob", *glob);
    else
        error_set(error, EINVAL, "a channel that reads from Kafka needs a `topic`");
    return error_hint(error, "name topics, with commas between:  topic = orders, shop.public.*");
}

/* The cluster lists no topic that the user may not see, but tells so when asked for its name. */
static int check_globs(struct kafka_client *client, const struct source_setup *setup,
                       const GList *topics, struct precheck *precheck, struct error *error)
{
    g_auto(GStrv) globs = config_list(setup->channel, "topic");

    for (char **glob = globs; *glob != NULL; glob++) {
        const GList *topic = topics;
        while (topic != NULL && !g_pattern_match_simple(*glob, topic->data))
            topic = topic->next;
        if (topic != NULL)
            continue;
        if (strpbrk(*glob, "*?") == NULL && kafka_topic_partitions(client, *glob, error) < 0)
            return -1;
        precheck_note(precheck, "no topic matches %s yet", *glob);
    }
    return 0;
}

static int check(struct task *task, const struct source_setup *setup, struct precheck *precheck,
                 struct error *error)
{
    if (precheck_topic_key(setup, error) != 0)
        return -1;

    g_autoptr(kafka_client_t) client =
        kafka_open(task, setup->connection, RD_KAFKA_CONSUMER, NULL, error);
    g_autoptr(GHashTable) topics = client != NULL ? topics_list(client, setup, NULL, error) : NULL;
    if (topics == NULL)
        return -1;

    g_autoptr(GList) names = g_hash_table_get_keys(topics);
    unsigned partitions = 0;
    for (GList *name = names; name != NULL; name = name->next)
        partitions += GPOINTER_TO_UINT(g_hash_table_lookup(topics, name->data));
    precheck_pass(precheck, "%u topics with %u partitions are chosen", g_hash_table_size(topics),
                  partitions);
    if (config_is(setup->channel, "before", "full"))
        precheck_note(precheck, "whether records have whole old rows is up to their producer");
    if (!config_is(setup->channel, "format", "json"))
        precheck_note(precheck, "other tools' records lack what MySQL's cascading foreign keys do. "
                                "Such a key is found only in a statement that the topics hold, or "
                                "on an applier's target");
    return check_globs(client, setup, names, precheck, error);
}

void precheck_topics(struct task *task, const struct source_setup *setup, bool mend G_GNUC_UNUSED,
                     struct precheck *precheck)
{
    struct error error;

    if (check(task, setup, precheck, &error) != 0)
        precheck_fail(precheck, &error);
}
