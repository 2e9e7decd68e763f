/* Reading seek targets. */
#include "tests/unit/support.h"

#include "core/channel/seek.h"

/* 2027-01-02T08:00:00Z */
#define NOW INT64_C(1798876800000000)

static struct seek_target parse(const char *text)
{
    struct seek_target target;
    struct error error;

    assert_ok(seek_parse(text, NOW, &target, &error) == 0, &error);
    return target;
}

TEST(words_numbers_and_positions)
{
    static const struct {
        const char *text;
        struct seek_target target;
    } examples[] = {
        {"earliest", {.kind = SEEK_TO_EARLIEST}},
        {"Latest", {.kind = SEEK_TO_LATEST}},
        {"snapshot", {.kind = SEEK_TO_SNAPSHOT}},
        {"42", {SEEK_TO_OFFSET, .number = 42}},
        {"20270102", {SEEK_TO_OFFSET, .number = 20270102}},
        {"trx:17", {SEEK_TO_TRX, .number = 17}},
        {"TRX: 17", {SEEK_TO_TRX, .number = 17}},
        {"position:0/16B3748", {SEEK_TO_POSITION, .position = "0/16B3748"}},
    };

    foreach (example, examples) {
        struct seek_target target = parse(example->text);

        assert_int_equal(target.kind, example->target.kind);
        assert_int_equal(target.number, example->target.number);
        assert_string_equal(target.position, example->target.position);
    }
}

TEST(times_are_utc_whatever_the_local_zone)
{
    static const struct {
        const char *text;
        int64_t time;
    } examples[] = {
        {"2027-01-02T08:00:00Z", NOW},
        {"2027-01-02 08:00", NOW},
        {"2027/1/2 8:00 utc", NOW},
        {"2027-01-02", NOW - 8 * G_TIME_SPAN_HOUR},
        {"2027-01-02T13:30:00+05:30", NOW},
        {"2027-01-02 06:00:00-02", NOW},
        {"1960-01-01", 0},
        {"@1798876800", NOW},
        {"@1798876800.25", NOW + 250000},
        {"@1798876800.123456789", NOW + 123456},
        {"-10m", NOW - 10 * G_TIME_SPAN_MINUTE},
        {"-99999d", 0},
    };

    g_setenv("TZ", "EST5", TRUE);
    foreach (example, examples) {
        struct seek_target target = parse(example->text);

        assert_int_equal(target.kind, SEEK_TO_TIME);
        assert_int_equal(target.number, example->time);
    }
}

/* A microsecond too late would skip that event. */
TEST(the_time_of_an_event_is_read_exactly)
{
    for (int i = 0; i < 500; i++) {
        unsigned second = random_below(60);
        unsigned fraction = random_below(G_USEC_PER_SEC);
        g_autofree char *text = g_strdup_printf("2027-01-02T08:00:%02u.%06uZ", second, fraction);

        assert_int_equal(parse(text).number, NOW + second * G_TIME_SPAN_SECOND + fraction);
    }
}

TEST(what_is_not_a_place_is_refused)
{
    g_autofree char *too_long = g_strdup_printf("position:%0*d", POSITION_SIZE, 0);
    const char *const texts[] = {
        "",
        "early",
        "-10",
        "10m",
        "1.5",
        "4 2",
        "trx:",
        "trx:-1",
        "@",
        "@1.2x",
        "@-1",
        "@1798876800000",
        "2027-02-30",
        "2027-13-01",
        "01/02/2027",
        "08:00",
        "2027-01-02 25:00",
        "2027-01-02 08:00 CET",
        too_long,
    };
    struct seek_target target;
    struct error error;

    foreach (text, texts) {
        if (seek_parse(*text, NOW, &target, &error) == 0)
            fail_msg("\"%s\" is accepted", *text);
        assert_int_equal(error.code, EINVAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_numbers_and_positions),
        cmocka_unit_test(times_are_utc_whatever_the_local_zone),
        cmocka_unit_test(the_time_of_an_event_is_read_exactly),
        cmocka_unit_test(what_is_not_a_place_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
