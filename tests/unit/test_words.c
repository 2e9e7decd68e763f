/* Numbers, sizes, durations and near misses. */
#include "tests/unit/support.h"

#include "core/base/words.h"

struct quantity {
    const char *text;
    uint64_t value;
};

typedef int parser(const char *text, uint64_t *value, struct error *error);

static void assert_reads(parser *parse, const struct quantity *quantity)
{
    struct error error;
    uint64_t value;

    assert_ok(parse(quantity->text, &value, &error) == 0, &error);
    assert_int_equal(value, quantity->value);
}

static void assert_refuses(parser *parse, const char *text)
{
    struct error error;
    uint64_t value;

    if (parse(text, &value, &error) == 0)
        fail_msg("\"%s\" is accepted", text);
    assert_int_equal(error.code, EINVAL);
    assert_contains(error.message, text);
}

TEST(a_number_is_digits_only)
{
    static const char *const bad[] = {
        "", "-1", "+1", " 1", "1 ", "1.0", "0x10", "1e3", "9223372036854775808"};
    uint64_t number;

    assert_true(words_to_number("010", &number) && number == 10);
    assert_true(words_to_number("9223372036854775807", &number) && number == INT64_MAX);
    foreach (text, bad)
        assert_false(words_to_number(*text, &number));
}

TEST(sizes)
{
    static const struct quantity good[] = {
        {"0", 0},          {"512", 512},           {"1k", 1024},
        {"64M", 64 << 20}, {"10 GB", 10ULL << 30}, {"2T", 2ULL << 40},
    };
    static const char *const bad[] = {"", "M", "-1M", "1.5G", "1X", "1M1", "8388608T", "16777216T"};

    foreach (size, good)
        assert_reads(words_to_size, size);
    foreach (text, bad)
        assert_refuses(words_to_size, *text);
}

TEST(durations)
{
    static const struct quantity good[] = {
        {"0", 0},           {"500ms", 500000},    {"30s", 30000000},
        {"10m", 600000000}, {"24H", 86400000000}, {"7 d", 604800000000},
    };
    static const char *const bad[] = {"", "10", "s", "-1s", "1.5h", "1h30m", "1w", "999999999d"};

    foreach (duration, good)
        assert_reads(words_to_duration, duration);
    foreach (text, bad)
        assert_refuses(words_to_duration, *text);
}

TEST(an_unknown_word_gets_the_nearest)
{
    static const char *const misses[][2] = {
        {"strat", "mean \"start\""}, {"STOPP", "mean \"stop\""}, {"retsart", "mean \"restart\""}};
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autofree char *endless = g_strnfill(5000, 'x');
    struct error error;

    assert_int_equal(words_unknown("verb", "go", known, &error), -1);
    assert_string_equal(error.hint, "there is no verb here");
    g_ptr_array_add(known, "start");
    g_ptr_array_add(known, "stop");
    g_ptr_array_add(known, "restart");
    foreach (miss, misses) {
        words_unknown("verb", (*miss)[0], known, &error);
        assert_int_equal(error.code, EINVAL);
        assert_contains(error.hint, (*miss)[1]);
    }
    words_unknown("verb", endless, known, &error);
    assert_contains(error.hint, "start, stop, restart");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_digits_only),
        cmocka_unit_test(sizes),
        cmocka_unit_test(durations),
        cmocka_unit_test(an_unknown_word_gets_the_nearest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
