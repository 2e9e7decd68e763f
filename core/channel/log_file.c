#include "core/channel/log_file.h"

#include "core/base/offload.h"
#include "core/channel/channel.h"
#include "core/channel/foresight.h"
#include "core/channel/lines.h"
#include "core/channel/table.h"
#include "core/tree/kinds.h"

/* Offsets in the stream are the log's own byte numbers. */
struct log_file {
    struct stream stream;
    struct log *log;
    uint64_t table;
    struct lines lines;
    bool is_positioned;          /* the cursor stands at the window's end */
    uint64_t run_start;          /* where the reader last sought to */
    struct foresight *foresight; /* while it reads a long way in order */
};

static struct object *channel_for(struct object *object)
{
    return object->kind == &table_kind ? object->parent : object;
}

static uint64_t table_for(const struct object *object)
{
    return object->kind == &table_kind ? table_schema(object)->table_id : ALL_TABLES;
}

void log_file_measure(struct object *object, struct file_span *extent)
{
    const struct channel *channel = channel_of(channel_for(object));

    log_byte_range(channel->log, table_for(object), &extent->first, &extent->end);
    extent->modified = channel->modified;
}

static bool has_more(struct stream *stream, uint64_t offset)
{
    const struct log_file *file = (struct log_file *)stream;
    uint64_t first;
    uint64_t end;

    log_byte_range(file->log, file->table, &first, &end);
    return offset < end;
}

static bool is_in_window(const struct stream *stream, uint64_t offset)
{
    return offset >= stream->window_start && offset <= stream_window_end(stream);
}

static void look_ahead(struct log_file *file, uint64_t from, uint64_t to, uint64_t end)
{
    if (!file->is_positioned || !is_in_window(&file->stream, from))
        file->run_start = from;
    if (file->foresight != NULL && from != file->run_start)
        file->is_positioned |= foresight_take(file->foresight, from, &file->stream, &file->lines);

    bool is_worth_it = file->table == ALL_TABLES && from - file->run_start >= STRETCH_SIZE / 2 &&
                       end > to + STRETCH_SIZE;
    if (!is_worth_it)
        g_clear_pointer(&file->foresight, foresight_free);
    else if (file->foresight == NULL)
        file->foresight = foresight_new(file->log);
    if (file->foresight != NULL)
        foresight_plan(file->foresight, MAX(to - 1, stream_window_end(&file->stream) - 1), end);
}

static int fill(struct stream *stream, uint64_t from, uint64_t to, struct error *error)
{
    enum {
        FAR_BEHIND = 4096
    };
    struct log_file *file = (struct log_file *)stream;
    uint64_t start = from;
    struct log_state log;
    uint64_t first;
    uint64_t end;

    log_byte_range(file->log, file->table, &first, &end);
    log_get_state(file->log, &log);
    look_ahead(file, from, to, end);

    /* For one table, the index gets past the other tables' events quicker than reading does. */
    bool skips = file->table != ALL_TABLES && from == stream_window_end(stream) &&
                 (cursor_offset(file->lines.cursor) + FAR_BEHIND < log.end.offset ||
                  cursor_offset(file->lines.cursor) < log.first.offset);
    if (!file->is_positioned || !is_in_window(stream, from) || skips) {
        file->is_positioned = false;
        if (cursor_seek_byte(file->lines.cursor, file->table, &start, error) != 0)
            return -1;
        g_string_truncate(stream->window, 0);
        stream->window_start = start;
    }

    /* A seek may land before `from`, so a fill that stops short must still get beyond it. */
    do
        file->is_positioned =
            lines_fill(&file->lines, stream, MIN(to, end), UINT64_MAX, error) == 0;
    while (file->is_positioned && stream_window_end(stream) <= from &&
           cursor_offset(file->lines.cursor) < log.end.offset);
    if (file->is_positioned && stream_window_end(stream) < MIN(to, end) &&
        cursor_offset(file->lines.cursor) >= log.end.offset && stream_window_end(stream) <= from) {
        error_set(error, EIO, "the log's index does not match its events");
        return error_hint(error, "unmount, delete the channel's *.index files, and mount again");
    }
    return file->is_positioned ? 0 : -1;
}

static bool is_quick(struct stream *stream)
{
    const struct log_file *file = (struct log_file *)stream;

    return file->is_positioned && file->foresight == NULL &&
           stream->next_read == stream_window_end(stream) && cursor_is_near_end(file->lines.cursor);
}

static void end_foresight(void *foresight)
{
    foresight_free(foresight);
}

static void free_file(struct stream *stream)
{
    struct log_file *file = (struct log_file *)stream;

    if (file->foresight != NULL)
        offload(end_foresight, NULL, file->foresight);
    lines_clear(&file->lines);
    g_free(file);
}

struct stream *log_file_open(struct object *object, const struct file_kind *kind,
                             const struct opener *opener, struct error *error G_GNUC_UNUSED)
{
    static const struct stream_ops ops = {
        .has_more = has_more, .fill = fill, .is_quick = is_quick, .free = free_file};
    struct log_file *file = g_new0(struct log_file, 1);

    stream_init(&file->stream, &ops, object, kind->follows);
    file->stream.next_read = opener->first;
    file->log = channel_of(channel_for(object))->log;
    file->table = table_for(object);
    lines_init_plain(&file->lines, file->log, file->table);
    return &file->stream;
}
