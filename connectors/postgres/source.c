#include "connectors/postgres/source.h"

#include "connectors/postgres/pgoutput.h"
#include "connectors/postgres/precheck.h"
#include "connectors/postgres/provision.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/survey.h"

#include <poll.h>

enum {
    BEHIND_US = 100 * 1000,
    NAP_US = 1000,
    LONG_TRANSACTION = 256, /* messages */
    PING_AFTER_US = 3 * G_USEC_PER_SEC,
    PROBE_AFTER_US = 8 * G_USEC_PER_SEC,
    MEASURE_INTERVAL_US = 5 * G_USEC_PER_SEC,
    BLOCKED_RETRY_US = G_USEC_PER_SEC / 2,
    BLOCKED_PATIENCE_US = 20 * G_USEC_PER_SEC,
};

struct postgres_source {
    struct source source;
    struct task *task;
    struct link *replication;
    struct link *sql;
    struct tracker tracker;
    struct decoder decoder;
    struct survey survey;

    uint64_t checkpointed;
    uint64_t durable;
    uint64_t messages; /* in the present transaction */
    bool has_heard;    /* since the last wait */
    int64_t heard_at;
    int64_t pinged_at;
    int64_t measured_at;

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

/* Until what the slot sends again has been checked, it must not move: that is the evidence. */
static int send_status(struct postgres_source *self, bool wants_reply, struct error *error)
{
    uint64_t flushed = GUINT64_TO_BE(self->decoder.is_verified ? self->durable : 0);
    uint64_t fields[] = {flushed, flushed, flushed,
                         GUINT64_TO_BE((uint64_t)(g_get_real_time() - POSTGRES_EPOCH_US))};
    char message[1 + sizeof fields + 1] = {'r'};

    memcpy(message + 1, fields, sizeof fields);
    message[sizeof message - 1] = (char)wants_reply;
    if (PQputCopyData(self->replication->connection, message, sizeof message) != 1)
        return link_fail(self->replication, NULL, error);
    return link_flush(self->replication, error);
}

/* A sender can be silent for long while it decodes, but not while it says that it is idle. */
static int probe_sender(struct postgres_source *self, struct error *error)
{
    g_autoptr(PGresult) sender =
        link_query(self->sql, error,
                   "SELECT FROM pg_stat_activity WHERE pid = %d"
                   " AND coalesce(wait_event, '') !~* '^WalSender(Main|WaitForWal|WriteData)$'",
                   PQbackendPID(self->replication->connection));

    if (sender == NULL)
        return -1;
    self->heard_at = g_get_monotonic_time();
    if (PQntuples(sender) > 0)
        return 0;

    int has_spoken =
        task_wait(self->task, PQsocket(self->replication->connection), POLLIN, 1000, error);
    if (has_spoken != 0)
        return has_spoken < 0 ? -1 : 0;
    error_set(error, ETIMEDOUT, "the source has stopped sending, and does not answer");
    return error_hint(error, "check the server and the network; cdcfs reconnects by itself");
}

static int wait_for_data(struct source *source, int milliseconds, struct error *error)
{
    struct postgres_source *self = own(source);
    int64_t now = g_get_monotonic_time();

    if (self->has_heard)
        self->heard_at = now;
    self->has_heard = false;
    if (now - self->heard_at >= PROBE_AFTER_US && self->pinged_at > self->heard_at &&
        probe_sender(self, error) != 0)
        return -1;
    if (now - MAX(self->heard_at, self->pinged_at) >= PING_AFTER_US) {
        self->pinged_at = now;
        return send_status(self, true, error);
    }
    if (source->is_surveying && self->fence == 0)
        milliseconds = MIN(milliseconds, BLOCKED_RETRY_US / 1000);
    return task_wait(self->task, PQsocket(self->replication->connection), POLLIN, milliseconds,
                     error) < 0
               ? -1
               : 0;
}

static int take_message(struct postgres_source *self, struct slice message, struct error *error)
{
    struct decoder *decoder = &self->decoder;
    struct reader in = reader_of(message);

    self->has_heard = true;
    if (reader_byte(&in) == 'w') {
        reader_take(&in, 2 * sizeof(uint64_t));
        struct reader sent = reader_of(reader_take(&in, sizeof(uint64_t)));
        bool was_in_transaction = decoder->is_in_transaction;
        if (decoder_take(decoder, reader_take(&in, (size_t)(in.end - in.at)), error) != 0)
            return -1;
        self->messages = was_in_transaction ? self->messages + 1 : 0;
        if (decoder->is_in_transaction && !was_in_transaction) {
            self->source.delay =
                (int64_t)reader_big_endian(&sent, 8) + POSTGRES_EPOCH_US - decoder->commit_time;
            self->source.is_behind = self->source.delay > BEHIND_US;
        }
        return 0;
    }

    uint64_t position = reader_big_endian(&in, 8);
    reader_take(&in, sizeof(uint64_t));
    if (reader_byte(&in) != 0) {
        self->source.wants_answer = true;
        if (decoder->is_in_transaction && send_status(self, false, error) != 0)
            return -1;
    }
    return decoder_advance(decoder, position, error);
}

static int fail_as_ended(struct postgres_source *self, int state, struct error *error)
{
    g_autoptr(PGresult) result = state == -1 ? link_collect(self->replication, error) : NULL;

    if (state != -1 || result != NULL)
        link_fail(self->replication, NULL, error);
    return error_wrap(error, "the stream has ended");
}

/* Returns 1 if it took a message, 0 if none has arrived, or -1. */
static int receive(struct postgres_source *self, struct error *error)
{
    PGconn *connection = self->replication->connection;
    char *message;
    int length = PQgetCopyData(connection, &message, true);

    if (length == 0 && task_check(self->task, error) != 0)
        return -1;
    if (length == 0)
        length = PQconsumeInput(connection) ? PQgetCopyData(connection, &message, true) : -2;
    if (length <= 0)
        return length == 0 ? 0 : fail_as_ended(self, length, error);

    int result = take_message(self, (struct slice){message, (size_t)length}, error);
    PQfreemem(message);
    return result == 0 ? 1 : -1;
}

static bool has_input(const struct postgres_source *self)
{
    return poll(&(struct pollfd){PQsocket(self->replication->connection), POLLIN, 0}, 1, 0) > 0;
}

/* The sender's cost is mostly waking this reader, once a message. So while there is a backlog, it
 * naps instead of waiting on the socket, and lets the data pile up. */
static int receive_transaction(struct postgres_source *self, struct error *error)
{
    bool has_napped = false;

    for (;;) {
        int got = receive(self, error);
        bool is_between = !self->decoder.is_in_transaction;
        if (got < 0 || (got > 0 && is_between))
            return got;
        has_napped &= got == 0;
        if (got > 0 || has_input(self))
            continue;
        if (!has_napped &&
            (self->source.is_behind || (!is_between && self->messages > LONG_TRANSACTION))) {
            g_usleep(NAP_US);
            has_napped = true;
        } else if (is_between) {
            self->source.is_behind = false;
            return 0;
        } else if (wait_for_data(&self->source, 1000, error) != 0) {
            return -1;
        }
    }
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
    return measure(self->sql, self->tracker.setup, &self->source.retained, error);
}

static int survey(struct source *source, bool fence, struct error *error)
{
    struct postgres_source *self = own(source);

    if (measure_now_and_then(self, error) != 0)
        return -1;
    if (!fence && !self->tracker.wants_scan &&
        self->surveyed_watermark == self->decoder.resume.watermark)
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

static int read_changes(struct source *source, struct error *error)
{
    struct postgres_source *self = own(source);
    int got = receive_transaction(self, error);

    if (got < 0 || (source->is_surveying && continue_survey(self, error) != 0))
        return -1;
    source->has_moved |= self->decoder.resume.watermark != self->checkpointed;
    return got;
}

static void checkpoint(struct source *source, struct checkpoint *checkpoint)
{
    struct postgres_source *self = own(source);

    resume_format(&self->decoder.resume, checkpoint);
    self->checkpointed = self->decoder.resume.watermark;
}

static int acknowledge(struct source *source, struct error *error)
{
    struct postgres_source *self = own(source);

    self->durable = self->checkpointed;
    source->has_moved = source->wants_answer = false;
    return send_status(self, false, error);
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

static int start_streaming(struct postgres_source *self, struct error *error)
{
    const struct source_setup *setup = self->tracker.setup;
    struct link *link = self->replication;
    g_autofree char *slot = link_identifier(link, setup_slot(setup));
    g_autofree char *publication = link_identifier(link, setup_publication(setup));
    g_autoptr(GString) names = g_string_new(publication);

    /* The replication grammar has no E'' strings, which libpq's escaping may give. */
    g_string_replace(names, "'", "''", 0);
    link->is_streaming = true;
    return link_run(
        link, error,
        "START_REPLICATION SLOT %s LOGICAL 0/0 (proto_version '1', publication_names '%s'%s)", slot,
        names->str, PQserverVersion(link->connection) >= 140000 ? ", messages 'true'" : "");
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
    self->replication = link_open(self->task, setup->connection, LINK_REPLICATION, error);
    tracker_init(&self->tracker, self->sql, setup, output);
    if (self->replication == NULL ||
        provision(self->replication, &self->tracker, from, &resume, &slot_position, error) != 0)
        return -1;
    decoder_init(&self->decoder, &self->tracker, &resume, slot_position);
    self->source.has_moved = true;
    self->has_heard = true;
    if (trigger_install(self->sql, setup, self->decoder.trigger_key, error) != 0 ||
        (setup->is_attended && add_new_tables(self, error) != 0))
        return -1;
    return start_streaming(self, error);
}

static void close_source(struct source *source)
{
    struct postgres_source *self = own(source);

    decoder_clear(&self->decoder);
    tracker_clear(&self->tracker);
    g_free(self->survey.stamp);
    link_close(self->replication);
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
