/* Compaction removes a record once a later one has its key, and a tombstone after the topic's
 * delete.retention.ms. So a channel that is further behind than that may never hear of a delete. */
#include "connectors/kafka/admin.h"
#include "connectors/kafka/source_parts.h"

#include <inttypes.h>

#define POLICY_LASTS G_TIME_SPAN_MINUTE
#define USUAL_DELETE_RETENTION G_TIME_SPAN_DAY
#define EXCUSED INT64_MAX /* as `whole_at`: a gap stands for all holes until it has caught up */

/* A topic whose settings the user may not see is taken for compacted. */
static int ask_policy(struct kafka_source *source, struct feed *feed, struct error *error)
{
    g_autofree char *policy =
        kafka_topic_setting(source->prober, feed->topic, "cleanup.policy", error);

    feed->is_compacted = policy == NULL || strstr(policy, "compact") != NULL;
    feed->keeps_deletes_for = USUAL_DELETE_RETENTION;
    if (policy == NULL || !feed->is_compacted)
        return policy != NULL || error->code == EACCES ? 0 : -1;

    g_autofree char *text =
        kafka_topic_setting(source->prober, feed->topic, "delete.retention.ms", error);
    if (text == NULL)
        return -1;

    int64_t milliseconds = g_ascii_strtoll(text, NULL, 10);
    feed->keeps_deletes_for =
        MIN(milliseconds, INT64_MAX / G_TIME_SPAN_MILLISECOND) * G_TIME_SPAN_MILLISECOND;
    return 0;
}

static int refuse(const struct input *next, bool are_lines, struct error *error)
{
    error_set(error, ESOURCEGAP,
              "compaction has removed records of %s before the one at offset %" PRId64
              " of partition %d, and %s",
              next->topic, next->offset, next->partition,
              are_lines ? "the keys of `format = json` name no row"
                        : "the channel has been behind for so long that deletes may be among them");
    return error_hint(error,
                      "%s; to go on with the records that are there, write skip-gap to the "
                      "channel's control",
                      are_lines ? "set the topic's cleanup.policy to delete"
                                : "raise the topic's delete.retention.ms");
}

int holes_take(struct kafka_source *source, const struct partition *part, int64_t offset,
               bool has_rows, struct error *error)
{
    struct feed *feed = part->feed;
    struct input next = {feed->topic, part->number, offset, .time = g_get_real_time()};

    if (next.time - feed->policy_at > POLICY_LASTS) {
        if (ask_policy(source, feed, error) != 0)
            return -1;
        feed->policy_at = next.time;
    }
    if (!feed->is_compacted)
        return 0;

    bool are_lines = config_is(source->setup->channel, "format", "json");
    bool is_lossy = are_lines ? feed->flows->len > 0 && feed->whole_at != EXCUSED
                              : has_rows && next.time - feed->whole_at > feed->keeps_deletes_for;
    if (is_lossy && !source->skips)
        return refuse(&next, are_lines, error);
    source->base.has_moved = feed->has_moved = true;
    if (!is_lossy) {
        decoder_note_hole(source->decoder, &next);
        return 0;
    }
    source->skips = false;
    source->lacks_start = true;
    feed->whole_at = EXCUSED;
    return decoder_note_loss(source->decoder, &next, error);
}

/* The end of a transaction takes an offset, and a delete with its tombstone two. */
int holes_look_before(struct kafka_source *source, const struct partition *part, int64_t offset,
                      struct error *error)
{
    return offset - part->position > 1 ? holes_take(source, part, offset, part->position > 0, error)
                                       : 0;
}

/* An idle topic's time is saved once an hour. */
static void set_whole_at(struct kafka_source *source, struct feed *feed, int64_t time)
{
    if (time / G_TIME_SPAN_HOUR != feed->whole_at / G_TIME_SPAN_HOUR)
        source->base.has_moved = feed->has_moved = true;
    feed->whole_at = time;
}

static bool is_at_goal(const struct feed *feed)
{
    for (guint i = 0; i < feed->parts->len; i++) {
        if (feed_part(feed, i)->position < feed_part(feed, i)->goal)
            return false;
    }
    for (guint i = 0; i < feed->flows->len; i++) {
        if (((const struct flow *)feed->flows->pdata[i])->waiting > 0)
            return false;
    }
    return true;
}

void holes_note_progress(struct kafka_source *source)
{
    int64_t now = g_get_real_time();
    struct feed *feed;

    FOR_EACH_FEED (feed, source) {
        if (!feed->is_chosen || !is_at_goal(feed))
            continue;
        if (feed->goal_at != 0)
            set_whole_at(source, feed, feed->goal_at);
        for (guint i = 0; i < feed->parts->len; i++)
            feed_part(feed, i)->goal = feed_part(feed, i)->end;
        feed->goal_at = now;
    }
}
