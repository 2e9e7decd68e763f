#include "connectors/kafka/source_parts.h"

enum {
    TICK_MS = 50 /* between looks at records that wait for a forerunner */
};

static struct kafka_source *own(struct source *source)
{
    return (struct kafka_source *)source;
}

/* Nothing is made on the cluster, and it keeps records by its own rules. */
static int release(struct task *task G_GNUC_UNUSED, const struct source_setup *setup G_GNUC_UNUSED,
                   struct error *error G_GNUC_UNUSED)
{
    return 0;
}

static int measure(struct task *task G_GNUC_UNUSED, const struct source_setup *setup G_GNUC_UNUSED,
                   const struct checkpoint *checkpoint G_GNUC_UNUSED, struct retained *retained,
                   struct error *error G_GNUC_UNUSED)
{
    *retained = (struct retained){0};
    return 0;
}

/* What precedes a gap belongs in the log, so the failure waits for a sync. */
static int fail(struct kafka_source *source, const struct error *error)
{
    if (error->code != ESOURCEGAP)
        return -1;
    source->failure = *error;
    source->base.wants_answer = source->base.is_surveying = true;
    return 0;
}

static void set_fence(struct kafka_source *source)
{
    struct feed *feed;

    source->base.is_surveying = true;
    source->fenced_arrivals = source->arrivals;
    source->unfenced = 0;
    FOR_EACH_FEED (feed, source) {
        for (guint i = 0; feed->is_chosen && i < feed->parts->len; i++) {
            struct partition *part = feed_part(feed, i);
            part->fence = part->end > part->position ? part->end : 0;
            source->unfenced += part->fence > 0;
        }
    }
}

static void look_at_fence(struct kafka_source *source)
{
    if (source->base.is_surveying && source->unfenced == 0)
        source->base.is_surveying = merge_holds_back(source, source->fenced_arrivals);
}

static int look_around(struct kafka_source *source, struct error *error)
{
    struct feed *feed;

    if (topics_survey(source, error) != 0)
        return -1;
    FOR_EACH_FEED (feed, source) {
        if (merge_release(source, feed, error) != 0)
            return -1;
    }
    holes_note_progress(source);
    return 0;
}

/* Only what was there before this run can have been compacted up to its end. */
static int take_end(struct kafka_source *source, struct partition *part, int64_t end,
                    struct error *error)
{
    if (!part->has_reached_end && holes_look_before(source, part, end, error) != 0)
        return -1;
    part->has_reached_end = true;
    part->position = MAX(part->position, end);
    return 0;
}

static int take_message(struct kafka_source *source, rd_kafka_message_t *message,
                        struct error *error)
{
    struct feed *feed = g_hash_table_lookup(source->feeds, rd_kafka_topic_name(message->rkt));
    struct partition *part = feed_part(feed, (guint)message->partition);
    int64_t position = part->position;
    int result;

    source->base.is_behind = message->err == 0;
    if (message->err == 0 && message->offset >= position) {
        result = merge_take(source, part, message, error);
    } else {
        result = message->err != 0 ? take_end(source, part, message->offset, error) : 0;
        rd_kafka_message_destroy(message);
        result = result ?: merge_release(source, feed, error);
    }
    if (part->position > position)
        source->base.has_moved = feed->has_moved = true;
    if (part->fence > 0 && part->position >= part->fence) {
        part->fence = 0;
        source->unfenced--;
        source->fenced_arrivals = source->arrivals;
    }
    return result;
}

static int tick_if_due(struct kafka_source *source, struct error *error)
{
    int64_t now = source->waiting_bytes > 0 ? g_get_monotonic_time() : 0;

    if (now - source->ticked_at < TICK_MS * G_TIME_SPAN_MILLISECOND)
        return 0;
    source->ticked_at = now;
    return merge_is_stalled(source) ? look_around(source, error) : 0;
}

/* A partition that lacks an offset fails as any other does. Opening again tells why. */
static int read_record(struct source *base, struct error *error)
{
    struct kafka_source *source = own(base);
    rd_kafka_message_t *message;

    if (source->failure.code != 0) {
        *error = source->failure;
        return base->wants_answer ? 0 : -1;
    }
    if (kafka_consume(source->consumer, 0, &message, error) != 0)
        return -1;

    bool has_message = message != NULL;
    base->is_behind &= has_message;
    if ((has_message && take_message(source, message, error) != 0) ||
        tick_if_due(source, error) != 0)
        return fail(source, error);
    look_at_fence(source);
    return has_message;
}

static int wait_for_record(struct source *base, int milliseconds, struct error *error)
{
    struct kafka_source *source = own(base);

    if (kafka_wait(source->consumer,
                   source->waiting_bytes > 0 ? MIN(milliseconds, TICK_MS) : milliseconds,
                   error) != 0)
        return -1;
    return kafka_check_reachable(source->consumer, error);
}

