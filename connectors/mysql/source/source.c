#include "connectors/mysql/source/source.h"

#include "connectors/mysql/source/checks.h"
#include "connectors/mysql/source/locate.h"
#include "connectors/mysql/source/server.h"
#include "connectors/mysql/source/transaction.h"
#include "connectors/mysql/source/verdicts.h"

enum {
    MEASURE_INTERVAL_US = 3 * G_USEC_PER_SEC,
    IDLE_MEASURE_INTERVAL_US = 12 * G_USEC_PER_SEC,
    BEHIND_US = 2 * G_USEC_PER_SEC, /* MariaDB's times are whole seconds */
    LULL_MS = 2,                    /* in a backlog, a shorter silence is no end */
    MOST_EVENTS_A_CALL = 4096,
};

struct mysql_source {
    struct source source;
    struct client *client;
    struct progress progress;
    struct binlog binlog;
    struct table_register tables;
    struct assembler assembler;

    struct coordinates end; /* of the binlog, when that was last asked */
    int64_t clock_offset;   /* the server's time less ours */
    int64_t measured_at;
    struct coordinates fence;
    struct error failure; /* held back until what came before it is durable */
};

static struct mysql_source *own(struct source *source)
{
    return (struct mysql_source *)source;
}

/* The server keeps nothing for our sake. This is what the channel still needs of its binlog. */
static int measure(struct client *client, const struct coordinates *position,
                   struct retained *retained, struct coordinates *end, struct error *error)
{
    g_autoptr(GArray) files = server_binlog_files(client, position->epoch, error);

    *retained = (struct retained){0};
    for (guint i = 0; files != NULL && i < files->len; i++) {
        *end = g_array_index(files, struct coordinates, i);
        if (coordinates_compare(end, position) > 0)
            retained->bytes +=
                end->offset - (strcmp(end->file, position->file) == 0 ? position->offset : 0);
    }
    return files != NULL ? 0 : -1;
}

static int measure_apart(struct task *task, const struct source_setup *setup,
                         const struct checkpoint *checkpoint, struct retained *retained,
                         struct error *error)
{
    g_autoptr(client_t) client = client_open(task, setup->connection, CLIENT_BRIEF, error);
    g_auto(progress_t) progress;
    struct coordinates end;

    if (!progress_parse(checkpoint, &progress) || client == NULL)
        return client != NULL ? 0 : -1;
    return measure(client, &progress.position, retained, &end, error);
}

/* A dump may go on waiting in a file that a reset has removed. */
static int check_end(struct mysql_source *self, struct error *error)
{
    char ours[POSITION_SIZE];
    char theirs[POSITION_SIZE];

    if (coordinates_compare(&self->end, &self->progress.position) >= 0)
        return 0;
    error_set(error, EIO, "the binlog has been reset; the log ends at %s, and %s is at %s",
              coordinates_format(&self->progress.position, ours), self->client->server,
              coordinates_format(&self->end, theirs));
    return progress_fail_as_gap(error);
}

static int survey(struct source *source, bool fence, struct error *error)
{
    struct mysql_source *self = own(source);
    int64_t now = g_get_monotonic_time();

    if (now - self->measured_at >= MEASURE_INTERVAL_US || self->measured_at == 0) {
        self->measured_at = now;
        if (measure(self->client, &self->progress.position, &source->retained, &self->end, error) !=
                0 ||
            check_end(self, error) != 0)
            return -1;
    }
    if (!fence)
        return 0;
    if (server_binlog_end(self->client, &self->end, error) != 0 || check_end(self, error) != 0)
        return -1;
    self->fence = self->end;
    source->is_surveying = coordinates_compare(&self->progress.position, &self->fence) < 0;
    return 0;
}

/* `time` is that of the commit, or of an event that stands between transactions. */
static void note_transaction(struct mysql_source *self, int64_t time)
{
    struct source *source = &self->source;

    self->progress.position = self->binlog.position;
    binlog_anchor(&self->binlog, &self->progress.anchor);
    source->has_moved = true;
    source->trouble.code = 0;
    if (self->tables.flaw.code != 0)
        source->trouble = self->tables.flaw;
    if (source->is_surveying)
        source->is_surveying = coordinates_compare(&self->progress.position, &self->fence) < 0;
    source->delay = g_get_real_time() + self->clock_offset - time;
    source->is_behind = source->delay >= BEHIND_US;
}

