#include "core/channel/snapshot_feed.h"

#include "core/base/lock.h"
#include "core/channel/channel.h"
#include "core/channel/group.h"
#include "core/engine/snapshot.h"
#include "core/log/cursor.h"
#include "core/model/bulk.h"
#include "core/tree/supervisor.h"

/* A reader that takes nothing for this long loses the snapshot, which holds back the source. */
enum {
    DEFAULT_STALL_SECONDS = 60,
    CHUNK_SIZE = 256 << 10
};

struct snapshot_feed {
    struct stream *stream; /* NULL once stopped */
    struct object *channel;
    struct task *task; /* NULL once ended */
    struct error failure;

    struct config *source;
    struct log *log;
    GPtrArray *tables;
    uint64_t tables_offset; /* the log from here on may have more */
    struct filter *filter;
    struct encoder *encoder;
    bool shows_resets;
    int64_t patience;

    GMutex lock;
    GString *ready;
    bool wants_sync;

    /* The loop's once the task has ended. */
    GString *last_lines;
    uint64_t point;
};

/* The task's own. The latest line is held back, since the very last carries the point's offset. */
struct reading {
    struct snapshot_feed *feed;
    struct task *task;
    const struct connector *connector;
    struct snapshot *snapshot;
    struct event held;
    struct schema *held_schema;
    GString *held_row;
    GString *lines;
};

static bool try_to_offer(struct reading *reading)
{
    struct snapshot_feed *feed = reading->feed;
    LOCK_FOR_BLOCK(&feed->lock);

    if (feed->ready->len > 0)
        return false;
    GString *empty = feed->ready;
    feed->ready = reading->lines;
    reading->lines = empty;
    task_notify(reading->task);
    return true;
}

static int offer(struct reading *reading, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + reading->feed->patience;

    while (!try_to_offer(reading)) {
        if (g_get_monotonic_time() >= deadline) {
            error_set(error, ETIMEDOUT, "the snapshot was given up, because its reader stalled");
            return error_hint(error, "read it again without pausing, or raise the group's timeout");
        }
        if (task_wait(reading->task, -1, 0, 100, error) < 0)
            return -1;
    }
    return 0;
}

/* Renders the held line, and holds this one, whose row the caller puts in `held_row`. */
static int hold(struct reading *reading, enum op op, const struct schema *schema,
                struct error *error)
{
    if (reading->held_schema != NULL) {
        if (reading->held.change.op == OP_SNAPSHOT)
            reading->held.change.after = slice_of(reading->held_row);
        if (encoder_put_lines(reading->feed->encoder, &reading->held, reading->lines, error) != 0)
            return -1;
    }
    if (reading->held_schema != schema) {
        schema_unref(reading->held_schema);
        reading->held_schema = schema != NULL ? schema_ref(schema) : NULL;
    }
    reading->held.change = (struct change){.op = op, .schema = schema};
    bytes_reset(&reading->held_row, CHUNK_SIZE);
    return 0;
}

static int read_table(struct reading *reading, const struct schema *name, struct error *error)
{
    const struct snapshot_ops *ops = reading->connector->snapshot;
    g_autoptr(GString) chunk = g_string_new(NULL);
    g_autoptr(schema_ref_t) schema = NULL;
    int count = 0;

    if (ops->open_table(reading->snapshot, name, &schema, error) != 0)
        return error->class == ERROR_RETRY ? error_hint(error, "read the snapshot again") : -1;
    if (reading->feed->shows_resets &&
        hold(reading, OP_RESET, schema != NULL ? schema : name, error) != 0)
        return -1;
    while (schema != NULL && (count = ops->read(reading->snapshot, chunk, CHUNK_SIZE, error)) > 0) {
        for (struct reader rows = reader_of(slice_of(chunk)); reader_has_more(&rows);) {
            if (hold(reading, OP_SNAPSHOT, schema, error) != 0)
                return -1;
            bulk_take_row(&rows, schema->columns->len, reading->held_row);
        }
        bytes_reset(&chunk, CHUNK_SIZE);
        if (offer(reading, error) != 0)
            return -1;
    }
    return count;
}

static void hurry_channel(void *data)
{
    struct reading *reading = data;
    LOCK_FOR_BLOCK(&reading->feed->lock);

    reading->feed->wants_sync = true;
    task_notify(reading->task);
}

/* Also adds the tables that the channel has picked up on the way there. */
static int find_point(struct reading *reading, struct error *error)
{
    struct snapshot_feed *feed = reading->feed;
    g_autoptr(cursor_t) cursor = cursor_new(feed->log);
    g_autoptr(GArray) listed = tally_new();
    struct log_wait wait = {reading->task, reading->connector, feed->log, hurry_channel, reading};
    struct event event;
    int found;

    if (snapshot_await_log(&wait, reading->held.position, LONG_WAIT_SECONDS, error) != 0 ||
        cursor_seek_offset(cursor, feed->tables_offset, error) != 0)
        return -1;
    for (guint i = 0; i < feed->tables->len; i++)
        *tally_at(listed, ((struct schema *)feed->tables->pdata[i])->table_id) = 1;
    feed->point = feed->tables_offset - 1;
    while ((found = cursor_next(cursor, &event, error)) > 0 &&
           reading->connector->compare_positions(event.position, reading->held.position) < 0) {
        const struct schema *schema = event.change.schema;
        feed->point = event.offset;
        if (event.change.op != OP_DDL && filter_shows_table(feed->filter, schema) &&
            (*tally_at(listed, schema->table_id))++ == 0)
            g_ptr_array_add(feed->tables, schema_ref(schema));
    }
    return found < 0 ? -1 : 0;
}

