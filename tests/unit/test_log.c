/* The log against a model: the events that were written, kept in memory. */
#include "tests/unit/support.h"

#include "core/log/cursor.h"
#include "core/log/segment.h"
#include "core/log/tally.h"
#include "core/log/writer.h"
#include "core/model/render.h"

#include <inttypes.h>

enum {
    LOG_ID = 0x5eed,
    TABLES = 3,
    NAME_ROOM = 32
};

struct written {
    struct event event;
    GString *before;
    GString *after;
    char position[NAME_ROOM];
};

struct fixture {
    void *directory;
    struct log *log;
    struct log_writer *writer;
    struct schema *schemas[TABLES + 1]; /* the last is a later version of the first */
    GPtrArray *events;                  /* struct written, from offset 1 on */
    guint synced;                       /* how many of them */
    unsigned position;
    unsigned synced_position;
    unsigned segments;
    struct error error;
};

static void free_written(void *data)
{
    struct written *written = data;

    g_string_free(written->before, TRUE);
    g_string_free(written->after, TRUE);
    g_free(written);
}

static const struct event *event_at(const struct fixture *f, uint64_t offset)
{
    return &((struct written *)f->events->pdata[offset - 1])->event;
}

static void open_log(struct fixture *f)
{
    f->log = log_open(f->directory, LOG_ID, &f->error);
    assert_ok(f->log != NULL, &f->error);
}

/* Forgets what was not synced, as the log must. */
static void close_writer(struct fixture *f)
{
    g_clear_pointer(&f->writer, log_writer_close);
    g_ptr_array_set_size(f->events, (gint)f->synced);
}

static void close_log(struct fixture *f)
{
    close_writer(f);
    g_clear_pointer(&f->log, log_unref);
}

static void reopen(struct fixture *f)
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

static int set_up(void **state)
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

static int tear_down(void **state)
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

/* Positions rise in steps, and commit times only roughly, as on a real source. */
static void write_transaction(struct fixture *f, unsigned changes, unsigned width)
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

static void sync_log(struct fixture *f)
{
    struct checkpoint checkpoint = checkpoint_at(f->position);

    assert_ok(log_sync(writer_of(f), &checkpoint, &f->error) == 0, &f->error);
    f->synced = f->events->len;
    f->synced_position = f->position;
}

/* Syncs, and starts a segment if the present one has an event. */
static void roll(struct fixture *f)
{
    sync_log(f);
    assert_ok(log_roll(f->writer, UINT64_MAX, 0, &f->error) == 0, &f->error);
    f->segments++;
}

/* Each segment has several spans, some of which start inside a transaction. */
static void write_segments(struct fixture *f, unsigned count)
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

/* Checks all that the cursor gives, and moves `offset` along. Returns 0 at the end, or -1. */
static int read_on(struct fixture *f, struct cursor *cursor, uint64_t *offset)
{
    struct event event;
    int found;

    while ((found = cursor_next(cursor, &event, &f->error)) > 0)
        assert_is_event(f, &event, (*offset)++);
    return found;
}

static void assert_reads_to_end(struct fixture *f, struct cursor *cursor, uint64_t offset)
{
    assert_ok(read_on(f, cursor, &offset) == 0, &f->error);
    assert_int_equal(offset, f->synced + 1);
}

static struct cursor *cursor_at(struct fixture *f, uint64_t offset)
{
    struct cursor *cursor = cursor_new(f->log);

    assert_ok(cursor_seek_offset(cursor, offset, &f->error) == 0, &f->error);
    return cursor;
}

static struct log_state state_of(const struct fixture *f)
{
    struct log_state state;

    log_get_state(f->log, &state);
    return state;
}

static void assert_holds_what_was_synced(struct fixture *f)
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

static void assert_seeks(struct fixture *f, unsigned random_goals)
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

static void assert_file_sizes(struct fixture *f)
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

