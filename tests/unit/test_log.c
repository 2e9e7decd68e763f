/* Writing, reading, seeking and trimming a log. */
#include "tests/unit/log_model.h"

static bool ends_by(const struct mark *end, void *offset)
{
    return end->offset <= *(uint64_t *)offset;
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
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