/* Returns 1 and an event; 0; or -1. Each end leads to a sync, which a backlog should be spared. */
static int next_event(struct mysql_source *self, struct binlog_event *event, struct error *error)
{
    int found = binlog_next(&self->binlog, event, error);

    if (found != 0 || coordinates_compare(&self->binlog.position, &self->end) >= 0)
        return found;
    if (task_wait(self->client->task, -1, 0, LULL_MS, error) < 0)
        return -1;
    return binlog_next(&self->binlog, event, error);
}

static int read_transaction(struct mysql_source *self, struct error *error)
{
    struct binlog_event event;

    for (int count = 0; count < MOST_EVENTS_A_CALL; count++) {
        int found = next_event(self, &event, error);
        if (found <= 0)
            return found;

        bool was_inside = self->assembler.is_inside;
        if (assembler_take(&self->assembler, &event, &self->binlog.position, error) != 0)
            return -1;
        if (!self->assembler.is_inside) {
            note_transaction(self, was_inside ? self->assembler.start.time
                                              : event.seconds * G_TIME_SPAN_SECOND);
            break;
        }
    }
    return 1;
}

static int start_reading(struct mysql_source *self, enum register_start start, struct error *error)
{
    struct assembler *assembler = &self->assembler;

    if (register_open(&self->tables, self->client, start, error) != 0)
        return -1;
    verdicts_open(&self->tables);
    *assembler = (struct assembler){.tables = &self->tables, charsets_new(self->client)};
    assembler->prepared =
        prepared_open(self->tables.output.directory,
                      start == REGISTER_RESUMES ? &self->progress.position : NULL, error);
    assembler_init(assembler);
    self->end = self->progress.position;
    self->source.has_moved = true;
    self->source.is_surveying = false;
    self->source.trouble = self->tables.flaw;
    return assembler->prepared != NULL ? 0 : -1;
}

static void stop_reading(struct mysql_source *self)
{
    binlog_close(&self->binlog);
    assembler_clear(&self->assembler);
    prepared_close(self->assembler.prepared);
    g_clear_pointer(&self->assembler.charsets, charsets_free);
    self->assembler = (struct assembler){0};
    register_clear(&self->tables);
}

static struct locator locator_of(struct mysql_source *self)
{
    return (struct locator){self->client, self->tables.setup->connection, &self->progress,
                            &self->binlog};
}

/* For `skip-gap`, at a place that cannot be read at all. */
static int jump(struct mysql_source *self, struct error *error)
{
    struct locator locator = locator_of(self);

    stop_reading(self);
    return locate_present(&locator, error) == 0 ? start_reading(self, REGISTER_HAS_JUMPED, error)
                                                : -1;
}

static int fail_at_place(struct mysql_source *self, struct error *error)
{
    char position[POSITION_SIZE];

    if (error->code != ECANCELED && error->code != ECONNRESET && error->code != ENOSPC)
        error_wrap(error, "at %s", coordinates_format(&self->progress.position, position));
    if (error->code == EBADMSG)
        binlog_fail_as_damaged(error);
    if (self->assembler.is_logging || error->code == ECANCELED || !self->source.has_moved)
        return -1;
    self->failure = *error;
    self->source.wants_answer = true;
    return 0;
}

static int read_changes(struct source *source, struct error *error)
{
    struct mysql_source *self = own(source);

    if (self->failure.code != 0) {
        *error = self->failure;
        return -1;
    }

    int got = read_transaction(self, error);
    if (got < 0 && binlog_is_unreadable(error) && progress_is_tolerant(&self->progress) &&
        !self->assembler.is_logging)
        return jump(self, error);
    if (got < 0)
        return fail_at_place(self, error);
    if (got == 0) {
        source->is_behind &= self->assembler.is_inside;
        source->is_surveyed = !source->has_moved && source->retained.bytes == 0 &&
                              g_get_monotonic_time() - self->measured_at < IDLE_MEASURE_INTERVAL_US;
    } else {
        source->is_surveyed = false;
    }
    return got;
}

static int wait_for_data(struct source *source, int milliseconds, struct error *error)
{
    return dump_wait(own(source)->binlog.dump, milliseconds, error) < 0 ? -1 : 0;
}

