#include "core/channel/capture.h"

#include "core/base/lock.h"
#include "core/base/store.h"
#include "core/share/sender.h"
#include "core/tree/kinds.h"

#include <inttypes.h>

#define CLAIM_FILE "claim"

enum {
    LONGEST_UNSYNCED_US = 50 * 1000,  /* while changes keep coming */
    IDLE_CHECKPOINT_US = 2000 * 1000, /* while only the position moves */
    IDLE_WAIT_US = 5000 * 1000,
    SURVEY_INTERVAL_US = 1000 * 1000,
    LONGEST_UNSHARED_US = 250 * 1000, /* the same, where each sync waits for a store too */
    SURVEY_SHARE = 50,                /* surveys take at most one part in this many of the time */
    PAUSE_FOR_EACH_TABLE_US = 100,
    LONGEST_CATALOG_PAUSE_US = 2000 * 1000,
    SEGMENT_SIZE = 64 << 20,
    SEGMENTS_PER_LIMIT = 8, /* so that trimming can keep close to retention and max_size */
};

struct run {
    struct capture *capture;
    struct task *task;
    const struct source_ops *ops;
    struct source *source;
    struct source_output output;
    struct sender *sender;
    uint64_t segment_size;
    uint64_t segment_age;

    int64_t synced_at;
    int64_t next_survey;
    int64_t next_catalog; /* a changed one is not saved before, unless somebody waits */
    uint64_t first_ticket;
    uint64_t surveyed_ticket;
    uint64_t synced_ticket;
    bool is_healthy;
};

int capture_load_claim(const char *directory, struct config *present, struct config **claim,
                       struct error *error)
{
    g_autoptr(GString) text = store_read(directory, CLAIM_FILE, error);

    if (text != NULL && present != NULL && strcmp(text->str, config_source(present)) == 0) {
        *claim = config_ref(present);
        return 0;
    }
    *claim =
        text != NULL && text->len > 0 ? config_parse(text->str, connection_kind.keys, error) : NULL;
    return text == NULL || (text->len > 0 && *claim == NULL) ? -1 : 0;
}

int capture_drop_claim(const char *directory, struct error *error)
{
    return store_write_text(directory, CLAIM_FILE, "", error);
}

static int save_claim(const struct capture *capture, struct error *error)
{
    g_autoptr(GString) old = store_read(capture->directory, CLAIM_FILE, error);
    const char *text = config_source(capture->setup.connection);

    if (old != NULL && strcmp(old->str, text) == 0)
        return 0;
    return store_write_text(capture->directory, CLAIM_FILE, text, error);
}

char *capture_source_name(const char *channel, uint64_t id)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(channel, -1), "-", '_');

    return g_strdup_printf("cdcfs_%s_%016" PRIx64, name, id);
}

void capture_rename(struct capture *capture, uint64_t id)
{
    g_free(capture->setup.name);
    capture->setup.name = capture_source_name(capture->name, id);
}

int capture_precheck(struct task *task, struct capture *capture, struct error *error)
{
    g_autoptr(precheck_t) checks = precheck_new();

    connector_of(capture->setup.connection)->source->precheck(task, &capture->setup, false, checks);
    if (task_check(task, error) != 0)
        return -1;

    LOCK_FOR_BLOCK(&capture->lock);
    capture->report.precheck = g_strdup(checks->text->str);
    capture->report.is_prechecking = false;
    task_notify(task);
    return precheck_result(checks, error);
}

static void report(struct run *run, GPtrArray *new_tables)
{
    struct capture_report *report = &run->capture->report;
    struct log_state log;

    log_get_state(run->capture->log, &log);
    LOCK_FOR_BLOCK(&run->capture->lock);

    if (new_tables != NULL) {
        g_clear_pointer(&report->tables, g_ptr_array_unref);
        report->tables = new_tables;
    }
    report->is_ready = true;
    report->next_offset = log.end.offset;
    report->is_healthy = run->is_healthy;
    report->synced_ticket = run->synced_ticket;
    report->delay = run->source->is_behind ? run->source->delay : 0;
    report->retained = run->source->retained;
    report->trouble.code = 0;
    if (run->source->trouble.code != 0)
        report->trouble = run->source->trouble;
    task_notify(run->task);
}

