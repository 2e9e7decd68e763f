#include "core/log/cursor.h"

#include "core/base/lock.h"
#include "core/log/private.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct cursor {
    struct log *log;
    struct segment_name segment;
    int fd;
    uint64_t position; /* of the next block */
    uint64_t limit;    /* the segment is known to be durable up to here */
    struct block block;
    struct block_reader reader;
    struct event event;
    bool is_put_back;
};

/* What a seek looks for. */
struct goal {
    /* Whether the goal is certainly not before the mark, which is `bytes` into the table's file. */
    bool (*is_from)(const struct goal *goal, const struct mark *mark, uint64_t bytes);
    /* Whether the event is before the goal. NULL to stay at the mark. */
    bool (*is_before)(const struct goal *goal, const struct event *event);
    uint64_t number;
    uint64_t table;
    const char *position;
    int (*compare)(const char *a, const char *b);
};

struct cursor *cursor_new(struct log *log)
{
    struct cursor *cursor = g_new0(struct cursor, 1);

    cursor->log = log_ref(log);
    cursor->fd = -1;
    cursor->block.records = g_string_new(NULL);
    block_reader_init(&cursor->reader);
    return cursor;
}

void cursor_free(struct cursor *cursor)
{
    if (cursor == NULL)
        return;
    if (cursor->fd >= 0)
        close(cursor->fd);
    block_reader_clear(&cursor->reader);
    g_string_free(cursor->block.records, TRUE);
    log_unref(cursor->log);
    g_free(cursor);
}

uint64_t cursor_offset(const struct cursor *cursor)
{
    return cursor->is_put_back ? cursor->event.offset : cursor->reader.next_offset;
}

bool cursor_is_near_end(const struct cursor *cursor)
{
    enum {
        NEAR = 2048
    };
    LOCK_FOR_BLOCK(&cursor->log->lock);
    const struct segment *last = log_last_segment(cursor->log);

    return cursor->fd >= 0 && cursor->segment.number == last->name.number &&
           !reader_has_more(&cursor->reader.records) &&
           last->end.file_position - cursor->position <= NEAR;
}

void cursor_put_back(struct cursor *cursor)
{
    cursor->is_put_back = true;
}

int cursor_fail_as_trimmed(const struct mark *first, struct error *error)
{
    error_set(error, ERANGE,
              "those events are no longer retained: the log starts at offset %" PRIu64
              ", trx %" PRIu64,
              first->offset, first->trx);
    return error_hint(error, "seek to `earliest` and accept the loss, or start from a snapshot; "
                             "raise the channel's retention or max_size to keep more");
}

/* With the log locked, so that the segment cannot be deleted meanwhile. */
static int enter_segment(struct cursor *cursor, const struct segment *segment, struct error *error)
{
    if (cursor->fd < 0 || cursor->segment.number != segment->name.number) {
        int fd = segment_open_file(&segment->name, O_RDONLY, error);
        if (fd < 0)
            return -1;
        if (cursor->fd >= 0)
            close(cursor->fd);
        cursor->fd = fd;
    }
    cursor->segment = segment->name;
    cursor->position = segment->start.file_position;
    cursor->limit = segment->end.file_position;
    return 0;
}

/* Looks for more beyond the limit. Returns 1 if there may be some, or 0 at the log's end. */
static int extend(struct cursor *cursor, struct error *error)
{
    struct log *log = cursor->log;
    LOCK_FOR_BLOCK(&log->lock);
    const struct segment *next = log_segment(log, 0);

    if (cursor->segment.number >= next->name.number) {
        guint index = (guint)(cursor->segment.number - next->name.number);
        cursor->limit = log_segment(log, index)->end.file_position;
        if (cursor->position < cursor->limit || index + 1 == log->segments->len)
            return cursor->position < cursor->limit;
        next = log_segment(log, index + 1);
    }
    if (next->start.offset != cursor->reader.next_offset)
        return cursor_fail_as_trimmed(&log_segment(log, 0)->start, error);
    return enter_segment(cursor, next, error) == 0 ? 1 : -1;
}