static void assert_matches_model(struct fixture *f)
{
    assert_holds_what_was_synced(f);
    assert_file_sizes(f);
    assert_seeks(f, 2);
}

static bool always(const struct mark *end G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return true;
}

static bool ends_by(const struct mark *end, void *offset)
{
    return end->offset <= *(uint64_t *)offset;
}

static const char *file_of(unsigned segment, const char *extension)
{
    static char name[NAME_ROOM];

    g_snprintf(name, sizeof name, "%012u.%s", segment, extension);
    return name;
}

static size_t size_of(const struct fixture *f, unsigned segment, const char *extension)
{
    g_autoptr(GString) content = file_get(f->directory, file_of(segment, extension));

    return content->len;
}

static void assert_blames(const struct fixture *f, unsigned segment)
{
    assert_int_equal(f->error.code, EIO);
    assert_contains(f->error.message, file_of(segment, "log"));
}

TEST(an_empty_transaction_takes_no_number)
{
    struct fixture *f = *state;

    write_transaction(f, 0, 0);
    assert_false(log_has_unsynced_events(f->writer));
    sync_log(f);
    reopen(f);
    assert_holds_what_was_synced(f);
    write_transaction(f, 1, 0);
    assert_true(log_has_unsynced_events(f->writer));
    write_transaction(f, 0, 0);
    write_transaction(f, 1, 0);
    sync_log(f);
    assert_int_equal(state_of(f).end.trx, 3);
    assert_matches_model(f);
}

TEST(many_segments_read_back_also_after_reopening)
{
    struct fixture *f = *state;
    uint64_t disk_bytes = 0;

    write_segments(f, 4);
    assert_matches_model(f);
    reopen(f);
    assert_matches_model(f);
    for (unsigned segment = 1; segment <= f->segments; segment++)
        disk_bytes += size_of(f, segment, "log");
    assert_int_equal(state_of(f).disk_bytes, disk_bytes);
}

TEST(huge_transactions_and_rows_read_back)
{
    struct fixture *f = *state;

    write_transaction(f, 20000, 20);
    write_transaction(f, 4, 1 << 20);
    sync_log(f);
    assert_matches_model(f);
    reopen(f);
    assert_holds_what_was_synced(f);
    assert_file_sizes(f);
}

TEST(seeks_agree_with_the_model_as_the_log_is_trimmed)
{
    struct fixture *f = *state;

    write_segments(f, 3);
    roll(f);
    do {
        assert_seeks(f, 30);
        assert_file_sizes(f);
    } while (log_trim(f->log, always, NULL));
    assert_int_equal(state_of(f).first.offset, f->synced + 1);
    reopen(f);
    assert_matches_model(f);
}

TEST(seeks_beyond_the_next_to_come_are_refused)
{
    struct fixture *f = *state;
    g_autoptr(cursor_t) cursor = cursor_new(f->log);

    write_transaction(f, 3, 0);
    sync_log(f);
    assert_int_equal(cursor_seek_offset(cursor, 0, &f->error), -1);
    assert_int_equal(cursor_seek_offset(cursor, 5, &f->error), -1);
    assert_int_equal(f->error.code, ERANGE);
    assert_int_equal(cursor_seek_trx(cursor, 0, &f->error), -1);
    assert_int_equal(cursor_seek_trx(cursor, 3, &f->error), -1);
    assert_int_equal(f->error.code, ERANGE);
}

TEST(trimming_under_a_cursor_never_skips)
{
    struct fixture *f = *state;

    write_segments(f, 1);
    uint64_t second_segment = f->synced + 1;
    roll(f);
    write_segments(f, 2);
    g_autoptr(cursor_t) in_time = cursor_at(f, 1);
    g_autoptr(cursor_t) overtaken = cursor_at(f, 1);
    uint64_t offset = 1;

    assert_false(log_trim(f->log, ends_by, &offset));
    assert_true(log_trim(f->log, ends_by, &second_segment));
    assert_reads_to_end(f, in_time, 1);
    assert_true(log_trim(f->log, always, NULL));
    assert_false(log_trim(f->log, always, NULL));
    assert_int_equal(read_on(f, overtaken, &offset), -1);
    assert_int_equal(f->error.code, ERANGE);
    assert_int_equal(offset, second_segment);
}

