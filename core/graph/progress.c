#include "core/graph/progress.h"

#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/dispatch.h"
#include "core/graph/standing.h"
#include "core/share/shared_applier.h"
#include "core/tree/files.h"

/* It is not meant to apply any more, and so is not late. */
static bool is_finished(const struct object *object)
{
    return cutover_is_done(object) || applier_of(object)->is_at_until;
}

/* Looks up the first event that is still to apply. Returns false if there is none. */
static bool locate_backlog(struct object *object, const struct object *channel)
{
    struct applier *applier = applier_of(object);
    struct log_state log;
    struct error ignored;

    if (channel == NULL || applier->log_id != channel_log_id(channel) || is_finished(object))
        return false;
    log_get_state(channel_of(channel)->log, &log);
    if (applier->report.position.trx + 1 >= log.end.trx)
        return false;
    if (applier->located_trx != applier->report.position.trx + 1) {
        g_autoptr(cursor_t) cursor = cursor_new(channel_of(channel)->log);
        applier->located_trx = applier->report.position.trx + 1;
        applier->next_offset = cursor_seek_trx(cursor, applier->located_trx, &ignored) == 0
                                   ? cursor_offset(cursor)
                                   : log.first.offset;
        applier->next_time = cursor_time_at(channel_of(channel)->log, applier->next_offset);
    }
    return true;
}

int64_t applier_delay(struct object *object)
{
    const struct object *channel = applier_active_channel(object);

    if (locate_backlog(object, channel))
        return g_get_real_time() - applier_of(object)->next_time;
    return channel != NULL && !is_finished(object) ? channel_delay(channel) : 0;
}

/* The time that is left goes by the copy's mean rate so far. */
static void add_copy(const struct applier *applier, struct apply_progress *sum)
{
    const struct apply_report *report = &applier->report;
    bool is_known = report->rows_copied > 0 && report->rows_expected >= report->rows_copied;

    sum->is_time_left_known = is_known && (sum->is_time_left_known || !sum->is_copying);
    sum->is_copying = true;
    sum->tables_to_copy += report->tables_to_copy;
    sum->tables_copied += report->tables_copied;
    sum->rows_copied += report->rows_copied;
    sum->rows_expected += report->rows_expected;
    if (!is_known)
        return;

    double share_left = (double)report->rows_expected / (double)report->rows_copied - 1;
    double left = (double)(g_get_monotonic_time() - applier->copy_began) * share_left;
    sum->time_left = MAX(sum->time_left, (int64_t)MIN(left, (double)(INT64_MAX / 2)));
}

void progress_add(struct object *object, struct apply_progress *sum)
{
    const struct applier *applier = applier_of(object);
    const struct object *channel = applier_active_channel(object);
    uint64_t end =
        channel != NULL && locate_backlog(object, channel) ? channel_of(channel)->next_offset : 0;
    int64_t delay = applier_delay(object);

    sum->backlog_events += end - MIN(end, applier->next_offset);
    sum->delay = MAX(sum->delay, delay);
    sum->rows_per_second += applier->rows_per_second;
    if (applier->report.is_copying && supervisor_should_run(object))
        add_copy(applier, sum);
}

void progress_put(const struct apply_progress *progress, GString *status)
{
    status_put_number(status, "backlog_events", progress->backlog_events);
    status_put_seconds(status, "delay_seconds", progress->delay);
    status_put_number(status, "rows_per_second", progress->rows_per_second);
    if (!progress->is_copying)
        return;
    status_put_number(status, "tables_to_copy", progress->tables_to_copy);
    status_put_number(status, "tables_copied", progress->tables_copied);
    status_put_number(status, "rows_copied", progress->rows_copied);
    if (progress->rows_expected > 0)
        status_put_number(status, "rows_expected", progress->rows_expected);
    if (progress->is_time_left_known)
        status_put_seconds(status, "copy_seconds_left", progress->time_left);
}

void progress_show_status(struct object *object, GString *out)
{
    const struct applier *applier = applier_of(object);
    struct apply_progress progress = {0};

    progress_add(object, &progress);
    shared_applier_status(object, out);
    status_put_number(out, "trx", applier->report.position.trx);
    progress_put(&progress, out);
    if (applier->stuck_trx > applier->report.position.trx)
        status_put_number(out, "stuck_trx", applier->stuck_trx);
    if (applier->until_fixed != NULL)
        g_string_append_printf(out, "until %s\nuntil_reached %s\n", applier->until_fixed,
                               applier->is_at_until ? "yes" : "no");
    if (cutover_is_done(object))
        standing_put_cutover(&applier->cutover, out);
}

void progress_show_position(struct object *object, GString *out)
{
    const struct applier *applier = applier_of(object);

    if (object->is_broken || object->active == NULL || applier->log_id == 0)
        return;

    g_autofree char *source_id = applier_source_id(object, object->active, applier->log_id);
    const char *internal_id = applier->report.position.internal_id;
    status_put_number(out, "thread_id", applier->report.position.row_number);
    g_string_append_printf(out, "source_id %s\n", source_id);
    status_put_number(out, "trx_id", applier->report.position.trx);
    g_string_append_printf(out, "internal_id %s\n", *internal_id != '\0' ? internal_id : "null");
}

void progress_note_report(struct object *object, const struct apply_report *report)
{
    struct applier *applier = applier_of(object);
    const struct apply_report *last = &applier->report;

    if (!supervisor_is_ready(object) || last->tables_to_copy == 0 ||
        report->rows_copied < last->rows_copied)
        applier->copy_began = g_get_monotonic_time();
}

void progress_measure(struct object *object)
{
    struct applier *applier = applier_of(object);

    applier->rows_per_second = applier->report.rows - applier->rows_at_tick;
    applier->rows_at_tick = applier->report.rows;
}