/* Cursors wait at the log's end by the hundred, and the last block may have had a huge row. */
static void drop_block(struct cursor *cursor)
{
    enum {
        SMALL_BLOCK = 2 << 10
    };

    bytes_reset(&cursor->block.records, SMALL_BLOCK);
    cursor->reader.records = reader_of(slice_of(cursor->block.records));
}

void cursor_rest(struct cursor *cursor)
{
    struct reader unread = cursor->reader.records;

    if (cursor->is_put_back)
        return;

    int found = block_reader_next(&cursor->reader, &cursor->event, &(struct error){0});
    cursor->is_put_back = found > 0;
    if (found == 0)
        drop_block(cursor);
    else if (found < 0)
        cursor->reader.records = unread;
}

int cursor_next(struct cursor *cursor, struct event *event, struct error *error)
{
    while (!cursor->is_put_back) {
        int found = block_reader_next(&cursor->reader, &cursor->event, error);
        if (found > 0)
            break;
        if (found < 0)
            return segment_blame(&cursor->segment, cursor->position - cursor->block.stored_size,
                                 error);
        if (cursor->position >= cursor->limit && (found = extend(cursor, error)) <= 0) {
            drop_block(cursor);
            return found;
        }
        if (block_load(&cursor->block, cursor->fd, cursor->position, cursor->limit,
                       segment_seed(&cursor->segment), error) != 0)
            return segment_blame(&cursor->segment, cursor->position, error);
        cursor->position += cursor->block.stored_size;
        block_reader_enter(&cursor->reader, &cursor->block);
    }
    cursor->is_put_back = false;
    *event = cursor->event;
    return 1;
}

/* Where a seek has got to. */
struct place {
    struct mark mark;
    uint64_t bytes;
    uint64_t index_size;
};

static int find_segment(struct cursor *cursor, const struct goal *goal, struct place *place,
                        struct error *error)
{
    struct log *log = cursor->log;
    LOCK_FOR_BLOCK(&log->lock);
    const struct segment *segment = log_segment(log, 0);

    place->bytes = tally_get(log->trimmed_bytes, goal->table);
    if (segment->start.offset > 1 && !goal->is_from(goal, &segment->start, place->bytes))
        return cursor_fail_as_trimmed(&segment->start, error);
    for (guint i = 1; i < log->segments->len; i++) {
        uint64_t bytes = place->bytes + tally_get(segment->bytes, goal->table);
        if (!goal->is_from(goal, &segment->end, bytes))
            break;
        segment = log_segment(log, i);
        place->bytes = bytes;
    }
    place->mark = segment->start;
    place->index_size = segment->index_size;
    return enter_segment(cursor, segment, error);
}

/* A missing or damaged index only leaves more to read. */
static void find_span(const struct cursor *cursor, const struct goal *goal, struct place *place)
{
    g_autoptr(GMappedFile) index = segment_map_index(&cursor->segment);
    g_autoptr(GArray) span_bytes = tally_new();
    struct index_entry entry = {.bytes = span_bytes};
    size_t size = index != NULL ? MIN(place->index_size, g_mapped_file_get_length(index)) : 0;

    if (size == 0)
        return;
    struct reader in = reader_of((struct slice){g_mapped_file_get_contents(index), size});
    while (index_read_next(&in, segment_seed(&cursor->segment), &entry) && !entry.is_summary) {
        uint64_t bytes = place->bytes + tally_get(span_bytes, goal->table);
        if (!goal->is_from(goal, &entry.end, bytes))
            break;
        place->mark = entry.end;
        place->bytes = bytes;
    }
}

static int seek(struct cursor *cursor, const struct goal *goal, uint64_t *bytes,
                struct error *error)
{
    struct place place;
    struct event event = {0};
    int found = 0;

    if (find_segment(cursor, goal, &place, error) != 0)
        return -1;
    find_span(cursor, goal, &place);
    if (bytes != NULL)
        *bytes = place.bytes;
    cursor->position = place.mark.file_position;
    cursor->reader.records = reader_of((struct slice){"", 0});
    cursor->reader.next_offset = place.mark.offset;
    cursor->is_put_back = false;
    while (goal->is_before != NULL && !cursor->is_put_back &&
           (found = cursor_next(cursor, &event, error)) > 0)
        cursor->is_put_back = !goal->is_before(goal, &event);
    return found < 0 ? -1 : 0;
}