TEST(a_cursor_notices_when_its_segment_grew_and_went)
{
    struct fixture *f = *state;
    g_autoptr(cursor_t) cursor = cursor_at(f, 1);
    uint64_t offset = 1;

    write_transaction(f, 2, 0);
    roll(f);
    write_transaction(f, 2, 0);
    sync_log(f);
    assert_true(log_trim(f->log, always, NULL));
    assert_int_equal(read_on(f, cursor, &offset), -1);
    assert_int_equal(f->error.code, ERANGE);
}

TEST(what_is_not_synced_is_never_seen_and_goes_with_its_writer)
{
    struct fixture *f = *state;

    write_transaction(f, 3, 10);
    sync_log(f);
    g_autoptr(cursor_t) cursor = cursor_at(f, 1);
    size_t size = size_of(f, 1, "log");

    write_transaction(f, 400, 3000);
    assert_true(size_of(f, 1, "log") > size);
    assert_reads_to_end(f, cursor, 1);
    assert_matches_model(f);
    close_writer(f);
    assert_int_equal(size_of(f, 1, "log"), size);
    write_transaction(f, 300, 3000);
    sync_log(f);
    assert_reads_to_end(f, cursor, 4);
    assert_matches_model(f);
}

static void count_wake(void *count)
{
    ++*(unsigned *)count;
}

TEST(a_sync_wakes_watchers_and_tells_the_news_once)
{
    struct fixture *f = *state;
    unsigned wakes = 0;
    uint64_t first;
    uint64_t end;

    log_watch(f->log, count_wake, &wakes);
    write_transaction(f, 1, 0);
    assert_int_equal(wakes, 0);
    sync_log(f);
    log_unwatch(f->log, &wakes);
    sync_log(f);
    assert_int_equal(wakes, 1);

    g_autoptr(GHashTable) news = log_take_news(f->log, &first, &end);
    assert_true(first == 1 && end == 2 && g_hash_table_size(news) == 1);
    assert_true(g_hash_table_contains(news, event_at(f, 1)->change.schema));
    g_autoptr(GHashTable) no_news = log_take_news(f->log, &first, &end);
    assert_true(first == 2 && end == 2 && g_hash_table_size(no_news) == 0);
}

TEST(any_mix_of_writing_closing_and_trimming_matches_the_model)
{
    struct fixture *f = *state;

    for (unsigned step = 1; step <= 200; step++) {
        unsigned choice = random_below(20);

        if (choice < 10)
            write_transaction(f, random_below(choice == 0 ? 300 : 6), 3000);
        else if (choice < 15)
            sync_log(f);
        else if (choice == 15)
            roll(f);
        else if (choice == 16)
            close_writer(f);
        else if (choice == 17)
            reopen(f);
        else if (choice == 18)
            log_trim(f->log, always, NULL);
        if (step % 25 == 0 && f->synced > 0)
            assert_matches_model(f);
    }
}

