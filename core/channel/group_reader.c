#include "core/channel/group_reader.h"

#include "core/channel/channel.h"
#include "core/channel/group.h"
#include "core/channel/lines.h"
#include "core/channel/seek.h"
#include "core/channel/snapshot_feed.h"
#include "core/share/shared_group.h"

struct group_reader {
    struct stream stream;
    struct config *config;
    int pid;
    bool is_backlog;
    bool commits_itself;
    bool has_until; /* and it is not yet resolved */
    struct seek_target until;
    uint64_t until_offset;

    bool is_placed; /* at the committed offset, since it became active and since the last seek */
    unsigned seeks;
    struct snapshot_feed *snapshot;
    uint64_t snapshot_end; /* in the stream; 0 unless its last line is there to be read */

    struct lines lines;
    guint places_passed;
    bool is_positioned;
    uint64_t next_offset; /* of what follows the window */
    uint64_t backlog_end;
    uint64_t fill_end;
};

static struct group_reader *reader_for(struct stream *stream)
{
    return (struct group_reader *)stream;
}

int group_reader_pid(const struct stream *stream)
{
    return ((const struct group_reader *)stream)->pid;
}

static void leave_place(struct group_reader *reader)
{
    reader->is_placed = false;
    reader->snapshot_end = 0;
    g_clear_pointer(&reader->snapshot, snapshot_feed_stop);
}

static int take_place(struct group_reader *reader, uint64_t offset, struct error *error)
{
    struct object *object = reader->stream.object;
    struct group *group = group_of(object);

    leave_place(reader);
    stream_cut_at_line(&reader->stream, offset);
    g_array_set_size(reader->lines.places, 0);
    reader->places_passed = 0;
    reader->seeks = group->seeks;
    reader->next_offset = group->bookmark.offset;
    reader->backlog_end = channel_of(object->parent)->next_offset;
    if (group->bookmark.wants_snapshot) {
        group->snapshot_is_read = false;
        reader->snapshot = snapshot_feed_start(&reader->stream, reader->config, error);
        if (reader->snapshot == NULL)
            return -1;
    }
    reader->is_placed = true;
    return 0;
}

/* Returns as `prepare` does. */
static int continue_snapshot(struct group_reader *reader, uint64_t offset, struct error *error)
{
    struct stream *stream = &reader->stream;
    uint64_t point;

    if (offset < stream_window_end(stream))
        return 1;
    stream_cut_at_line(stream, offset);
    int state = snapshot_feed_take(reader->snapshot, stream->window, &point, error);
    if (state == SNAPSHOT_GOES_ON)
        return stream->window->len > 0;
    g_clear_pointer(&reader->snapshot, snapshot_feed_stop);
    if (state < 0) {
        reader->is_placed = false;
        return -1;
    }
    group_of(stream->object)->snapshot_offset = point;
    reader->snapshot_end = stream_window_end(stream);
    if (stream->window->len == 0)
        group_pass_empty_snapshot(stream->object);
    reader->next_offset = point + 1;
    reader->backlog_end = channel_of(stream->object->parent)->next_offset;
    return 1;
}

static int resolve_until(struct group_reader *reader, struct error *error)
{
    struct object *channel = reader->stream.object->parent;
    int is_reached = seek_is_reached(channel, &reader->until, error);

    if (is_reached <= 0)
        return is_reached;
    if (seek_resolve(channel, &reader->until, &reader->until_offset, error) != 0) {
        if (error->code != ERANGE)
            return -1;
        reader->until_offset = 0;
    }
    reader->has_until = false;
    reader->stream.follows = false;
    return 0;
}

static int prepare(struct stream *stream, uint64_t offset, struct error *error)
{
    struct group_reader *reader = reader_for(stream);
    const struct object *object = stream->object;
    const struct group *group = group_of(object);

    int turn =
        object->streams.head == &stream->link ? shared_group_admit(stream->object, error) : 0;
    if (turn <= 0)
        return turn;
    if (offset < stream->window_start || offset > stream_window_end(stream)) {
        error_set(error, ESPIPE, "a group's events cannot be read out of order");
        return error_hint(error, "seek by writing to `offset`, or read the channel's `history`");
    }
    if ((!reader->is_placed || reader->seeks != group->seeks) &&
        take_place(reader, offset, error) != 0)
        return -1;

    turn = reader->snapshot != NULL ? continue_snapshot(reader, offset, error) : 1;
    if (turn <= 0 || reader->snapshot != NULL)
        return turn;
    if (reader->has_until && resolve_until(reader, error) != 0)
        return -1;
    if (reader->config == object->active)
        reader->next_offset = group_skip_hidden(group, reader->next_offset);

    /* A resolved `until` is in the log, even if the channel has not yet told its groups. */
    if (reader->is_backlog)
        reader->fill_end = MIN(reader->until_offset, reader->backlog_end);
    else if (reader->until_offset != UINT64_MAX)
        reader->fill_end = reader->until_offset;
    else
        reader->fill_end = channel_of(object->parent)->next_offset;
    if (reader->lines.encoder == NULL && reader->next_offset < reader->fill_end)
        reader->lines.encoder = group_new_encoder(object, reader->config);
    return 1;
}

static bool has_more(struct stream *stream, uint64_t offset G_GNUC_UNUSED)
{
    const struct group_reader *reader = reader_for(stream);

    return reader->snapshot == NULL && reader->next_offset < reader->fill_end;
}