static int survey(struct source *base, bool fence, struct error *error)
{
    struct kafka_source *source = own(base);

    if (source->failure.code != 0)
        return 0;
    if (look_around(source, error) != 0)
        return fail(source, error);
    if (fence)
        set_fence(source);
    look_at_fence(source);
    return 0;
}

static int make_checkpoint(struct source *source, struct checkpoint *checkpoint,
                           struct error *error)
{
    if (decoder_log_owed(own(source)->decoder, error) != 0)
        return -1;
    checkpoint_make(own(source), checkpoint);
    return 0;
}

static int acknowledge(struct source *source, struct error *error G_GNUC_UNUSED)
{
    source->has_moved = source->wants_answer = false;
    return 0;
}

static void close_source(struct source *base)
{
    struct kafka_source *source = own(base);

    g_hash_table_unref(source->feeds);
    decoder_free(source->decoder);
    g_clear_pointer(&source->consumer, kafka_close);
    g_clear_pointer(&source->prober, kafka_close);
    g_hash_table_unref(source->unread_topics);
    g_strfreev(source->globs);
    g_free(source->read_parents);
    g_strfreev(source->former_globs);
    g_free(source);
}

static int connect_clients(struct kafka_source *source, struct task *task, struct error *error)
{
    static const char *const consuming[] = {"enable.partition.eof",
                                            "true",
                                            "fetch.wait.max.ms",
                                            "200",
                                            "fetch.max.bytes",
                                            "8388608",
                                            "queued.min.messages",
                                            "200000",
                                            NULL};
    static const char *const probing[] = {"enable.partition.eof",
                                          "true",
                                          "fetch.wait.max.ms",
                                          "0",
                                          "max.partition.fetch.bytes",
                                          "65536",
                                          "isolation.level",
                                          "read_uncommitted",
                                          NULL};
    const struct config *connection = source->setup->connection;

    source->prober = kafka_open(task, connection, RD_KAFKA_CONSUMER,
                                &(struct kafka_options){.properties = probing}, error);
    if (source->prober != NULL)
        source->consumer = kafka_open(task, connection, RD_KAFKA_CONSUMER,
                                      &(struct kafka_options){.properties = consuming}, error);
    return source->consumer != NULL ? 0 : -1;
}

/* Unless the survey has found it, the gap lies among those to come, and the verb waits for it. */
static int pass_unreadable(struct kafka_source *source, struct error *error)
{
    struct source *base = &source->base;

    source->skips &= !source->has_skipped;
    while (source->skips && base->is_surveying && source->failure.code == 0) {
        int got = read_record(base, error);
        if (got < 0 || (got == 0 && wait_for_record(base, TICK_MS, error) != 0))
            return -1;
    }
    source->skips = false;
    return 0;
}

static int resume(struct kafka_source *source, struct task *task, const struct checkpoint *from,
                  struct error *error)
{
    if (precheck_topic_key(source->setup, error) != 0 ||
        checkpoint_restore(source, from, error) != 0 || connect_clients(source, task, error) != 0 ||
        topics_survey(source, error) != 0)
        return -1;
    g_clear_pointer(&source->former_globs, g_strfreev);
    set_fence(source);
    return pass_unreadable(source, error);
}

static struct source *open_source(struct task *task, const struct source_setup *setup,
                                  const struct checkpoint *from, struct source_output output,
                                  struct error *error)
{
    struct kafka_source *source = g_new(struct kafka_source, 1);

    *source = (struct kafka_source){
        .base.catalog_leads = true,
        .setup = setup,
        .output = output,
        .decoder = decoder_new(setup, output),
        .feeds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, feed_free),
        .unread_topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .globs = config_list(setup->channel, "topic"),
        .skips = setup->skips_gap,
    };
    if (resume(source, task, from, error) == 0)
        return &source->base;
    close_source(&source->base);
    return NULL;
}

const struct source_ops kafka_source_ops = {
    .precheck = precheck_topics,
    .release = release,
    .measure = measure,
    .open = open_source,
    .close = close_source,
    .read = read_record,
    .wait = wait_for_record,
    .survey = survey,
    .checkpoint = make_checkpoint,
    .acknowledge = acknowledge,
};

void kafka_name_place(const struct checkpoint *checkpoint G_GNUC_UNUSED,
                      const char *namespace G_GNUC_UNUSED, GString *trail)
{
    g_string_append(trail, "kafka");
}

/* A stamp has the trail. */
const char *kafka_misses_marks(const struct checkpoint *checkpoint G_GNUC_UNUSED)
{
    return NULL;
}
