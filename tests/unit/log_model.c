#include "tests/unit/log_model.h"

#include "core/log/tally.h"
#include "core/model/render.h"

#include <inttypes.h>

struct written {
    struct event event;
    GString *before;
    GString *after;
    char position[NAME_ROOM];
};

static void free_written(void *data)
{
    struct written *written = data;

    g_string_free(written->before, TRUE);
    g_string_free(written->after, TRUE);
    g_free(written);
}

const struct event *event_at(const struct fixture *f, uint64_t offset)
{
    return &((struct written *)f->events->pdata[offset - 1])->event;
}

void open_log(struct fixture *f)
{
    f->log = log_open(f->directory, LOG_ID, &f->error);
    assert_ok(f->log != NULL, &f->error);
}

void close_writer(struct fixture *f)
{
    g_clear_pointer(&f->writer, log_writer_close);
    g_ptr_array_set_size(f->events, (gint)f->synced);
}

void close_log(struct fixture *f)
{
    close_writer(f);
    g_clear_pointer(&f->log, log_unref);
}

void reopen(struct fixture *f)
{
    close_log(f);
    open_log(f);
}

static struct log_writer *writer_of(struct fixture *f)
{
    if (f->writer == NULL)
        f->writer = log_writer_open(f->log, &f->error);
    assert_ok(f->writer != NULL, &f->error);
    return f->writer;
}

int set_up(void **state)
{
    struct fixture *f = *state = g_new0(struct fixture, 1);

    assert_int_equal(directory_set_up(&f->directory), 0);
    f->schemas[0] = sample_schema("orders", true);
    f->schemas[1] = sample_schema("keyless", false);
    f->schemas[2] = sample_schema("rare", true);
    f->schemas[3] = sample_schema("orders", false);
    f->events = g_ptr_array_new_with_free_func(free_written);
    f->segments = 1;
    assert_ok(log_create(f->directory, LOG_ID, &f->error) == 0, &f->error);
    open_log(f);
    return 0;
}

int tear_down(void **state)
{
    g_autofree struct fixture *f = *state;

    close_log(f);
    g_ptr_array_unref(f->events);
    foreach (schema, f->schemas)
        schema_unref(*schema);
    return directory_tear_down(&f->directory);
}

static GString *random_row(unsigned width)
{
    g_autofree char *id = g_strdup_printf("%u", random_below(100000));
    g_autofree char *filler = g_strnfill(random_below(width + 1), 'x');
    g_autofree char *text = random_text("abc \"\\\né", 12);
    const char *others[] = {text, text, NULL, ABSENT};

    return row_of(id, filler, random_item(others));
}

static struct written *random_change(const struct fixture *f, unsigned width)
{
    static const enum op ops[] = {OP_INSERT, OP_INSERT,   OP_UPDATE, OP_UPDATE,
                                  OP_DELETE, OP_TRUNCATE, OP_GAP,    OP_DDL};
    struct written *written = g_new0(struct written, 1);
    struct change *change = &written->event.change;

    written->before = random_row(width);
    written->after = random_row(width);
    change->op = random_item(ops);
    change->schema =
        random_below(60) == 0 ? f->schemas[2 + random_below(2)] : f->schemas[random_below(2)];
    if (change->op == OP_DELETE || (change->op == OP_UPDATE && random_below(2))) {
        change->before = slice_of(written->before);
        change->before_is_whole = random_below(2);
    }
    if (change->op == OP_INSERT || change->op == OP_UPDATE)
        change->after = slice_of(written->after);
    if (change->op == OP_DDL && random_below(2))
        change->sql = text_slice("ALTER TABLE \"t\" ADD c int");
    return written;
}

void write_transaction(struct fixture *f, unsigned changes, unsigned width)
{
    static const char *const trails[] = {"a1", "a1,b.2", "c3"};
    uint64_t trx = f->events->len > 0 ? event_at(f, f->events->len)->trx + 1 : 1;
    int64_t time = G_USEC_PER_SEC + 100 * (int64_t)(f->position += 2) + random_below(1000);
    char position[NAME_ROOM];
    const char *trail = "";

    g_snprintf(position, sizeof position, "%08u", f->position);
    log_begin(writer_of(f), time, position);
    for (unsigned i = 1; i <= changes; i++) {
        struct written *written = random_change(f, width);
        bool is_suspended = random_below(40) == 0;

        g_ptr_array_add(f->events, written);
        g_strlcpy(written->position, position, sizeof written->position);
        written->event =
            (struct event){written->event.change, f->events->len,           trx, i == changes, time,
                           written->position,     is_suspended ? "" : trail};
        if (is_suspended)
            log_suspend_trail(f->writer, true);
        assert_ok(log_append(f->writer, &written->event.change, &f->error) == 0, &f->error);
        if (is_suspended)
            log_suspend_trail(f->writer, false);
        if (random_below(20) == 0)
            log_set_trail(f->writer, text_slice(trail = random_item(trails)));
        if (random_below(20) == 0)
            log_set_trail(f->writer, text_slice("no trail"));
    }
    log_commit(f->writer);
}