static int fill(struct stream *stream, uint64_t from G_GNUC_UNUSED, uint64_t to,
                struct error *error)
{
    struct group_reader *reader = reader_for(stream);
    struct cursor *cursor = reader->lines.cursor;

    g_array_remove_range(reader->lines.places, 0, reader->places_passed);
    reader->places_passed = 0;
    if (!reader->is_positioned || cursor_offset(cursor) != reader->next_offset) {
        reader->is_positioned = false;
        if (cursor_seek_offset(cursor, reader->next_offset, error) != 0)
            return -1;
    }
    reader->is_positioned = lines_fill(&reader->lines, stream, to, reader->fill_end, error) == 0;
    reader->next_offset = cursor_offset(cursor);
    return reader->is_positioned ? 0 : -1;
}

static bool is_quick(struct stream *stream)
{
    const struct group_reader *reader = reader_for(stream);

    return reader->is_positioned && cursor_offset(reader->lines.cursor) == reader->next_offset &&
           cursor_is_near_end(reader->lines.cursor);
}

static void delivered(struct stream *stream, uint64_t end)
{
    struct group_reader *reader = reader_for(stream);
    struct group *group = group_of(stream->object);
    const GArray *places = reader->lines.places;
    uint64_t whole = NO_NUMBER;

    if (reader->snapshot_end != 0 && end >= reader->snapshot_end) {
        reader->snapshot_end = 0;
        group->snapshot_is_read = true;
        whole = group->snapshot_offset;
    }
    for (; reader->places_passed < places->len; reader->places_passed++) {
        struct line_place place = g_array_index(places, struct line_place, reader->places_passed);
        if (place.end > end)
            break;
        whole = place.offset;
    }
    if (reader->snapshot != NULL)
        group->progress_time = g_get_monotonic_time();
    if (whole == NO_NUMBER)
        return;
    group->bookmark.read_since_seek = MAX(group->bookmark.read_since_seek, whole);
    if (reader->commits_itself)
        group_commit_later(stream->object, whole);
}

static void hand_over(struct object *object)
{
    group_of(object)->progress_time = g_get_monotonic_time();
    if (object->streams.head != NULL)
        stream_wake(object->streams.head->data);
}

static void closed(struct stream *stream)
{
    struct group_reader *reader = reader_for(stream);
    bool was_placed = reader->is_placed;

    leave_place(reader);
    if (was_placed)
        hand_over(stream->object);
    else if (stream->object->streams.head != NULL)
        stream_wake(stream->object->streams.head->data);
    shared_group_review(stream->object);
}

void group_readers_displace(struct object *object)
{
    if (object->streams.head != NULL)
        leave_place(object->streams.head->data);
    group_of(object)->progress_time = g_get_monotonic_time();
}

static void free_reader(struct stream *stream)
{
    struct group_reader *reader = reader_for(stream);

    lines_clear(&reader->lines);
    config_unref(reader->config);
    g_free(reader);
}

struct stream *group_reader_open(struct object *object, const struct file_kind *file,
                                 const struct opener *opener, struct error *error)
{
    static const struct stream_ops ops = {prepare,   has_more, fill,       is_quick,
                                          delivered, closed,   free_reader};

    if (group_activate(object, error) != 0) {
        object_set_outcome(object, error);
        return NULL;
    }

    struct group_reader *reader = g_new0(struct group_reader, 1);
    const char *until = config_text(object->active, "until");
    if (object->streams.length == 0)
        group_of(object)->progress_time = g_get_monotonic_time();
    stream_init(&reader->stream, &ops, object, file->follows);
    reader->config = config_ref(object->active);
    reader->pid = opener->pid;
    reader->is_backlog = !file->follows;
    reader->commits_itself = config_is(reader->config, "commit", "auto");
    reader->until_offset = UINT64_MAX;
    reader->has_until =
        until != NULL && seek_parse(until, g_get_real_time(), &reader->until, error) == 0;
    reader->lines.cursor = cursor_new(channel_of(object->parent)->log);
    reader->lines.filter = filter_from_config(reader->config);
    reader->lines.places = g_array_new(FALSE, FALSE, sizeof(struct line_place));
    shared_group_review(object);
    return &reader->stream;
}

static bool has_timed_out(const struct object *object)
{
    const struct group *group = group_of(object);
    uint64_t timeout = config_number(object->active, "timeout");
    bool owes = group->bookmark.wants_snapshot ||
                group->bookmark.offset < channel_of(object->parent)->next_offset;

    return timeout > 0 && owes &&
           (object->streams.length > 1 || shared_group_standbys(object) > 0) &&
           g_get_monotonic_time() - group->progress_time >= (int64_t)timeout;
}

void group_readers_tick(struct object *object)
{
    if (object->streams.head == NULL || shared_group_admit(object, &(struct error){0}) <= 0)
        return;

    struct group_reader *active = object->streams.head->data;
    if (has_timed_out(object)) {
        leave_place(active);
        g_queue_push_tail_link(&object->streams, g_queue_pop_head_link(&object->streams));
        if (shared_group_standbys(object) > 0)
            shared_group_yield(object);
        hand_over(object);
    } else if (active->has_until) {
        if (active->until.kind == SEEK_TO_TIME &&
            g_get_real_time() >= (int64_t)active->until.number)
            channel_refresh(object->parent);
        stream_wake(&active->stream);
    }
}
