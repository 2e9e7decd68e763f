#include "connectors/postgres/source.h"

#include "connectors/postgres/precheck.h"
#include "connectors/postgres/provision.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/survey.h"
#include "connectors/postgres/transport.h"

enum {
    DEPTH_CHECK_US = G_USEC_PER_SEC,
    MEASURE_INTERVAL_US = 3 * G_USEC_PER_SEC,
    BLOCKED_RETRY_US = G_USEC_PER_SEC / 2,
    BLOCKED_PATIENCE_US = 20 * G_USEC_PER_SEC,
};

struct postgres_source {
    struct source source;
    struct task *task;
    struct link *sql;
    struct tracker tracker;
    struct decoder decoder;
    struct survey survey;

    struct transport transport;
    bool is_in_backlog;
    bool only_streams; /* the server has refused to give a backlog */
    int64_t depth_checked_at;
    uint64_t checkpointed;
    int64_t measured_at;
    uint64_t measured_watermark;

    uint64_t surveyed_watermark;
    bool is_fenced; /* the survey under way is for a sync */
    uint64_t fence; /* 0 if the survey under way is waiting to try again */
    int64_t fence_time;
    int64_t surveyed_at;
    int64_t blocked_since;
};

static struct postgres_source *own(struct source *source)
{
    return (struct postgres_source *)source;
}

/* The position of the WAL's end misses asynchronous commits, and on an idle server nothing would
 * carry the stream there. A transaction of our own does both, and needs no privilege. */
static int set_fence(struct postgres_source *self, struct error *error)
{
    g_autoptr(PGresult) fence =
        link_query(self->sql, error,
                   "SELECT pg_logical_emit_message(true, 'cdcfs', ''),"
                   " (extract(epoch FROM clock_timestamp()) * 1000000)::bigint");

    if (fence == NULL)
        return -1;
    self->fence = lsn_parse(PQgetvalue(fence, 0, 0));
    self->fence_time = (int64_t)result_number(fence, 0, 1);
    return 0;
}

static bool is_blocked_for_long(const struct postgres_source *self)
{
    return self->blocked_since != 0 &&
           g_get_monotonic_time() - self->blocked_since >= BLOCKED_PATIENCE_US;
}

static int look_around(struct postgres_source *self, struct error *error)
{
    const struct survey *survey = &self->survey;

    if (survey_run(&self->survey, &self->tracker, error) != 0)
        return -1;
    self->surveyed_watermark = self->decoder.resume.watermark;
    self->surveyed_at = g_get_monotonic_time();
    if (survey->blocked.code == 0 || self->blocked_since == 0)
        self->blocked_since = survey->blocked.code != 0 ? self->surveyed_at : 0;
    if (survey->blocked.code != 0)
        task_set_waiting_on(self->task, "%s", survey->blocked.message);
    else
        task_clear_waiting_on(self->task);
    self->source.trouble = is_blocked_for_long(self) ? survey->blocked : survey->flaw;
    return 0;
}

static int measure(struct link *sql, const struct source_setup *setup, struct retained *retained,
                   struct error *error)
{
    struct slot_state slot;
    int result = slot_examine(sql, setup_slot(setup), &slot, error);

    *retained = slot.retained;
    return result;
}

static int measure_apart(struct task *task, const struct source_setup *setup,
                         const struct checkpoint *checkpoint G_GNUC_UNUSED,
                         struct retained *retained, struct error *error)
{
    g_autoptr(link_t) sql = link_open(task, setup->connection, LINK_SQL, error);

    return sql != NULL ? measure(sql, setup, retained, error) : -1;
}

static int measure_now_and_then(struct postgres_source *self, struct error *error)
{
    int64_t now = g_get_monotonic_time();

    if (now - self->measured_at < MEASURE_INTERVAL_US)
        return 0;
    self->measured_at = now;
    self->measured_watermark = self->transport.durable;
    return measure(self->sql, self->tracker.setup, &self->source.retained, error);
}

