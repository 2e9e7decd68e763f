#include "core/publish/keys.h"

#include "core/base/words.h"
#include "core/engine/publisher.h"

enum {
    MOST_PARTITIONS = 10000
};

int publishing_partitions(const struct config *applier)
{
    const char *text = config_text(applier, "partitions");
    uint64_t count;

    return text != NULL && words_to_number(text, &count) && count <= MOST_PARTITIONS ? (int)count
                                                                                     : 0;
}

char *publishing_fill_topic(const struct config *applier, const char *namespace, const char *name)
{
    const char *const fillings[][2] = {
        {"{channel}", config_text(applier, "channel")}, {"{schema}", namespace}, {"{table}", name}};
    GString *topic = g_string_new(NULL);

    for (const char *at = config_text(applier, "topic"); *at != '\0';) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(fillings) && !g_str_has_prefix(at, fillings[i][0]))
            i++;
        if (i == G_N_ELEMENTS(fillings)) {
            g_string_append_c(topic, *at++);
        } else {
            g_string_append(topic, fillings[i][1]);
            at += strlen(fillings[i][0]);
        }
    }
    return g_string_free(topic, FALSE);
}

static int check_values(const struct config *applier, const struct publisher_ops *ops,
                        struct error *error)
{
    g_autofree char *topic = publishing_fill_topic(applier, "s", "t");
    g_autofree char *legal = ops->name_topic(topic);
    uint64_t timeout = config_number(applier, "transaction_timeout");

    if (*topic == '\0' || strcmp(topic, legal) != 0) {
        error_set(error, EINVAL, "topic = %s makes no name of a topic",
                  config_text(applier, "topic"));
        return error_hint(error, "use {channel}, {schema}, {table} and a-z A-Z 0-9 . _ -");
    }
    if (config_has(applier, "partitions") && publishing_partitions(applier) == 0) {
        error_set(error, EINVAL, "partitions is no number from 1 to %d", MOST_PARTITIONS);
        return error_hint(error, "remove it to have the broker's default");
    }
    if (timeout < G_TIME_SPAN_SECOND || timeout > G_TIME_SPAN_DAY) {
        error_set(error, EINVAL, "transaction_timeout is not between 1s and 24h");
        return error_hint(error, "remove it to have 10m");
    }
    return format_check_config(applier, error);
}

static int refuse_keys(const struct config *applier, const struct config_key *keys, size_t count,
                       const char *holders, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!config_has(applier, keys[i].name))
            continue;
        error_set(error, EINVAL, "%s is only for a target of %s, which %s is not", keys[i].name,
                  holders, config_text(applier, "target"));
        return error_hint(error, "remove the key");
    }
    return 0;
}

int publishing_check_keys(const struct config *applier, const struct config *target,
                          struct error *error)
{
    static const struct config_key for_topics[] = {PUBLISHING_KEYS};
    static const struct config_key for_tables[] = {{.name = "on_conflict"}, {.name = "triggers"}};
    const struct publisher_ops *ops = connector_of(target)->publisher;

    if (ops == NULL)
        return refuse_keys(applier, for_topics, G_N_ELEMENTS(for_topics), "Kafka topics", error);
    if (refuse_keys(applier, for_tables, G_N_ELEMENTS(for_tables), "SQL tables", error) != 0)
        return -1;
    return check_values(applier, ops, error);
}