static struct checkpoint checkpoint_at(unsigned position)
{
    struct checkpoint checkpoint = {0};

    if (position > 0) {
        g_snprintf(checkpoint.position, sizeof checkpoint.position, "%08u", position + 1);
        g_snprintf(checkpoint.resume, sizeof checkpoint.resume, "resume %u", position);
    }
    return checkpoint;
}

void sync_log(struct fixture *f)
{
    struct checkpoint checkpoint = checkpoint_at(f->position);

    assert_ok(log_sync(writer_of(f), &checkpoint, &f->error) == 0, &f->error);
    f->synced = f->events->len;
    f->synced_position = f->position;
}

void roll(struct fixture *f)
{
    sync_log(f);
    assert_ok(log_roll(f->writer, UINT64_MAX, 0, &f->error) == 0, &f->error);
    f->segments++;
}

void write_segments(struct fixture *f, unsigned count)
{
    for (unsigned segment = 0; segment < count; segment++) {
        if (segment > 0)
            roll(f);
        for (unsigned i = 0; i < 40; i++) {
            write_transaction(f, i == 20 ? 150 : random_below(5), 3000);
            if (random_below(4) == 0)
                sync_log(f);
        }
    }
    sync_log(f);
}

static void assert_same_bytes(struct slice found, struct slice expected)
{
    if (found.data == NULL || expected.data == NULL)
        assert_ptr_equal(found.data, expected.data);
    else
        assert_true(slice_equal(found, expected));
}

static void assert_is_event(const struct fixture *f, const struct event *found, uint64_t offset)
{
    assert_in_range(offset, 1, f->synced);
    const struct event *expected = event_at(f, offset);

    assert_int_equal(found->offset, offset);
    assert_int_equal(found->trx, expected->trx);
    assert_int_equal(found->last, expected->last);
    assert_int_equal(found->time, expected->time);
    assert_string_equal(found->position, expected->position);
    assert_string_equal(found->trail, expected->trail);
    assert_int_equal(found->change.op, expected->change.op);
    assert_int_equal(found->change.schema->fingerprint, expected->change.schema->fingerprint);
    assert_int_equal(found->change.before_is_whole, expected->change.before_is_whole);
    assert_same_bytes(found->change.before, expected->change.before);
    assert_same_bytes(found->change.after, expected->change.after);
    assert_same_bytes(found->change.sql, expected->change.sql);
}

int read_on(struct fixture *f, struct cursor *cursor, uint64_t *offset)
{
    struct event event;
    int found;

    while ((found = cursor_next(cursor, &event, &f->error)) > 0)
        assert_is_event(f, &event, (*offset)++);
    return found;
}

void assert_reads_to_end(struct fixture *f, struct cursor *cursor, uint64_t offset)
{
    assert_ok(read_on(f, cursor, &offset) == 0, &f->error);
    assert_int_equal(offset, f->synced + 1);
}

struct cursor *cursor_at(struct fixture *f, uint64_t offset)
{
    struct cursor *cursor = cursor_new(f->log);

    assert_ok(cursor_seek_offset(cursor, offset, &f->error) == 0, &f->error);
    return cursor;
}

struct log_state state_of(const struct fixture *f)
{
    struct log_state state;

    log_get_state(f->log, &state);
    return state;
}

void assert_holds_what_was_synced(struct fixture *f)
{
    struct checkpoint checkpoint = checkpoint_at(f->synced_position);
    struct log_state log = state_of(f);
    g_autoptr(cursor_t) cursor = cursor_at(f, log.first.offset);

    assert_reads_to_end(f, cursor, log.first.offset);
    assert_int_equal(log.end.offset, f->synced + 1);
    assert_int_equal(log.end.trx, f->synced > 0 ? event_at(f, f->synced)->trx + 1 : 1);
    assert_string_equal(log.checkpoint.position, checkpoint.position);
    assert_string_equal(log.checkpoint.resume, checkpoint.resume);
}

static int64_t offset_of(const struct event *event)
{
    return (int64_t)event->offset;
}

static int64_t trx_of(const struct event *event)
{
    return (int64_t)event->trx;
}

static int64_t time_of(const struct event *event)
{
    return event->time;
}

static int64_t position_of(const struct event *event)
{
    return g_ascii_strtoll(event->position, NULL, 10);
}

static int seek_offset(struct cursor *cursor, int64_t goal, struct error *error)
{
    return cursor_seek_offset(cursor, (uint64_t)goal, error);
}

static int seek_trx(struct cursor *cursor, int64_t goal, struct error *error)
{
    return cursor_seek_trx(cursor, (uint64_t)goal, error);
}

