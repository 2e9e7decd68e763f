#include "core/channel/group.h"

#include "core/base/words.h"
#include "core/channel/channel.h"
#include "core/channel/group_reader.h"
#include "core/channel/saver.h"
#include "core/channel/seek.h"
#include "core/share/shared_group.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"
#include "core/watch/alarms.h"

#include <inttypes.h>

static int create(struct object *channel, const char *directory, uint64_t id G_GNUC_UNUSED,
                  struct error *error)
{
    struct log_state log;

    log_get_state(channel_of(channel)->log, &log);
    return bookmark_create(directory, log.first.offset, error);
}

static int open_group(struct object *object, struct error *error)
{
    struct group *group = object->own = g_new0(struct group, 1);

    if (object_check_usable(object->parent, error) != 0 ||
        bookmark_load(object->directory, &group->bookmark, error) != 0)
        return -1;
    if (object->active == NULL)
        object->active = config_parse("", group_kind.keys, error);
    group->filter = filter_from_config(object->active);
    group->saver = saver_new(object, error);
    if (group->saver == NULL)
        return -1;
    group->shared = shared_group_new(object);
    shared_group_review(object);
    return 0;
}

static void free_group(struct object *object)
{
    struct group *group = group_of(object);

    shared_group_free(group->shared);
    saver_free(group->saver);
    filter_free(group->filter);
    g_free(group);
}

int group_activate(struct object *object, struct error *error)
{
    struct group *group = group_of(object);

    if (!draft_is_changed(object))
        return 0;

    g_autoptr(config_ref_t) config = draft_parse(object, error);
    if (config == NULL)
        return -1;

    /* A mistake here would hide events, which the group then moves past. */
    g_autoptr(selection_t) tables = selection_new(config);
    if (selection_check_captured(tables, channel_of(object->parent)->tables, false, error) != 0 ||
        draft_activate(object, config, error) != 0)
        return -1;
    filter_free(group->filter);
    group->filter = filter_from_config(config);
    group->hidden_first = group->hidden_end = 0;
    return 0;
}

struct encoder *group_new_encoder(const struct object *object, const struct config *config)
{
    struct error unconfigured;
    g_autoptr(config_ref_t) source = channel_source(object->parent, &unconfigured);

    return encoder_new(config, object->parent->name, source);
}

bool group_may_pass_hidden(const struct object *object)
{
    const struct group *group = group_of(object);

    return group->filter != NULL && !group->bookmark.wants_snapshot && !draft_is_changed(object) &&
           shared_group_agrees(object);
}

uint64_t group_skip_hidden(const struct group *group, uint64_t offset)
{
    return offset >= group->hidden_first && offset < group->hidden_end ? group->hidden_end : offset;
}

static bool hides_all(struct filter *filter, GHashTable *schemas)
{
    const struct schema *schema;
    GHashTableIter each;

    g_hash_table_iter_init(&each, schemas);
    while (g_hash_table_iter_next(&each, (void **)&schema, NULL)) {
        if (filter_shows_table(filter, schema))
            return false;
    }
    return true;
}

static void take_news(struct object *object, uint64_t first, GHashTable *schemas)
{
    struct group *group = group_of(object);

    if (group->bookmark.offset >= first)
        group->progress_time = g_get_monotonic_time();
    if (hides_all(group->filter, schemas)) {
        if (group->hidden_end != first)
            group->hidden_first = first;
        group->hidden_end = channel_of(object->parent)->next_offset;
        if (group_may_pass_hidden(object))
            group->bookmark.offset = group_skip_hidden(group, group->bookmark.offset);
    }
    if (object->streams.head != NULL)
        stream_wake(object->streams.head->data);
}

void groups_take_news(struct object *channel, uint64_t first, GHashTable *schemas)
{
    g_autoptr(GPtrArray) groups = object_descendants(channel, &group_kind);

    for (guint i = 0; i < groups->len; i++) {
        if (!((struct object *)groups->pdata[i])->is_broken)
            take_news(groups->pdata[i], first, schemas);
    }
}

void groups_wake(struct object *channel)
{
    g_autoptr(GPtrArray) groups = object_descendants(channel, &group_kind);

    for (guint i = 0; i < groups->len; i++)
        streams_wake(groups->pdata[i]);
}

uint64_t groups_needed_offset(struct object *channel)
{
    g_autoptr(GPtrArray) groups = object_descendants(channel, &group_kind);
    uint64_t needed = UINT64_MAX;
    struct log_state log;

    log_get_state(channel_of(channel)->log, &log);
    for (guint i = 0; i < groups->len; i++) {
        const struct object *group = groups->pdata[i];
        uint64_t offset = group->is_broken ? log.first.offset : saver_saved_offset(group);
        needed = MIN(needed, offset);
    }
    return needed;
}