static int sync_log(struct run *run, struct error *error)
{
    bool has_news = run->source->has_moved || log_has_unsynced_events(run->output.log) ||
                    (run->sender != NULL && run->output.catalog->is_changed);
    struct checkpoint checkpoint;

    if (has_news && run->ops->checkpoint(run->source, &checkpoint, error) != 0)
        return -1;
    if (run->sender != NULL)
        return sender_sync(run->sender, has_news ? &checkpoint : NULL, run->output.catalog,
                           run->source, run->synced_ticket, error);
    if (run->source->catalog_leads && run->output.catalog->is_changed &&
        catalog_save(run->output.catalog, run->capture->directory, error) != 0)
        return -1;
    return has_news ? log_sync(run->output.log, &checkpoint, error) : 0;
}

/* Each change costs a pass over all tables: to save them, and in the tree and every applier. So
 * that a long series of statements costs no more each as the tables grow, they are taken together.
 */
static int64_t catalog_pause(const struct catalog *catalog)
{
    return MIN((int64_t)g_hash_table_size(catalog->entries) * PAUSE_FOR_EACH_TABLE_US,
               LONGEST_CATALOG_PAUSE_US);
}

/* Unless it leads, the catalog is saved after the log: if it lags, the next survey repeats a gap,
 * but misses none. */
static int make_durable(struct run *run, struct error *error)
{
    struct catalog *catalog = run->output.catalog;
    bool has_new_tables = catalog->is_changed;

    run->is_healthy |= log_has_unsynced_events(run->output.log);
    if (!run->source->is_surveying)
        run->synced_ticket = run->surveyed_ticket;
    if (sync_log(run, error) != 0)
        return -1;
    has_new_tables |= catalog->is_changed;
    if (catalog->is_changed && catalog_save(catalog, run->capture->directory, error) != 0)
        return -1;
    run->synced_at = g_get_monotonic_time();
    if (has_new_tables)
        run->next_catalog = run->synced_at + catalog_pause(catalog);
    report(run, has_new_tables ? catalog_captured(catalog) : NULL);
    return run->ops->acknowledge(run->source, error);
}

static int survey_if_due(struct run *run, int64_t now, struct error *error)
{
    uint64_t ticket = atomic_load(&run->capture->wanted_ticket);
    bool is_asked = ticket > run->surveyed_ticket;

    /* A sync may take over the survey that every run begins with, but not another sync's: under
     * a steady lag that one would never end. */
    bool is_busy = run->source->is_surveying || run->synced_ticket < run->surveyed_ticket;
    if (is_asked ? is_busy && run->surveyed_ticket > run->first_ticket
                 : is_busy || run->source->is_surveyed || now < run->next_survey)
        return 0;
    if (run->ops->survey(run->source, is_asked, error) != 0)
        return -1;
    run->surveyed_ticket = ticket;
    run->next_survey = now + MAX(SURVEY_INTERVAL_US, (g_get_monotonic_time() - now) * SURVEY_SHARE);
    run->next_survey = MIN(run->next_survey, now + 30 * (int64_t)SURVEY_INTERVAL_US);
    report(run, NULL);
    return 0;
}

static bool is_sync_due(const struct run *run, int64_t now, bool is_idle)
{
    const struct source *source = run->source;

    if (source->wants_answer || (run->sender != NULL && sender_is_due(run->sender, now)) ||
        (!source->is_surveying && run->synced_ticket < run->surveyed_ticket))
        return true;
    if (run->output.catalog->is_changed && now < run->next_catalog)
        return false;
    if (log_has_unsynced_events(run->output.log) || run->output.catalog->is_changed)
        return is_idle || now - run->synced_at >=
                              (run->sender != NULL ? LONGEST_UNSHARED_US : LONGEST_UNSYNCED_US);
    return source->has_moved && now - run->synced_at >= IDLE_CHECKPOINT_US;
}

static int64_t longest_wait(const struct run *run, int64_t now)
{
    const struct source *source = run->source;

    if (run->output.catalog->is_changed)
        return CLAMP(run->next_catalog - now, 0, SURVEY_INTERVAL_US);
    if (source->is_surveying || (run->sender != NULL && source->is_surveyed))
        return SURVEY_INTERVAL_US;
    if (source->is_surveyed && !source->has_moved)
        return CLAMP((int64_t)run->segment_age, SURVEY_INTERVAL_US, IDLE_WAIT_US);
    return source->is_surveyed ? SURVEY_INTERVAL_US
                               : CLAMP(run->next_survey - now, 0, SURVEY_INTERVAL_US);
}

