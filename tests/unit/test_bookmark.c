/* A group's durable offset, and its two slots. */
#include "tests/unit/support.h"

#include "core/channel/bookmark.h"

#include <unistd.h>

static struct bookmark nth_bookmark(uint64_t n)
{
    /* Offsets go down, as after seeks, so that only the version tells which is newer. */
    return (struct bookmark){1000 - n, 2 * n, 3 * n, n % 2, .version = n};
}

static void create(const char *directory)
{
    struct error error;

    assert_ok(bookmark_create(directory, nth_bookmark(0).offset, &error) == 0, &error);
}

static int open_for_saving(const char *directory)
{
    struct error error;
    int fd = bookmark_open(directory, &error);

    assert_ok(fd >= 0, &error);
    return fd;
}

/* Closes the descriptor. */
static void save(int fd, uint64_t n)
{
    struct bookmark bookmark = nth_bookmark(n);
    struct error error;

    assert_ok(bookmark_save(fd, &bookmark, &error) == 0, &error);
    close(fd);
}

static void assert_loads(const char *directory, uint64_t n)
{
    struct bookmark expected = nth_bookmark(n);
    struct bookmark found;
    struct error error;

    assert_ok(bookmark_load(directory, &found, &error) == 0, &error);
    assert_memory_equal(&found, &expected, sizeof found);
}

TEST(the_latest_save_is_loaded)
{
    create(*state);
    assert_loads(*state, 0);
    for (uint64_t n = 1; n < 5; n++) {
        save(open_for_saving(*state), n);
        assert_loads(*state, n);
    }
}

TEST(a_save_needs_no_space_and_if_torn_leaves_the_one_before)
{
    create(*state);
    for (uint64_t n = 1; n < 5; n++) {
        g_autoptr(GString) old = file_get(*state, "offset");

        save(open_for_saving(*state), n);
        g_autoptr(GString) new = file_get(*state, "offset");
        assert_int_equal(new->len, old->len);
        for (size_t i = 0; i < new->len; i++) {
            if (old->str[i] == new->str[i])
                continue;
            file_put(*state, "offset", slice_of(old));
            assert_loads(*state, n - 1);
            old->str[i] = new->str[i];
        }
        file_put(*state, "offset", slice_of(new));
    }
}

TEST(a_late_save_does_not_reach_a_new_group_of_the_same_name)
{
    create(*state);
    int fd = open_for_saving(*state);

    create(*state);
    save(fd, 1);
    assert_loads(*state, 0);
}

TEST(without_a_good_slot_no_offset_is_guessed)
{
    struct bookmark bookmark;
    struct error error;

    assert_int_equal(bookmark_load(*state, &bookmark, &error), -1);
    for (size_t place = 0; place < sizeof bookmark; place++) {
        create(*state);
        file_flip_bit(*state, "offset", place);
        assert_int_equal(bookmark_load(*state, &bookmark, &error), -1);
        assert_int_equal(error.code, EIO);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        directory_test(the_latest_save_is_loaded),
        directory_test(a_save_needs_no_space_and_if_torn_leaves_the_one_before),
        directory_test(a_late_save_does_not_reach_a_new_group_of_the_same_name),
        directory_test(without_a_good_slot_no_offset_is_guessed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
