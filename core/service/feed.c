#include "core/service/feed.h"

#include "core/base/words.h"
#include "core/channel/channel.h"
#include "core/model/cascade.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

#include <inttypes.h>

static void free_feed(void *data)
{
    struct feed *feed = data;

    for (guint i = 0; i < feed->followed->len; i++)
        schema_unref(feed_followed(feed, i)->table);
    g_array_unref(feed->followed);
    g_ptr_array_unref(feed->tables);
    config_unref(feed->source);
    log_unref(feed->log);
    object_unref(feed->channel);
    g_free(feed);
}

static int refuse_as_stopped(const struct object *channel, struct error *error)
{
    error_set(error, ESTALE, "%s is not running, so the rows that follow it would be old",
              channel->path);
    return error_hint(error, "echo start > %s/control", channel->path);
}

static struct feed *feed_for(GPtrArray *feeds, struct object *channel, struct error *error)
{
    for (guint i = 0; i < feeds->len; i++) {
        if (((struct feed *)feeds->pdata[i])->channel == channel)
            return feeds->pdata[i];
    }
    if (!supervisor_should_run(channel)) {
        refuse_as_stopped(channel, error);
        return NULL;
    }

    struct config *source = channel_source(channel, error);
    if (source == NULL)
        return NULL;

    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){log_ref(channel_of(channel)->log),
                          source,
                          g_array_new(FALSE, FALSE, sizeof(struct followed)),
                          .channel = object_ref(channel),
                          .max_delay = INT64_MAX,
                          .tables = g_ptr_array_ref(channel_of(channel)->tables)};
    g_ptr_array_add(feeds, feed);
    return feed;
}

static const struct schema *find_table(const GPtrArray *tables, const char *name,
                                       struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    const struct schema *found = NULL;
    unsigned matches = 0;

    for (guint i = 0; i < tables->len; i++) {
        const struct schema *table = tables->pdata[i];
        g_ptr_array_add(known, table->label);
        if (strcmp(table->label, name) == 0 || strcmp(table->name, name) == 0) {
            found = table;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    words_unknown("captured table", name, known, error);
    return NULL;
}

static bool has_table(const GPtrArray *tables, const char *namespace, const char *name)
{
    for (guint i = 0; i < tables->len; i++) {
        const struct schema *table = tables->pdata[i];
        if (strcmp(table->name, name) == 0 && strcmp(table->namespace, namespace) == 0)
            return true;
    }
    return false;
}

/* A cascade is not in the log, and shows only by the change that sets it off. */
static int check_captured(const GPtrArray *tables, const struct schema *table, struct error *error)
{
    const char *namespace = table->namespace;
    const char *name = table->name;

    for (guint i = 0; has_table(tables, namespace, name); i++) {
        if (i == table->cascades->len)
            return 0;

        const struct cascade *cascade = schema_cascade(table, i);
        if (cascade_leads_to(cascade, table)) {
            namespace = cascade->parent.namespace;
            name = cascade->parent.name;
        }
    }
    error_set(error, ESTALE, "the channel does not capture %s.%s, by which %s changes", namespace,
              name, table->label);
    return error_hint(error, "add it to the channel's tables");
}

static int add_stage(GPtrArray *feeds, struct object *service, struct stage *stage,
                     struct error *error)
{
    struct object *channel = object_find(service, &channel_kind, stage->follows, error);
    struct feed *feed = channel != NULL ? feed_for(feeds, channel, error) : NULL;

    if (feed == NULL)
        return -1;
    if (stage->query == NULL && connector_of(feed->source)->snapshot == NULL) {
        error_set(error, EINVAL, "the source of %s cannot give existing rows", channel->path);
        return error_hint(error, "give the stage a connection and a query that reads them");
    }

    const struct schema *table =
        find_table(feed->tables, config_text(stage->section, "table"), error);
    if (table == NULL || check_captured(feed->tables, table, error) != 0)
        return -1;
    g_array_append_vals(feed->followed, &(struct followed){stage, schema_ref(table)}, 1);
    feed->max_delay =
        (int64_t)MIN((uint64_t)feed->max_delay, config_number(stage->section, "max_delay"));
    return 0;
}

GPtrArray *feeds_new(struct object *service, const struct job *job, struct error *error)
{
    g_autoptr(GPtrArray) feeds = g_ptr_array_new_with_free_func(free_feed);

    for (guint i = 0; i < job->stages->len; i++) {
        struct stage *stage = job_stage(job, i);
        if (stage->follows != NULL && add_stage(feeds, service, stage, error) != 0) {
            error_wrap(error, "%s", stage->label);
            return NULL;
        }
    }
    return g_steal_pointer(&feeds);
}

static int check_tables(struct feed *feed, struct error *error)
{
    GPtrArray *tables = channel_of(feed->channel)->tables;

    if (tables == feed->tables)
        return 0;
    for (guint i = 0; i < feed->followed->len; i++) {
        if (check_captured(tables, feed_followed(feed, i)->table, error) != 0)
            return -1;
    }
    g_ptr_array_unref(feed->tables);
    feed->tables = g_ptr_array_ref(tables);
    return 0;
}

bool feed_has_lost_table(struct feed *feed)
{
    return check_tables(feed, &(struct error){0}) != 0;
}

/* A source that has fallen silent shows only by a sync that does not end. */
static int64_t delay_of(const struct object *channel)
{
    int64_t asked = channel_of(channel)->refresh_time;

    return MAX(channel_delay(channel), asked != 0 ? g_get_real_time() - asked : 0);
}

void feed_probe(struct feed *feed)
{
    if (g_get_real_time() - channel_of(feed->channel)->synced_as_of > feed->max_delay / 4)
        channel_refresh(feed->channel);
}

static int check_channel(struct feed *feed, struct error *error)
{
    const struct object *channel = feed->channel;

    if (!supervisor_should_run(channel))
        return refuse_as_stopped(channel, error);
    if (channel->condition.code != 0)
        error_set(error, ESTALE, "%s is abnormal, so the rows that follow it may be old",
                  channel->path);
    else if (delay_of(channel) > feed->max_delay)
        error_set(error, ESTALE, "%s is %" PRId64 "ms behind, which is more than max_delay",
                  channel->path, delay_of(channel) / G_TIME_SPAN_MILLISECOND);
    else
        return check_tables(feed, error);
    return error_hint(error, "see %s/status and %s/error", channel->path, channel->path);
}

int feed_check_current(struct feed *feed, struct error *error)
{
    if (check_channel(feed, error) == 0)
        return 0;
    return error_wrap(error, "%s", feed_followed(feed, 0)->stage->label);
}