static int survey(struct source *source, bool fence, struct error *error)
{
    struct postgres_source *self = own(source);
    bool has_news =
        self->tracker.wants_scan || self->surveyed_watermark != self->decoder.resume.watermark;

    if (measure_now_and_then(self, error) != 0)
        return -1;
    if (!fence && !has_news)
        return 0;
    if (look_around(self, error) != 0)
        return -1;
    self->is_fenced = fence;
    source->is_surveying = fence || g_hash_table_size(self->tracker.pending) > 0;
    return source->is_surveying ? set_fence(self, error) : 0;
}

/* A survey's findings enter the log once the stream has got to where they were made. */
static int continue_survey(struct postgres_source *self, struct error *error)
{
    struct log_writer *log = self->tracker.output.log;
    uint64_t watermark = self->decoder.resume.watermark;
    char position[LSN_SIZE];

    if (self->fence == 0)
        return g_get_monotonic_time() - self->surveyed_at >= BLOCKED_RETRY_US
                   ? survey(&self->source, true, error)
                   : 0;
    if (watermark < self->fence || !self->decoder.is_verified)
        return 0;
    log_begin(log, self->fence_time, lsn_format(watermark, position));
    if (tracker_take_pending(&self->tracker, error) != 0)
        return -1;
    log_commit(log);
    self->fence = 0;
    self->source.is_surveying =
        self->is_fenced && self->blocked_since != 0 && self->source.trouble.code == 0;
    return 0;
}

static int enter_backlog(struct postgres_source *self, struct error *error)
{
    g_clear_pointer(&self->transport.link, link_close);
    self->is_in_backlog = true;
    return backlog_start(&self->transport, error);
}

static int enter_stream(struct postgres_source *self, struct error *error)
{
    struct transport *transport = &self->transport;
    struct slot_state slot;

    link_close(transport->link);
    self->is_in_backlog = false;
    self->depth_checked_at = g_get_monotonic_time();
    transport->link = link_open(self->task, transport->setup->connection, LINK_REPLICATION, error);
    if (transport->link == NULL ||
        provision_check_slot(self->sql, transport->setup, &self->decoder.resume, &slot, error) != 0)
        return -1;
    return stream_start(transport, error);
}

/* Returns 1 if the stream has fallen so far behind that it should make way; 0; or -1. */
static int has_fallen_behind(struct postgres_source *self, struct error *error)
{
    if (self->only_streams || !self->source.is_behind || self->source.delay < DEPTH_CHECK_US ||
        g_get_monotonic_time() - self->depth_checked_at < DEPTH_CHECK_US)
        return 0;
    self->depth_checked_at = g_get_monotonic_time();
    return backlog_is_deep(&self->transport, error);
}

static int read_transaction(struct postgres_source *self, struct error *error)
{
    if (!self->is_in_backlog) {
        int is_deep = has_fallen_behind(self, error);
        if (is_deep == 0)
            return stream_read_transaction(&self->transport, error);
        if (is_deep < 0 || enter_backlog(self, error) != 0)
            return -1;
        /* What has been streamed is made durable first, so that the slot can move up to it. */
        self->source.wants_answer = true;
        return 0;
    }

    int got = backlog_read_transaction(&self->transport, error);
    if (got != BACKLOG_IS_READ && got != BACKLOG_IS_REFUSED)
        return got;
    self->only_streams = got == BACKLOG_IS_REFUSED;
    return enter_stream(self, error) == 0 ? 1 : -1;
}

static int wait_for_data(struct source *source, int milliseconds, struct error *error)
{
    struct postgres_source *self = own(source);

    if (source->is_surveying && self->fence == 0)
        milliseconds = MIN(milliseconds, BLOCKED_RETRY_US / 1000);
    return self->is_in_backlog ? 0 : stream_wait(&self->transport, milliseconds, error);
}