static int fail_as_beyond(const char *unit, uint64_t wanted, uint64_t first, uint64_t next,
                          struct error *error)
{
    error_set(error, ERANGE, "%s %" PRIu64 "%s is out of range", unit, wanted,
              wanted == INT64_MAX ? " or more" : "");
    return error_hint(error, "choose from %" PRIu64 " to %" PRIu64 ", which is the next to come",
                      first, next);
}

static bool offset_is_from(const struct goal *goal, const struct mark *mark,
                           uint64_t bytes G_GNUC_UNUSED)
{
    return mark->offset <= goal->number;
}

static bool offset_is_before(const struct goal *goal, const struct event *event)
{
    return event->offset < goal->number;
}

int cursor_seek_offset(struct cursor *cursor, uint64_t offset, struct error *error)
{
    struct goal goal = {offset_is_from, offset_is_before, .number = offset};
    struct log_state log;

    log_get_state(cursor->log, &log);
    if (offset == 0 || offset > log.end.offset)
        return fail_as_beyond("offset", offset, log.first.offset, log.end.offset, error);
    return seek(cursor, &goal, NULL, error);
}

/* Within a segment a mark may lie inside a transaction, so one with the same number is too far. */
static bool trx_is_from(const struct goal *goal, const struct mark *mark,
                        uint64_t bytes G_GNUC_UNUSED)
{
    return mark->trx < goal->number;
}

static bool trx_is_before(const struct goal *goal, const struct event *event)
{
    return event->trx < goal->number;
}

int cursor_seek_trx(struct cursor *cursor, uint64_t trx, struct error *error)
{
    struct goal goal = {trx_is_from, trx_is_before, .number = trx};
    struct log_state log;

    log_get_state(cursor->log, &log);
    if (trx == 0 || trx > log.end.trx)
        return fail_as_beyond("trx", trx, log.first.trx, log.end.trx, error);
    if (trx == log.first.trx || trx == log.end.trx)
        return cursor_seek_offset(cursor, trx == log.end.trx ? log.end.offset : log.first.offset,
                                  error);
    return seek(cursor, &goal, NULL, error);
}

static bool time_is_from(const struct goal *goal, const struct mark *mark,
                         uint64_t bytes G_GNUC_UNUSED)
{
    return mark->latest_time < (int64_t)goal->number;
}

static bool time_is_before(const struct goal *goal, const struct event *event)
{
    return event->time < (int64_t)goal->number;
}

int cursor_seek_time(struct cursor *cursor, int64_t time, struct error *error)
{
    struct goal goal = {time_is_from, time_is_before, .number = (uint64_t)time};

    return seek(cursor, &goal, NULL, error);
}

static bool position_is_from(const struct goal *goal, const struct mark *mark,
                             uint64_t bytes G_GNUC_UNUSED)
{
    return mark->offset == 1 || goal->compare(mark->last_position, goal->position) < 0;
}

static bool position_is_before(const struct goal *goal, const struct event *event)
{
    return goal->compare(event->position, goal->position) < 0;
}

int cursor_seek_position(struct cursor *cursor, const char *position,
                         int (*compare)(const char *a, const char *b), struct error *error)
{
    struct goal goal = {position_is_from, position_is_before, .position = position,
                        .compare = compare};

    return seek(cursor, &goal, NULL, error);
}

static bool byte_is_from(const struct goal *goal, const struct mark *mark G_GNUC_UNUSED,
                         uint64_t bytes)
{
    return bytes <= goal->number;
}

int cursor_seek_byte(struct cursor *cursor, uint64_t table, uint64_t *byte, struct error *error)
{
    struct goal goal = {byte_is_from, .number = *byte, .table = table};

    return seek(cursor, &goal, byte, error);
}

int64_t cursor_time_at(struct log *log, uint64_t offset)
{
    g_autoptr(cursor_t) cursor = cursor_new(log);
    struct log_state state;
    struct error ignored;
    struct event event = {0};

    if (cursor_seek_offset(cursor, offset, &ignored) == 0 &&
        cursor_next(cursor, &event, &ignored) > 0)
        return event.time;
    log_get_state(log, &state);
    return state.first.latest_time != 0 ? state.first.latest_time : state.end.latest_time;
}