TEST(a_crash_at_any_byte_keeps_the_synced_part_and_can_go_on)
{
    struct fixture *f = *state;

    write_transaction(f, 3, 10);
    sync_log(f);
    g_autoptr(GString) note = file_get(f->directory, "durable");
    struct fixture before = *f;
    size_t synced_size = size_of(f, 1, "log");

    write_transaction(f, 4, 10);
    sync_log(f);
    g_autoptr(GString) whole = file_get(f->directory, file_of(1, "log"));

    for (size_t size = synced_size; size < whole->len; size++) {
        g_autoptr(GString) torn = g_string_new_len(whole->str, (gssize)size);

        /* A power loss may keep the file's size and lose its data. */
        while (size % 2 == 0 && torn->len < whole->len)
            g_string_append_c(torn, '\0');
        f->synced = before.synced;
        f->synced_position = before.synced_position;
        close_log(f);
        file_put(f->directory, file_of(1, "log"), slice_of(torn));
        file_put(f->directory, "durable", slice_of(note));
        file_put(f->directory, file_of(1, "index"), text_slice(""));
        open_log(f);
        assert_holds_what_was_synced(f);
        write_transaction(f, 1, 10);
        sync_log(f);
        assert_holds_what_was_synced(f);
    }
}

TEST(a_crash_in_a_huge_transaction_drops_its_whole_blocks)
{
    struct fixture *f = *state;

    write_segments(f, 1);
    write_transaction(f, 400, 3000);
    g_autoptr(GString) crashed = file_get(f->directory, file_of(1, "log"));

    close_log(f);
    assert_true(crashed->len > size_of(f, 1, "log"));
    file_put(f->directory, file_of(1, "log"), slice_of(crashed));
    open_log(f);
    assert_matches_model(f);
    write_segments(f, 1);
    reopen(f);
    assert_matches_model(f);
}

/* At opening or at reading, and after nothing but the right events. */
static void assert_damage_is_reported(struct fixture *f, unsigned segment)
{
    uint64_t offset = 1;

    f->log = log_open(f->directory, LOG_ID, &f->error);
    if (f->log != NULL) {
        g_autoptr(cursor_t) cursor = cursor_new(f->log);

        if (cursor_seek_offset(cursor, 1, &f->error) == 0)
            assert_int_equal(read_on(f, cursor, &offset), -1);
    }
    close_log(f);
    assert_blames(f, segment);
}

/* Cuts each segment, and flips a bit of it, at every `stride`-th byte. */
static void damage_everywhere(struct fixture *f, unsigned stride)
{
    enum {
        VERSION_AT = 8,
        VERSION_END = 16
    };

    close_log(f);
    for (unsigned segment = 1; segment <= f->segments; segment++) {
        g_autofree char *name = g_strdup(file_of(segment, "log"));
        g_autoptr(GString) whole = file_get(f->directory, name);

        for (size_t place = random_below(stride); place < whole->len; place += stride) {
            file_put(f->directory, name, (struct slice){whole->str, place});
            assert_damage_is_reported(f, segment);
            file_put(f->directory, name, slice_of(whole));
            if (place >= VERSION_AT && place < VERSION_END)
                continue;
            file_flip_bit(f->directory, name, place);
            assert_damage_is_reported(f, segment);
        }
        file_put(f->directory, name, slice_of(whole));
    }
    open_log(f);
    assert_matches_model(f);
}

TEST(damage_at_any_byte_names_the_segment)
{
    struct fixture *f = *state;

    for (unsigned i = 1; i <= 4; i++) {
        write_transaction(f, 2, 10);
        (i == 2 ? roll : sync_log)(f);
    }
    damage_everywhere(f, 1);
}

TEST(damage_in_compressed_and_indexed_blocks_names_the_segment)
{
    struct fixture *f = *state;

    write_segments(f, 2);
    damage_everywhere(f, 499);
}

TEST(a_missing_or_foreign_segment_is_named)
{
    struct fixture *f = *state;

    write_segments(f, 3);
    close_log(f);
    g_autoptr(GString) first = file_get(f->directory, file_of(1, "log"));

    assert_null(log_open(f->directory, LOG_ID + 1, &f->error));
    assert_blames(f, 1);
    for (unsigned segment = f->segments; segment > 1; segment--) {
        file_put(f->directory, file_of(segment, "log"), slice_of(first));
        assert_damage_is_reported(f, segment);
        file_remove(f->directory, file_of(segment, "log"));
        assert_damage_is_reported(f, segment);
    }
}

