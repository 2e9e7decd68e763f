#include "core/publish/stamp.h"
#include "tests/unit/support.h"

static void reads_back(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {
        "ffffffffffffffff 1 0 0000000000000002 p1.a,m2 QUJD",
        "0000000000000001 9223372036854775807 1 00000000000000ab p1",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GString) written = g_string_new(NULL);
        struct stamp stamp;
        assert_true(stamp_parse(slice_of_text(texts[i]), &stamp));
        stamp_put(&stamp, written);
        assert_string_equal(written->str, texts[i]);
    }
}

static void refuses_other_text(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {
        "",          "1 1 1",      "1 a 1 1 p",  "1 1 2 1 p",
        "x 1 1 1 p", "1  1 1 1 p", "1 -1 1 1 p", "1 18446744073709551616 1 1 p",
    };
    struct stamp stamp;

    assert_false(stamp_parse((struct slice){0}, &stamp));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_false(stamp_parse(slice_of_text(texts[i]), &stamp));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_back),
        cmocka_unit_test(refuses_other_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