static void commit(struct group *group, uint64_t offset)
{
    struct bookmark *bookmark = &group->bookmark;

    if (bookmark->wants_snapshot) {
        if (!group->snapshot_is_read || offset < group->snapshot_offset ||
            offset > bookmark->read_since_seek)
            return;
        bookmark->wants_snapshot = false;
    } else if (offset < bookmark->offset ||
               (offset <= bookmark->read_before_seek && offset > bookmark->read_since_seek)) {
        return;
    }
    bookmark->offset = offset + 1;
    group->progress_time = g_get_monotonic_time();
}

void group_commit_later(struct object *object, uint64_t offset)
{
    commit(group_of(object), offset);
    saver_save(object, NULL);
}

void group_pass_empty_snapshot(struct object *object)
{
    struct group *group = group_of(object);

    group->bookmark.wants_snapshot = false;
    group->bookmark.offset = group->snapshot_offset + 1;
    saver_save(object, NULL);
}

static int commit_line(struct object *object, const char *line, uint64_t next_offset,
                       struct error *error)
{
    uint64_t offset;

    if (strcmp(line, "null") == 0)
        return 0;
    if (!words_to_offset(line, &offset)) {
        error_set(error, EINVAL, "cannot commit \"%.100s\", which is not an offset", line);
        error_private(error, "cannot commit a line that is not an offset");
        return error_hint(error,
                          "write the `offset` of the last event that is handled, one a line");
    }
    if (offset >= next_offset) {
        error_set(error, ERANGE, "cannot commit offset %" PRIu64 ": the log ends at %" PRIu64,
                  offset, next_offset - 1);
        return error_hint(error, "commit only offsets that were read from this group");
    }
    commit(group_of(object), offset);
    return 0;
}

static void finish_write(struct object *object, struct request *request, const struct error *error)
{
    object_set_outcome(object, error);
    request_finish(request, error);
}

static void take_commits(struct object *object, char **lines, struct request *request)
{
    struct log_state log;
    struct error error;
    int result = object_check_usable(object, &error);

    if (shared_group_defers(object, lines, request, take_commits))
        return;
    if (result == 0)
        log_get_state(channel_of(object->parent)->log, &log);
    for (; result == 0 && *lines != NULL; lines++)
        result = commit_line(object, *lines, log.end.offset, &error);
    if (result != 0)
        finish_write(object, request, &error);
    else
        saver_save(object, object_then(object, request, finish_write));
}

static int seek(struct object *object, const char *line, struct error *error)
{
    struct group *group = group_of(object);
    struct bookmark *bookmark = &group->bookmark;
    struct seek_target target;

    if (seek_parse(line, g_get_real_time(), &target, error) != 0)
        return error_private(error, "a line that was written to offset is no seek target");

    bool wants_snapshot = target.kind == SEEK_TO_SNAPSHOT;
    g_autoptr(config_ref_t) source = wants_snapshot ? channel_source(object->parent, error) : NULL;
    if (wants_snapshot)
        target.kind = SEEK_TO_LATEST;
    if ((wants_snapshot &&
         (source == NULL || connector_check_snapshots(source, "a snapshot", error) != 0)) ||
        seek_resolve(object->parent, &target, &bookmark->offset, error) != 0)
        return -1;
    bookmark->wants_snapshot = wants_snapshot;
    bookmark->read_before_seek = MAX(bookmark->read_before_seek, bookmark->read_since_seek);
    bookmark->read_since_seek = 0;
    group->snapshot_is_read = false;
    group->progress_time = g_get_monotonic_time();
    group->seeks++;
    return 0;
}

static void take_seek(struct object *object, char **lines, struct request *request)
{
    struct error error;

    if (shared_group_defers(object, lines, request, take_seek))
        return;
    if (lines[1] != NULL) {
        error_set(&error, EINVAL, "a seek is one line");
        error_hint(&error, "to commit offsets, write them to `commit`");
    } else if (object_check_usable(object, &error) == 0 && seek(object, lines[0], &error) == 0) {
        saver_save(object, object_then(object, request, finish_write));
        streams_wake(object);
        return;
    }
    finish_write(object, request, &error);
}

static void show_offset(struct object *object, GString *out)
{
    if (object->is_broken)
        return;
    if (group_of(object)->bookmark.wants_snapshot)
        g_string_append(out, "snapshot\n");
    else
        g_string_append_printf(out, "%" PRIu64 "\n", group_of(object)->bookmark.offset);
}