static int seek_position(struct cursor *cursor, int64_t goal, struct error *error)
{
    g_autofree char *position = g_strdup_printf("%08" PRId64, goal);

    return cursor_seek_position(cursor, position, strcmp, error);
}

static const struct seek_way {
    int64_t (*measure)(const struct event *event);
    int (*seek)(struct cursor *cursor, int64_t goal, struct error *error);
} seek_ways[] = {
    {offset_of, seek_offset},
    {trx_of, seek_trx},
    {time_of, cursor_seek_time},
    {position_of, seek_position},
};

/* It must land on the first event that is at the goal or beyond, or fail if that is trimmed. */
static void assert_seek(struct fixture *f, struct cursor *cursor, const struct seek_way *way,
                        int64_t goal)
{
    uint64_t expected = 1;
    struct event event;

    while (expected <= f->synced && way->measure(event_at(f, expected)) < goal)
        expected++;
    int result = way->seek(cursor, goal, &f->error);
    if (expected < state_of(f).first.offset) {
        assert_int_equal(result, -1);
        assert_int_equal(f->error.code, ERANGE);
        return;
    }
    assert_ok(result == 0, &f->error);
    assert_int_equal(cursor_offset(cursor), expected);
    assert_int_equal(cursor_next(cursor, &event, &f->error), expected <= f->synced);
    if (expected <= f->synced)
        assert_is_event(f, &event, expected);
}

void assert_seeks(struct fixture *f, unsigned random_goals)
{
    g_autoptr(cursor_t) cursor = cursor_new(f->log);
    uint64_t first = MIN(state_of(f).first.offset, f->synced);
    const uint64_t edges[] = {1, MAX(first, 2) - 1, first, f->synced};

    for (unsigned i = 0; i < G_N_ELEMENTS(edges) + random_goals; i++) {
        uint64_t near = i < G_N_ELEMENTS(edges) ? edges[i] : 1 + random_below(f->synced);

        foreach (way, seek_ways) {
            assert_seek(f, cursor, way, way->measure(event_at(f, near)));
            assert_seek(f, cursor, way, way->measure(event_at(f, near)) + 1);
        }
    }
}

static bool is_in_file(const struct event *event, uint64_t table)
{
    return table == ALL_TABLES || event->change.schema->table_id == table;
}

/* Really renders a table's file from offset `first` on. The result says, for each offset up to the
 * next to come, how many bytes precede it. The caller frees it. */
static uint64_t *line_starts(const struct fixture *f, uint64_t table, uint64_t first)
{
    uint64_t *starts = g_new0(uint64_t, f->synced + 2);
    g_autoptr(GString) line = g_string_new(NULL);
    struct renderer renderer = {0};
    uint64_t later_trx = 0;

    for (uint64_t offset = f->synced; offset >= first; offset--) {
        struct event event = *event_at(f, offset);

        if (!is_in_file(&event, table))
            continue;
        event.last = event.trx != later_trx;
        later_trx = event.trx;
        render_event(&renderer, &event, g_string_truncate(line, 0));
        starts[offset + 1] = line->len;
    }
    for (uint64_t offset = first; offset <= f->synced; offset++)
        starts[offset + 1] += starts[offset];
    return starts;
}

void assert_file_sizes(struct fixture *f)
{
    g_autoptr(cursor_t) cursor = cursor_new(f->log);

    for (int i = -1; i < TABLES; i++) {
        uint64_t table = i < 0 ? ALL_TABLES : f->schemas[i]->table_id;
        g_autofree uint64_t *starts = line_starts(f, table, state_of(f).first.offset);
        uint64_t first;
        uint64_t end;

        log_byte_range(f->log, table, &first, &end);
        assert_int_equal(end - first, starts[f->synced + 1]);
        for (uint64_t eighth = 0; eighth <= 8; eighth++) {
            uint64_t wanted = first + (end - first) * eighth / 8;
            uint64_t byte = wanted;

            assert_ok(cursor_seek_byte(cursor, table, &byte, &f->error) == 0, &f->error);
            assert_in_range(byte, first, wanted);
            assert_int_equal(byte - first, starts[cursor_offset(cursor)]);
        }
    }
}

void assert_matches_model(struct fixture *f)
{
    assert_holds_what_was_synced(f);
    assert_file_sizes(f);
    assert_seeks(f, 2);
}

bool always(const struct mark *end G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return true;
}

const char *file_of(unsigned segment, const char *extension)
{
    static char name[NAME_ROOM];

    g_snprintf(name, sizeof name, "%012u.%s", segment, extension);
    return name;
}

size_t size_of(const struct fixture *f, unsigned segment, const char *extension)
{
    g_autoptr(GString) content = file_get(f->directory, file_of(segment, extension));

    return content->len;
}