static int read_changes(struct source *source, struct error *error)
{
    struct postgres_source *self = own(source);
    int got = read_transaction(self, error);

    if (got < 0 || (source->is_surveying && continue_survey(self, error) != 0))
        return -1;
    source->is_surveyed = !self->tracker.wants_scan &&
                          self->surveyed_watermark == self->decoder.resume.watermark &&
                          self->measured_watermark == self->surveyed_watermark;
    source->has_moved |= self->decoder.resume.watermark != self->checkpointed;
    return got;
}

static int checkpoint(struct source *source, struct checkpoint *checkpoint,
                      struct error *error G_GNUC_UNUSED)
{
    struct postgres_source *self = own(source);

    resume_format(&self->decoder.resume, checkpoint);
    self->checkpointed = self->decoder.resume.watermark;
    return 0;
}

static int acknowledge(struct source *source, struct error *error)
{
    struct postgres_source *self = own(source);

    self->transport.durable = self->checkpointed;
    source->has_moved = source->wants_answer = false;
    return self->is_in_backlog ? 0 : stream_acknowledge(&self->transport, error);
}

/* `start` promises that every later commit is captured, so a table that is new to the channel must
 * be in the publication by then. */
static int add_new_tables(struct postgres_source *self, struct error *error)
{
    while (look_around(self, error) == 0) {
        if (self->blocked_since == 0)
            return 0;
        if (is_blocked_for_long(self)) {
            *error = self->survey.blocked;
            return error_hint(error, "let that transaction end, and try again");
        }
        if (task_wait(self->task, -1, 0, BLOCKED_RETRY_US / 1000, error) < 0)
            break;
    }
    return -1;
}

static int connect_source(struct postgres_source *self, const struct source_setup *setup,
                          const struct checkpoint *from, struct source_output output,
                          struct error *error)
{
    uint64_t slot_position;
    struct resume resume;

    self->sql = link_open(self->task, setup->connection, LINK_SQL, error);
    if (self->sql == NULL ||
        link_run(self->sql, error, "SET synchronous_commit = local; SET lock_timeout = '2s'") != 0)
        return -1;

    struct link *replication = link_open(self->task, setup->connection, LINK_REPLICATION, error);
    self->transport =
        (struct transport){&self->source, setup, &self->decoder, self->sql, .link = replication};
    tracker_init(&self->tracker, self->sql, setup, output);
    if (replication == NULL ||
        provision(replication, &self->tracker, from, &resume, &slot_position, error) != 0)
        return -1;
    decoder_init(&self->decoder, &self->tracker, &resume, slot_position);
    self->source.has_moved = true;
    if (trigger_install(self->sql, setup, self->decoder.trigger_key, error) != 0 ||
        (setup->is_attended && add_new_tables(self, error) != 0))
        return -1;
    self->tracker.has_notes =
        *self->decoder.trigger_key != '\0' && transport_has_messages(&self->transport);

    int is_deep = backlog_is_deep(&self->transport, error);
    if (is_deep < 0)
        return -1;
    return is_deep ? enter_backlog(self, error) : stream_start(&self->transport, error);
}

static void close_source(struct source *source)
{
    struct postgres_source *self = own(source);

    decoder_clear(&self->decoder);
    tracker_clear(&self->tracker);
    g_free(self->survey.stamp);
    link_close(self->transport.link);
    link_close(self->sql);
    g_free(self);
}

static struct source *open_source(struct task *task, const struct source_setup *setup,
                                  const struct checkpoint *from, struct source_output output,
                                  struct error *error)
{
    struct postgres_source *self = g_new0(struct postgres_source, 1);

    self->task = task;
    if (connect_source(self, setup, from, output, error) == 0)
        return &self->source;
    close_source(&self->source);
    return NULL;
}

const struct source_ops postgres_source_ops = {
    .precheck = postgres_precheck,
    .release = provision_release,
    .measure = measure_apart,
    .open = open_source,
    .close = close_source,
    .read = read_changes,
    .wait = wait_for_data,
    .survey = survey,
    .checkpoint = checkpoint,
    .acknowledge = acknowledge,
};