/* How long its oldest unhandled event has waited. */
static int64_t group_delay(struct object *object)
{
    struct group *group = group_of(object);
    const struct channel *channel = channel_of(object->parent);

    if (group->bookmark.offset >= channel->next_offset)
        return 0;
    if (group->timed_offset != group->bookmark.offset) {
        group->timed_offset = group->bookmark.offset;
        group->time = cursor_time_at(channel->log, group->timed_offset);
    }
    return g_get_real_time() - group->time;
}

/* A group that retention has overtaken is abnormal until it seeks. */
static void check_range(struct object *object)
{
    const struct bookmark *bookmark = &group_of(object)->bookmark;
    struct log_state log;
    struct error error;

    log_get_state(channel_of(object->parent)->log, &log);
    if (!bookmark->wants_snapshot && bookmark->offset < log.first.offset) {
        cursor_fail_as_trimmed(&log.first, &error);
        object_set_condition(object, &error);
    } else if (object->condition.code == ERANGE) {
        object_set_condition(object, NULL);
    }
}

static const char *state(struct object *object)
{
    check_range(object);
    return object->condition.code != 0 ? "abnormal" : "normal";
}

static void status(struct object *object, GString *out)
{
    uint64_t next_offset = channel_of(object->parent)->next_offset;
    uint64_t offset = group_of(object)->bookmark.offset;
    bool is_active =
        object->streams.length > 0 && shared_group_admit(object, &(struct error){0}) > 0;

    g_string_append(out, "offset ");
    show_offset(object, out);
    status_put_number(out, "backlog_events", next_offset - MIN(offset, next_offset));
    status_put_seconds(out, "delay_seconds", group_delay(object));
    if (is_active)
        status_put_number(out, "reader", (uint64_t)group_reader_pid(object->streams.head->data));
    else
        g_string_append(out, "reader none\n");
    status_put_number(out, "standbys",
                      object->streams.length - is_active + shared_group_standbys(object));
}

/* A group has no `error` file. */
static void put_status(struct object *object, bool is_censored, GString *out)
{
    struct error problem;

    status_show(object, out);
    problem_get(object, &problem);
    if (is_censored)
        error_censor(&problem);
    if (problem.code != 0)
        g_string_append_printf(out, "error %s%s%s\n", problem.message,
                               problem.hint[0] != '\0' ? "; hint: " : "", problem.hint);
}

static void show_status(struct object *object, GString *out)
{
    put_status(object, false, out);
}

static void show_status_to_duty(struct object *object, GString *out)
{
    put_status(object, true, out);
}

static void raise_alarms(struct object *object)
{
    alarm_on_delay(object, group_delay(object));
}

static void tick(struct object *object)
{
    shared_group_tick(object);
    saver_tick(object);
    group_readers_tick(object);
}

static int check_config(const struct config *config, struct error *error)
{
    return format_check_config(config, error) == 0 ? seek_check_until(config, error) : -1;
}

static const struct file_kind files[] = {
    CONFIG_FILE,
    {"status", .show = show_status, .show_to_duty = show_status_to_duty,
     .who = ROLE_DUTY | ROLE_READER},
    {"events", .open = group_reader_open, .follows = true, .who = ROLE_READER},
    {"backlog", .open = group_reader_open, .who = ROLE_READER},
    {"offset", .show = show_offset, .take = take_seek, .who = ROLE_READER},
    {"commit", .take = take_commits, .is_piped_to = true, .who = ROLE_READER},
    {0},
};

static const struct config_key keys[] = {
    FILTER_KEYS,
    FORMAT_KEYS,
    {"commit", CONFIG_CHOICE, .fallback = "manual", .choices = "manual auto"},
    {.name = "until"},
    {"timeout", CONFIG_DURATION, .fallback = NULL},
    {"alarm_delay", CONFIG_DURATION, .fallback = "5m"},
    {0},
};

static const struct gauge gauges[] = {
    {"offset", "The next offset to be handled."},
    {"backlog_events", "Events in the log after the committed offset."},
    {"delay_seconds", "Age of the oldest event that is not committed."},
    {"standbys", "Readers that wait for the active one."},
    {0},
};

const struct kind group_kind = {
    .noun = "group",
    .directory = "groups",
    .files = files,
    .keys = keys,
    .gauges = gauges,
    .can_be_given = true,
    .state = state,
    .status = status,
    .check_config = check_config,
    .create = create,
    .open = open_group,
    .free = free_group,
    .raise_alarms = raise_alarms,
    .tick = tick,
    .release = shared_group_release,
};