static int step(struct run *run, struct error *error)
{
    int got = run->ops->read(run->source, error);
    int64_t now = g_get_monotonic_time();

    if (got < 0 || task_check(run->task, error) != 0 || survey_if_due(run, now, error) != 0)
        return -1;
    if (!run->is_healthy && !run->source->is_surveying) {
        run->is_healthy = true;
        report(run, NULL);
    }

    bool syncs = is_sync_due(run, now, got == 0);
    if (syncs && make_durable(run, error) != 0)
        return -1;

    bool is_settled = syncs || (got == 0 && !run->output.catalog->is_changed);
    if (is_settled && log_roll(run->output.log, run->segment_size, run->segment_age, error) != 0)
        return -1;
    if (run->sender != NULL && is_settled && sender_tend(run->sender, error) != 0)
        return -1;
    if (got > 0 || syncs)
        return 0;
    if (!run->source->is_surveying &&
        atomic_load(&run->capture->wanted_ticket) > run->surveyed_ticket)
        return 0;
    return run->ops->wait(run->source, (int)(longest_wait(run, now) / 1000) + 1, error);
}

/* Takes back what was made on a source that the log will not go on from, perhaps another one than
 * today's, so that no slot is left there to hold WAL. */
static void release_claim(struct run *run)
{
    struct source_setup claimed = run->capture->setup;
    struct error ignored;

    capture_load_claim(run->capture->directory, run->capture->setup.connection, &claimed.connection,
                       &ignored);
    if (claimed.connection != NULL &&
        connector_of(claimed.connection)->source->release(run->task, &claimed, &ignored) == 0)
        capture_drop_claim(run->capture->directory, &ignored);
    config_unref(claimed.connection);
}

static int open_source(struct run *run, struct error *error)
{
    struct capture *capture = run->capture;
    struct log_state log;

    log_get_state(capture->log, &log);
    bool is_first = log.checkpoint.resume[0] == '\0';
    bool is_afresh = is_first || capture->setup.skips_gap;
    if (is_afresh)
        release_claim(run);
    if (is_afresh && save_claim(capture, error) != 0)
        return -1;
    run->source = run->ops->open(run->task, &capture->setup, &log.checkpoint, run->output, error);
    if (run->source == NULL && is_afresh)
        release_claim(run);
    if (run->source == NULL || save_claim(capture, error) != 0)
        return -1;
    if (is_first && catalog_save(run->output.catalog, capture->directory, error) != 0)
        return -1;
    run->output.catalog->is_changed |= is_first;
    run->output.catalog->log = run->output.log;
    return make_durable(run, error);
}

static int capture_changes(struct run *run, struct error *error)
{
    struct capture *capture = run->capture;

    run->output.catalog = catalog_load(capture->directory, error);
    if (run->output.catalog == NULL || (capture->setup.is_attended && run->sender == NULL &&
                                        capture_precheck(run->task, capture, error) != 0))
        return -1;
    catalog_narrow(run->output.catalog, capture->setup.tables);
    run->output.log = log_writer_open(capture->log, error);
    if (run->output.log == NULL)
        return -1;
    if (run->sender != NULL)
        sender_attach(run->sender, run->output.log);
    log_set_min_free(run->output.log, capture->min_free);
    if (log_check_space(run->output.log, error) != 0 || open_source(run, error) != 0)
        return -1;
    while (step(run, error) == 0)
        continue;
    return -1;
}

int capture_run(struct task *task, struct capture *capture, struct sender *sender,
                struct error *error)
{
    uint64_t max_size = config_number(capture->setup.channel, "max_size");
    struct run run = {
        .capture = capture,
        .task = task,
        .sender = sender,
        .output.directory = capture->directory,
        .first_ticket = atomic_load(&capture->wanted_ticket),
        .ops = connector_of(capture->setup.connection)->source,
        .segment_size =
            max_size > 0 ? MIN(SEGMENT_SIZE, max_size / SEGMENTS_PER_LIMIT) : SEGMENT_SIZE,
        .segment_age = config_number(capture->setup.channel, "retention") / SEGMENTS_PER_LIMIT,
    };
    int result = capture_changes(&run, error);

    if (run.source != NULL)
        run.ops->close(run.source);
    log_writer_close(run.output.log);
    catalog_free(run.output.catalog);
    return result;
}