static int checkpoint(struct source *source, struct checkpoint *checkpoint, struct error *error)
{
    struct mysql_source *self = own(source);

    register_stamp(&self->tables);
    progress_format(&self->progress, checkpoint);
    return prepared_save(self->assembler.prepared, error);
}

static int acknowledge(struct source *source, struct error *error G_GNUC_UNUSED)
{
    source->has_moved = source->wants_answer = false;
    prepared_sweep(own(source)->assembler.prepared);
    return 0;
}

/* `skip-gap` first tries to lose nothing but the rows that cannot be read. */
static int find_start(struct mysql_source *self, const struct checkpoint *from,
                      enum register_start *start, struct error *error)
{
    const struct source_setup *setup = self->tables.setup;
    struct locator locator = locator_of(self);
    struct progress *progress = &self->progress;

    *start = from->resume[0] == '\0' ? REGISTER_IS_NEW : REGISTER_RESUMES;
    if (*start == REGISTER_IS_NEW)
        return locate_present(&locator, error);
    if (!progress_parse(from, progress)) {
        error_set(error, EIO, "the channel's log comes from another kind of server");
        progress_fail_as_gap(error);
    } else if (locate_progress(&locator, error) == 0) {
        if (!setup->skips_gap)
            return 0;
        progress->tolerant_until.epoch = progress->position.epoch;
        return server_binlog_end(self->client, &progress->tolerant_until, error);
    }
    *start = REGISTER_HAS_JUMPED;
    return setup->skips_gap && error->code == ESOURCEGAP ? locate_present(&locator, error) : -1;
}

static int read_clock(struct mysql_source *self, struct error *error)
{
    g_autofree char *now =
        server_value(self->client, "floor(unix_timestamp(now(6)) * 1000000)", error);

    if (now != NULL)
        self->clock_offset = g_ascii_strtoll(now, NULL, 10) - g_get_real_time();
    return now != NULL ? 0 : -1;
}

static int check_marks(struct mysql_source *self, struct error *error)
{
    const char *database = config_text(self->tables.setup->connection, "apply_position_schema");
    int logging = server_logs_database(self->client, database, error);

    self->progress.misses_marks = logging == LOGGING_OFF;
    return MIN(logging, 0);
}

/* So that a jump, if `skip-gap` needs one, comes before the verb returns. */
static int pass_obstacle(struct mysql_source *self, struct error *error)
{
    struct coordinates obstacle = self->progress.position;

    while (progress_is_tolerant(&self->progress) &&
           coordinates_compare(&self->progress.position, &obstacle) == 0) {
        if (read_changes(&self->source, error) < 0 ||
            wait_for_data(&self->source, 100, error) != 0 ||
            task_check(self->client->task, error) != 0)
            return -1;
    }
    return 0;
}

static int connect_source(struct mysql_source *self, const struct checkpoint *from,
                          struct error *error)
{
    enum register_start start;

    if (read_clock(self, error) != 0 || find_start(self, from, &start, error) != 0 ||
        check_marks(self, error) != 0 || start_reading(self, start, error) != 0)
        return -1;
    return self->tables.setup->skips_gap ? pass_obstacle(self, error) : 0;
}

static void close_source(struct source *source)
{
    struct mysql_source *self = own(source);

    stop_reading(self);
    progress_clear(&self->progress);
    client_close(self->client);
    g_free(self);
}

static struct source *open_source(struct task *task, const struct source_setup *setup,
                                  const struct checkpoint *from, struct source_output output,
                                  struct error *error)
{
    struct mysql_source *self = g_new0(struct mysql_source, 1);

    self->tables = (struct table_register){setup, output, .progress = &self->progress};
    self->client = client_open(task, setup->connection, CLIENT_BRIEF, error);
    if (self->client != NULL && connect_source(self, from, error) == 0)
        return &self->source;
    close_source(&self->source);
    return NULL;
}

/* A channel makes nothing on this kind of source. */
static int release(struct task *task G_GNUC_UNUSED, const struct source_setup *setup G_GNUC_UNUSED,
                   struct error *error G_GNUC_UNUSED)
{
    return 0;
}

const struct source_ops mysql_source_ops = {
    .precheck = checks_run,
    .release = release,
    .measure = measure_apart,
    .open = open_source,
    .close = close_source,
    .read = read_changes,
    .wait = wait_for_data,
    .survey = survey,
    .checkpoint = checkpoint,
    .acknowledge = acknowledge,
};
