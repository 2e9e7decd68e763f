#include "core/apply/progress.h"

#include "core/apply/applier.h"
#include "core/apply/dispatch.h"
#include "core/apply/standing.h"
#include "core/channel/channel.h"
#include "core/tree/files.h"

/* Looks up the first event that is still to apply. Returns false if there is none. */
static bool locate_backlog(struct object *object, const struct object *channel)
{
    struct applier *applier = applier_of(object);
    struct log_state log;
    struct error ignored;

    if (channel == NULL || applier->log_id != channel->id)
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
    return channel != NULL ? channel_delay(channel) : 0;
}

void progress_show_status(struct object *object, GString *out)
{
    const struct applier *applier = applier_of(object);
    const struct object *channel = applier_active_channel(object);
    uint64_t end =
        channel != NULL && locate_backlog(object, channel) ? channel_of(channel)->next_offset : 0;

    status_put_number(out, "trx", applier->report.position.trx);
    status_put_number(out, "backlog_events", end - MIN(end, applier->next_offset));
    status_put_seconds(out, "delay_seconds", applier_delay(object));
    status_put_number(out, "rows_per_second", applier->rows_per_second);
    if (applier->report.is_copying && supervisor_should_run(object))
        status_put_number(out, "tables_to_copy", applier->report.tables_to_copy);
    if (applier->stuck_trx > applier->report.position.trx)
        status_put_number(out, "stuck_trx", applier->stuck_trx);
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

void progress_measure(struct object *object)
{
    struct applier *applier = applier_of(object);

    applier->rows_per_second = applier->report.rows - applier->rows_at_tick;
    applier->rows_at_tick = applier->report.rows;
}
