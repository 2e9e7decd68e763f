/* A log after a crash, or with damaged files. */
#include "tests/unit/log_model.h"

#include "core/log/segment.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <utime.h>

static void assert_blames(const struct fixture *f, unsigned segment)
{
    assert_int_equal(f->error.code, EIO);
    assert_contains(f->error.message, file_of(segment, "log"));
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

/* After a failed sync, Linux may hold as clean what the disk never got. */
TEST(a_tail_that_is_not_known_to_be_synced_is_written_again)
{
    struct fixture *f = *state;
    g_autofree char *path = g_build_filename(f->directory, file_of(1, "log"), NULL);
    struct stat file;

    write_transaction(f, 3, 10);
    sync_log(f);
    g_autoptr(GString) note = file_get(f->directory, "durable");

    write_transaction(f, 4, 10);
    sync_log(f);
    close_log(f);
    file_put(f->directory, "durable", slice_of(note));
    assert_int_equal(utime(path, &(struct utimbuf){0}), 0);
    open_log(f);
    assert_int_equal(stat(path, &file), 0);
    assert_int_not_equal(file.st_mtime, 0);
    assert_holds_what_was_synced(f);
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

/* As a store would hand it over. */
static int append_block(struct fixture *f, unsigned flags, bool ends_transaction)
{
    g_autoptr(GString) records = g_string_new(NULL);
    g_autoptr(GString) stored = g_string_new(NULL);
    struct block block = {flags, log_writer_offset(f->writer), log_writer_trx(f->writer),
                          .records = records};

    block_put_schema(&block, f->schemas[0]);

    size_t change = block_put_change(&block, 0, &(struct change){.op = OP_TRUNCATE});
    if (ends_transaction)
        block_mark_last(&block, change);
    block_pack(&block, 0, stored);
    return log_append_block(f->writer, slice_of(stored), 0, &f->error);
}

TEST(a_checkpoint_inside_a_transaction_is_refused)
{
    struct fixture *f = *state;

    f->writer = log_writer_open(f->log, &f->error);
    assert_int_equal(append_block(f, BLOCK_KEY | BLOCK_CHECKPOINT, true), 0);
    assert_int_equal(append_block(f, BLOCK_KEY | BLOCK_CHECKPOINT, false), -1);
    assert_int_equal(f->error.code, EBADMSG);
    assert_int_equal(state_of(f).end.offset, 2);
}

TEST(a_wrong_size_of_records_takes_no_memory)
{
    const size_t highest_byte_of_size = 15;
    struct block block = {.records = g_string_new(NULL)};
    g_autoptr(GString) stored = g_string_new(NULL);
    struct error error;

    g_string_printf(block.records, "%01000d", 0);
    block_pack(&block, 0, stored);
    stored->str[highest_byte_of_size] = 0x7f;
    block_seal(stored, 0);
    assert_int_equal(block_unpack(&block, stored, 0, &error), -1);
    assert_int_equal(error.code, EBADMSG);
    assert_in_range(block.records->allocated_len, 0, 1 << 20);
    g_string_free(block.records, TRUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        log_test(a_crash_at_any_byte_keeps_the_synced_part_and_can_go_on),
        log_test(a_crash_in_a_huge_transaction_drops_its_whole_blocks),
        log_test(a_tail_that_is_not_known_to_be_synced_is_written_again),
        log_test(damage_at_any_byte_names_the_segment),
        log_test(damage_in_compressed_and_indexed_blocks_names_the_segment),
        log_test(a_missing_or_foreign_segment_is_named),
        log_test(a_missing_index_is_rebuilt_as_it_was),
        log_test(a_cut_damaged_or_foreign_index_changes_nothing),
        log_test(an_index_that_lags_is_caught_up),
        log_test(a_newer_format_is_refused_untouched),
        log_test(a_checkpoint_inside_a_transaction_is_refused),
        cmocka_unit_test(a_wrong_size_of_records_takes_no_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