TEST(a_missing_index_is_rebuilt_as_it_was)
{
    struct fixture *f = *state;

    write_segments(f, 2);
    for (unsigned segment = 1; segment <= f->segments; segment++) {
        g_autoptr(GString) old = file_get(f->directory, file_of(segment, "index"));

        file_remove(f->directory, file_of(segment, "index"));
        assert_seeks(f, 2);
        reopen(f);
        g_autoptr(GString) rebuilt = file_get(f->directory, file_of(segment, "index"));
        assert_true(g_string_equal(rebuilt, old));
        assert_matches_model(f);
    }
}

TEST(a_cut_damaged_or_foreign_index_changes_nothing)
{
    struct fixture *f = *state;

    write_segments(f, 2);
    for (unsigned round = 0; round < 18; round++) {
        unsigned segment = 1 + round % 2;
        g_autoptr(GString) other = file_get(f->directory, file_of(3 - segment, "index"));
        g_autofree char *name = g_strdup(file_of(segment, "index"));
        g_autoptr(GString) index = file_get(f->directory, name);
        size_t place = random_below((unsigned)index->len);

        close_log(f);
        if (round < 8)
            file_put(f->directory, name, (struct slice){index->str, place});
        else if (round < 16)
            file_flip_bit(f->directory, name, place);
        else
            file_put(f->directory, name, slice_of(other));
        open_log(f);
        assert_matches_model(f);
    }
}

TEST(an_index_that_lags_is_caught_up)
{
    struct fixture *f = *state;

    write_segments(f, 1);
    g_autoptr(GString) stale = file_get(f->directory, file_of(1, "index"));

    write_segments(f, 2);
    close_log(f);
    file_put(f->directory, file_of(1, "index"), slice_of(stale));
    open_log(f);
    assert_matches_model(f);
}

TEST(a_newer_format_is_refused_untouched)
{
    struct fixture *f = *state;

    write_transaction(f, 2, 10);
    sync_log(f);
    close_log(f);
    g_autoptr(GString) newer = file_get(f->directory, file_of(1, "log"));

    newer->str[strlen("cdcfslog")] = LOG_FORMAT_VERSION + 1;
    g_string_append(newer, "what would pass for a torn tail");
    file_put(f->directory, file_of(1, "log"), slice_of(newer));
    assert_null(log_open(f->directory, LOG_ID, &f->error));
    assert_int_equal(f->error.code, EPROTO);
    assert_contains(f->error.hint, "newer");
    assert_int_equal(size_of(f, 1, "log"), newer->len);
}

#define log_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        log_test(an_empty_transaction_takes_no_number),
        log_test(many_segments_read_back_also_after_reopening),
        log_test(huge_transactions_and_rows_read_back),
        log_test(seeks_agree_with_the_model_as_the_log_is_trimmed),
        log_test(seeks_beyond_the_next_to_come_are_refused),
        log_test(trimming_under_a_cursor_never_skips),
        log_test(a_cursor_notices_when_its_segment_grew_and_went),
        log_test(what_is_not_synced_is_never_seen_and_goes_with_its_writer),
        log_test(a_sync_wakes_watchers_and_tells_the_news_once),
        log_test(any_mix_of_writing_closing_and_trimming_matches_the_model),
        log_test(a_crash_at_any_byte_keeps_the_synced_part_and_can_go_on),
        log_test(a_crash_in_a_huge_transaction_drops_its_whole_blocks),
        log_test(damage_at_any_byte_names_the_segment),
        log_test(damage_in_compressed_and_indexed_blocks_names_the_segment),
        log_test(a_missing_or_foreign_segment_is_named),
        log_test(a_missing_index_is_rebuilt_as_it_was),
        log_test(a_cut_damaged_or_foreign_index_changes_nothing),
        log_test(an_index_that_lags_is_caught_up),
        log_test(a_newer_format_is_refused_untouched),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
