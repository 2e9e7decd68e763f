#include "core/share/group_note.h"
#include "core/share/membership.h"
#include "core/share/terms.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void group_is_at_the_furthest_after_the_latest_seek_in_any_order(void **state G_GNUC_UNUSED)
{
    static const struct group_note notes[] = {
        {.epoch = 3, .bookmark = {.offset = 90, .read_since_seek = 95}},
        {.epoch = 8, .bookmark = {.offset = 50, .wants_snapshot = 1}},
        {.epoch = 8, .bookmark = {.offset = 42, .read_since_seek = 44}},
        {.epoch = 8, .bookmark = {.offset = 41, .read_since_seek = 47}},
    };
    const size_t count = G_N_ELEMENTS(notes);

    for (size_t first = 0; first < count; first++) {
        for (size_t step = 1; step < count; step += 2) {
            struct group_note merged = notes[first];
            for (size_t i = 1; i < count; i++)
                group_note_merge(&merged, &notes[(first + i * step) % count]);
            assert_int_equal(merged.epoch, 8);
            assert_int_equal(merged.bookmark.offset, 42);
            assert_int_equal(merged.bookmark.read_before_seek, 95);
            assert_int_equal(merged.bookmark.read_since_seek, 47);
            assert_false(merged.bookmark.wants_snapshot);
        }
    }
}

static char *terms_for(const char *text, const char *url)
{
    static const struct config_key keys[] = {
        {"tables", CONFIG_LIST, .fallback = "*"}, {.name = "url"}, {.name = "own"}, {0}};
    struct error error;
    g_autoptr(config_ref_t) config = config_parse(text, keys, &error);
    g_autoptr(config_ref_t) connection = config_parse(url, keys, &error);

    return terms_of(config, keys, (const char *const[]){"own", NULL}, connection);
}

static void terms_ignore_layout_and_logins(void **state G_GNUC_UNUSED)
{
    g_autofree char *one = terms_for("tables = a,b\nown = 1", "url = x://ann:pw@db/shop?ssl=1");
    g_autofree char *same = terms_for("# hi\ntables = a\ntables = b", "url = x://db/shop");
    g_autofree char *other = terms_for("tables = a,b", "url = x://db/mall");
    struct error error;

    assert_string_equal(one, same);
    assert_int_equal(terms_check(other, one, NULL, &error), -1);
    assert_non_null(strstr(error.message, "`url` differs"));
    assert_int_equal(terms_check(other, one, other, &error), -1);
    assert_int_equal(terms_check(other, one, one, &error), 0);
}

static void topic_is_trimmed_only_to_a_base_before_the_log(void **state G_GNUC_UNUSED)
{
    g_auto(membership_t) membership = {.bases = g_array_new(FALSE, FALSE, sizeof(struct base))};

    membership_add_base(&membership, (struct base){.position = 2, .offset = 10});
    membership_add_base(&membership, (struct base){.position = 30, .offset = 20});
    membership_add_base(&membership, (struct base){.position = 40, .offset = 20});
    assert_int_equal(membership_pass_bases(&membership, 5), 0);
    assert_int_equal(membership_pass_bases(&membership, 19), 2);
    assert_int_equal(membership_pass_bases(&membership, 20), 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(group_is_at_the_furthest_after_the_latest_seek_in_any_order),
        cmocka_unit_test(terms_ignore_layout_and_logins),
        cmocka_unit_test(topic_is_trimmed_only_to_a_base_before_the_log),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