static int read_all(struct reading *reading, char *point, struct error *error)
{
    struct snapshot_feed *feed = reading->feed;
    struct log_state log;

    log_get_state(feed->log, &log);

    struct snapshot_setup setup = {feed->source, &log.checkpoint, log_directory(feed->log),
                                   feed->tables};
    reading->snapshot = reading->connector->snapshot->open(reading->task, &setup, error);
    if (reading->snapshot == NULL)
        return -1;
    g_strlcpy(point, reading->snapshot->point, POSITION_SIZE);
    reading->held = (struct event){
        .offset = NO_NUMBER, .trx = NO_NUMBER, .time = g_get_real_time(), .position = point};
    if (find_point(reading, error) != 0)
        return -1;
    for (guint i = 0; i < feed->tables->len; i++) {
        if (read_table(reading, feed->tables->pdata[i], error) != 0)
            return -1;
    }
    reading->held.offset = feed->point;
    reading->held.last = true;
    if (hold(reading, OP_RESET, NULL, error) != 0)
        return -1;
    bytes_put(feed->last_lines, reading->lines->str, reading->lines->len);
    return 0;
}

static int run(struct task *task, void *data, struct error *error)
{
    struct snapshot_feed *feed = data;
    struct reading reading = {.feed = feed,
                              .task = task,
                              .connector = connector_of(feed->source),
                              .held_row = g_string_new(NULL),
                              .lines = g_string_new(NULL)};
    char point[POSITION_SIZE];
    int result = read_all(&reading, point, error);

    g_clear_pointer(&reading.snapshot, reading.connector->snapshot->close);
    schema_unref(reading.held_schema);
    g_string_free(reading.held_row, TRUE);
    g_string_free(reading.lines, TRUE);
    return result;
}

static void free_feed(struct snapshot_feed *feed)
{
    object_unref(feed->channel);
    config_unref(feed->source);
    g_ptr_array_unref(feed->tables);
    filter_free(feed->filter);
    encoder_free(feed->encoder);
    g_string_free(feed->ready, TRUE);
    g_string_free(feed->last_lines, TRUE);
    g_mutex_clear(&feed->lock);
    g_free(feed);
}

static int check_running(const struct object *channel, struct error *error)
{
    if (supervisor_should_run(channel))
        return 0;
    error_set(error, ESRCH, "a snapshot needs its channel to be running");
    return error_hint(error, "echo start > %s/control", channel->path);
}

static void on_progressed(void *data)
{
    struct snapshot_feed *feed = data;

    g_mutex_lock(&feed->lock);
    bool wants_sync = feed->wants_sync;
    g_mutex_unlock(&feed->lock);
    if (feed->stream == NULL)
        return;
    if (wants_sync && check_running(feed->channel, &feed->failure) == 0)
        channel_refresh(feed->channel);
    stream_wake(feed->stream);
}

static void on_ended(void *data, const struct error *error)
{
    struct snapshot_feed *feed = data;

    feed->task = NULL;
    if (error != NULL)
        feed->failure = *error;
    if (feed->stream != NULL)
        stream_wake(feed->stream);
    else
        free_feed(feed);
}

struct snapshot_feed *snapshot_feed_start(struct stream *stream, const struct config *group_config,
                                          struct error *error)
{
    static const struct task_calls calls = {run, on_progressed, on_ended};
    struct object *object = stream->object->parent;
    const struct channel *channel = channel_of(object);
    g_autoptr(config_ref_t) source =
        check_running(object, error) == 0 ? channel_source(object, error) : NULL;

    if (source == NULL || connector_check_snapshots(source, "a snapshot", error) != 0)
        return NULL;

    uint64_t timeout = config_number(group_config, "timeout");
    struct snapshot_feed *feed = g_new(struct snapshot_feed, 1);
    *feed = (struct snapshot_feed){
        .stream = stream,
        .channel = object_ref(object),
        .source = g_steal_pointer(&source),
        .log = channel->log,
        .tables = g_ptr_array_new_with_free_func(schema_unref),
        .tables_offset = channel->tables_offset,
        .filter = filter_from_config(group_config),
        .encoder = group_new_encoder(stream->object, group_config),
        .shows_resets = (format_ops(group_config) & 1U << OP_RESET) != 0,
        .patience = timeout > 0 ? (int64_t)timeout : DEFAULT_STALL_SECONDS * G_TIME_SPAN_SECOND,
        .ready = g_string_new(NULL),
        .last_lines = g_string_new(NULL),
    };
    g_mutex_init(&feed->lock);
    for (guint i = 0; i < channel->tables->len; i++) {
        if (filter_shows_table(feed->filter, channel->tables->pdata[i]))
            g_ptr_array_add(feed->tables, schema_ref(channel->tables->pdata[i]));
    }
    feed->task = task_start(&calls, feed);
    return feed;
}

void snapshot_feed_stop(struct snapshot_feed *feed)
{
    feed->stream = NULL;
    if (feed->task != NULL)
        task_cancel(feed->task);
    else
        free_feed(feed);
}

int snapshot_feed_take(struct snapshot_feed *feed, GString *out, uint64_t *point,
                       struct error *error)
{
    LOCK_FOR_BLOCK(&feed->lock);

    if (feed->failure.code != 0) {
        *error = feed->failure;
        return -1;
    }
    bytes_put(out, feed->ready->str, feed->ready->len);
    bytes_reset(&feed->ready, CHUNK_SIZE);
    if (feed->task != NULL) {
        task_wake(feed->task);
        return SNAPSHOT_GOES_ON;
    }
    bytes_put(out, feed->last_lines->str, feed->last_lines->len);
    *point = feed->point;
    return SNAPSHOT_IS_DONE;
}
