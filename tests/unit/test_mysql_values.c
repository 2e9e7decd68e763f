/* MySQL's values, as far as they need no server. Bytes are written in hex. */
#include "tests/unit/support.h"

#include "connectors/mysql/values/conversion.h"
#include "connectors/mysql/values/json_diff.h"
#include "connectors/mysql/values/layout.h"
#include "connectors/mysql/values/temporal.h"
#include "core/base/digits.h"
#include "core/base/real.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const struct client mysql = {.version = 80400};
static const struct client mariadb = {.version = 101100, .is_mariadb = true};

/* A table of one column, `c`, with the lists that its type needs. */
struct sample {
    const char *type;
    const char *details;
    const char *lists;
    const char *type_name;
    const char *value;
    const char *text; /* NULL if the value is malformed */
};

#define SIGNED "01 01 00"
#define UNSIGNED "01 01 80"
#define UTF8 "03 03 fcff00"
#define BINARY "02 01 3f"
#define LABELS "0a 01 2d 06 06 02 0161 02c3a9"

static const struct sample samples[] = {
    {"01", "", SIGNED, "tinyint", "80", "-128"},
    {"09", "", SIGNED, "mediumint", "feffff", "-2"},
    {"09", "", UNSIGNED, "mediumint unsigned", "feffff", "16777214"},
    {"08", "", SIGNED, "bigint", "0000000000000080", "-9223372036854775808"},
    {"08", "", UNSIGNED, "bigint unsigned", "ffffffffffffffff", "18446744073709551615"},
    {"0d", "", UNSIGNED, "year", "ff", "2155"},
    {"10", "01 01", "", "bit(9)", "0102", "258"},
    {"f6", "0e 04", SIGNED, "decimal(14,4)", "810dfb38d204d2", "1234567890.1234"},
    {"f6", "0e 04", SIGNED, "decimal(14,4)", "7ef204c72dfb2d", "-1234567890.1234"},
    {"f6", "02 02", SIGNED, "decimal(2,2)", "7f", "0.00"},
    {"f6", "02 02", SIGNED, "decimal(2,2)", "e4", NULL},
    {"04", "04", SIGNED, "float", "cdcccc3d", "0.1"},
    {"05", "08", SIGNED, "double", "000000000000f8bf", "-1.5"},
    {"0a", "", "", "date", "a0c60f", "2019-05-00"},
    {"13", "01", "", "time(1)", "7fffffce", "-00:00:00.5"},
    {"13", "00", "", "time", "4b9105", "-838:59:59"},
    {"12", "06", "", "datetime(6)", "fef3ff7efb0f423f", "9999-12-31 23:59:59.999999"},
    {"11", "02", "", "timestamp(2)", "0000000000", "0000-00-00 00:00:00+00"},
    {"11", "02", "", "timestamp(2)", "7fffffff0a", "2038-01-19 03:14:07.1+00"},
    {"07", "", "", "timestamp", "01000000", "1970-01-01 00:00:01+00"},
    {"0b", "", "", "time", "590a80", "-838:59:59"},
    {"0c", "", "", "datetime", "7787d105f15a0000", "9999-12-31 23:59:59"},
    {"fe", "ce fc", UTF8, "char(255)", "0300 c3a900", "é"},
    {"fe", "fe 03", BINARY, "binary(3)", "01 61", "\\x610000"},
    {"0f", "08 00", UTF8, "varchar(2)", "03 61ff62", "a\uf7ffb"},
    {"fc", "03", "02 01 36", "mediumtext", "060000 d83dde80d83d", "🚀\uf7d8\uf73d"},
    {"8c", "01", UTF8, "tinytext", "07 890a 4b4c840100", "aaaaaaaaaa"},
    {"8c", "01", UTF8, "tinytext", "07 890b 4b4c840100", NULL},
    {"8d", "00 01", BINARY, "varbinary(255)", "0200 00ff", "\\xff"},
    {"fe", "f7 01", LABELS, "enum('a','é')", "00", ""},
    {"fe", "f7 01", LABELS, "enum('a','é')", "03", NULL},
    {"fe", "f8 01", "0b 01 2d 05 06 02 0161 02c3a9", "set('a','é')", "03", "a,é"},
    {"ff", "04", "07 01 01", "point", "01000000 ab", "\\xab"},
    {"f2", "04", BINARY " 0d 01 01", "vector(1)", "04000000 0000803f", "\\x0000803f"},
    {"f5", "04", "", "json", "00000000", "null"},
    {"f5", "04", "", "json",
     "19000000 00 0100 1800 0b000100 020c00 61 0200 0c00 05ffff 0c0a00 010a",
     "{\"a\": [-1, \"\\n\"]}"},
    {"f5", "04", "", "json", "07000000 0f f6 04 0302 8132", "1.50"},
    {"f5", "04", "", "json", "05000000 0f 0f 02 cafe", "\"base64:type15:yv4=\""},
    {"f5", "04", "", "json", "09000000 0b 000000000000f87f", NULL},
};

static void put_hex(GString *out, const char *hex)
{
    for (; *hex != '\0'; hex += *hex == ' ' ? 1 : 2) {
        if (*hex != ' ')
            bytes_put_byte(out, 16 * g_ascii_xdigit_value(hex[0]) + g_ascii_xdigit_value(hex[1]));
    }
}

static GString *from_hex(const char *hex)
{
    GString *bytes = g_string_new(NULL);

    put_hex(bytes, hex);
    return bytes;
}

/* Every id that fits in two bytes has a collation, so that no server is asked. */
static int charsets_set_up(void **state)
{
    struct charsets *charsets = *state = charsets_new(NULL);

    for (unsigned id = 0; id <= UINT16_MAX; id++) {
        const char *name = id == 63 ? "binary" : id == 54 ? "utf16" : "utf8mb4";
        charsets_add(charsets, id, name, name, id == 63 ? 1 : 4, true);
    }
    return 0;
}

static int charsets_tear_down(void **state)
{
    charsets_free(*state);
    return 0;
}

static GString *map_of(const struct sample *sample)
{
    g_autoptr(GString) details = from_hex(sample->details);
    g_autofree char *hex = g_strdup_printf("01 %s %02zx %s 01 %s 04 02 0163", sample->type,
                                           details->len, sample->details, sample->lists);

    return from_hex(hex);
}

static GString *image_of(const struct sample *sample)
{
    GString *image = from_hex("00");

    put_hex(image, sample->value);
    return image;
}

static struct layout *parse(void **state, const char *hex, const struct client *server,
                            const struct definition *known, struct error *error)
{
    g_autoptr(GString) map = from_hex(hex);

    return layout_parse(slice_of(map), server, *state, known, error);
}

static void assert_row(struct layout *layout, const char *hex, const char *line)
{
    g_autoptr(GString) image = from_hex(hex);
    g_autoptr(GString) row = g_string_new(NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    struct reader in = reader_of(slice_of(image));
    struct error error = {0};

    assert_non_null(layout);
    assert_ok(layout_take_row(layout, &in, row, &error) == 0, &error);
    assert_false(reader_has_more(&in));
    for (in = reader_of(slice_of(row)); reader_has_more(&in); bytes_put_byte(found, '|')) {
        struct slice text = row_next(&in).text;
        bytes_put(found, text.data, text.length);
    }
    assert_string_equal(found->str, line);
    layout_free(layout);
}

/* Works on exact copies, so that a sanitizer sees any read beyond them. Returns an errno. */
static int decode(void **state, struct slice map, struct slice image, GString *row)
{
    g_autofree char *map_copy = g_memdup2(map.data, map.length);
    g_autofree char *image_copy = g_memdup2(image.data, image.length);
    struct reader in = reader_of((struct slice){image_copy, image.length});
    struct error error = {0};
    struct layout *layout =
        layout_parse((struct slice){map_copy, map.length}, &mysql, *state, NULL, &error);

    if (layout != NULL && layout_take_row(layout, &in, g_string_truncate(row, 0), &error) < 0)
        assert_int_equal(error.code, EBADMSG);
    layout_free(layout);
    return error.code;
}

TEST(each_type_has_its_name_and_its_text)
{
    foreach (sample, samples) {
        g_autoptr(GString) map = map_of(sample);
        g_autoptr(GString) image = image_of(sample);
        g_autoptr(GString) row = g_string_new(NULL);
        struct error error = {0};
        struct layout *layout = layout_parse(slice_of(map), &mysql, *state, NULL, &error);

        assert_ok(layout != NULL, &error);
        g_autofree char *type_name = field_type_name(fields_at(layout->fields, 0));
        layout_free(layout);
        assert_string_equal(type_name, sample->type_name);
        if (decode(state, slice_of(map), slice_of(image), row) !=
            (sample->text != NULL ? 0 : EBADMSG))
            fail_msg("%s is misjudged as a %s", sample->value, type_name);
        if (sample->text != NULL)
            assert_string_equal(row->str + 1, sample->text);
    }
}

TEST(the_servers_count_other_columns_in_their_lists)
{
    const struct client early = {.version = 80021};
    struct error error = {0};

    /* year, tinyint unsigned, tinyint */
    assert_row(parse(state, "03 0d0101 00 00 0101c0 0406 016101620163", &mysql, NULL, &error),
               "00 01ffff", "1901|255|-1|");
    assert_row(parse(state, "03 0d0101 00 00 010180 0406 016101620163", &early, NULL, &error),
               "00 01ffff", "1901|255|-1|");
    /* geometry, tinytext */
    assert_row(parse(state, "02 fffc 020401 01 03012d 070100 0404 01610162", &mysql, NULL, &error),
               "01 0161", "|a|");
    assert_row(
        parse(state, "02 fffc 020401 01 03023f2d 070100 0404 01610162", &mariadb, NULL, &error),
        "01 0161", "|a|");
}

TEST(what_the_log_does_not_say_is_never_guessed)
{
    const char *old_time = "01 0b 00 00 04020163";
    struct definition known = {.fields = fields_new()};
    struct error error = {0};

    assert_null(parse(state, "01 03 00 00 010100", &mysql, NULL, &error));
    assert_int_equal(error.code, ENODATA);
    assert_null(parse(state, "01 03 00 00 04020163", &mysql, NULL, &error));
    assert_int_equal(error.code, ENODATA);
    assert_null(parse(state, "01 63 00 00 04020163", &mysql, NULL, &error));
    assert_int_equal(error.code, ENOTSUP);
    assert_null(parse(state, old_time, &mariadb, NULL, &error));
    assert_contains(error.hint, "mysql56_temporal_format");
    fields_add(known.fields, &(struct field){.name = "c", .type = FIELD_TIME, .scale = 1});
    assert_row(parse(state, old_time, &mariadb, &known, &error), "00 01cce05b", "-00:00:00.5|");
    g_array_unref(known.fields);
}

/* Stays clear of the mark of a packed number that is longer than two bytes. */
static void mutate(GString *bytes)
{
    static const unsigned char likely[] = {0, 1, 2, 3, 4, 8, 0x0c, 0x0f, 0x7f, 0x80, 0xfc, 0xff};

    for (unsigned count = 1 + random_below(3); count > 0; count--)
        bytes->str[random_below((unsigned)bytes->len)] =
            (char)(random_below(2) > 0 ? random_item(likely) : random_below(0xfd));
}

static bool is_utf8(struct slice text)
{
    const char *end;

    while (!g_utf8_validate_len(text.data, text.length, &end)) {
        if (*end != '\0')
            return false;
        text = (struct slice){end + 1, text.length - (size_t)(end + 1 - text.data)};
    }
    return true;
}

TEST(truncations_fail_and_mutations_give_utf8_or_fail)
{
    g_autoptr(GString) row = g_string_new(NULL);

    foreach (sample, samples) {
        g_autoptr(GString) map = map_of(sample);
        g_autoptr(GString) image = image_of(sample);

        for (size_t i = 0; i < map->len; i++)
            assert_int_not_equal(decode(state, (struct slice){map->str, i}, slice_of(image), row),
                                 0);
        for (size_t i = 0; i < image->len; i++)
            assert_int_equal(decode(state, slice_of(map), (struct slice){image->str, i}, row),
                             EBADMSG);
        for (int i = 0; i < 2000; i++) {
            g_autoptr(GString) other_map = map_of(sample);
            g_autoptr(GString) other_image = image_of(sample);
            mutate(i % 2 == 0 ? other_map : other_image);
            if (decode(state, slice_of(other_map), slice_of(other_image), row) == 0) {
                struct reader in = reader_of(slice_of(row));
                assert_true(is_utf8(row_next(&in).text) && !in.overrun);
            }
        }
    }
}

/* {"a": [-1, "\n"]} */
#define DOCUMENT "00 0100 1800 0b000100 020c00 61 0200 0c00 05ffff 0c0a00 010a"

static const struct {
    char operation;
    const char *path;
    const char *text; /* with the value `true`; NULL if it does not fit */
} changes[] = {
    {0, "$.a[1]", "{\"a\": [-1, true]}"},
    {0, "$.a[last-1]", "{\"a\": [true, \"\\n\"]}"},
    {1, "$.a[7]", "{\"a\": [-1, \"\\n\", true]}"},
    {1, "$.\"\\\"\\u0001\"", "{\"a\": [-1, \"\\n\"], \"\\\"\\u0001\": true}"},
    {1, "$.A", "{\"A\": true, \"a\": [-1, \"\\n\"]}"},
    {2, "$.a[last]", "{\"a\": [-1]}"},
    {2, "$.a", "{}"},
    {0, "$.b", NULL},
    {2, "$.a[2]", NULL},
    {2, "$", NULL},
    {3, "$.a", NULL},
    {1, "$.a.b", NULL},
};

TEST(differences_apply_to_the_old_document_or_fail)
{
    foreach (change, changes) {
        for (int i = 0; i < 2000; i++) {
            g_autoptr(GString) document = from_hex(DOCUMENT);
            g_autoptr(GString) difference = g_string_new_len(&change->operation, 1);
            g_autoptr(GString) text = g_string_new(NULL);

            bytes_put_text(difference, change->path);
            put_hex(difference, change->operation == 2 ? "" : "02 0401");
            if (i > 0)
                mutate(i % 2 == 0 ? document : difference);
            bool fits = json_print_changed(text, slice_of(document), slice_of(difference));
            assert_in_range(text->len, 0, 1000);
            if (i == 0)
                assert_string_equal(fits ? text->str : "",
                                    change->text != NULL ? change->text : "");
        }
    }
}

/* Arrays within arrays. All `width` members of each lead to the same bytes. */
static bool prints_nested(unsigned depth, unsigned width)
{
    g_autoptr(GString) document = from_hex("02");
    g_autoptr(GString) text = g_string_new(NULL);
    const unsigned level_size = 4 + 3 * width;

    for (unsigned left = depth - 1; left > 0; left--) {
        unsigned size = left * level_size + 4;
        bytes_put(document, (unsigned char[]){width, 0, size & 0xff, size >> 8}, 4);
        for (unsigned i = 0; i < width; i++)
            bytes_put(document, (unsigned char[]){2, level_size, 0}, 3);
    }
    put_hex(document, "0000 0400");
    return json_print_changed(text, slice_of(document), text_slice(""));
}

TEST(a_document_takes_no_more_stack_and_time_than_a_real_one)
{
    assert_true(prints_nested(100, 1));
    assert_false(prints_nested(101, 1));
    assert_false(prints_nested(90, 2));
}

TEST(reals_are_spelled_as_postgres_and_as_json_spell_them)
{
    static const struct {
        double number;
        const char *as_double;
        const char *as_float;
        const char *in_json;
    } reals[] = {
        {-0.0, "-0", "-0", "-0.0"},
        {100000, "100000", "100000", "100000.0"},
        {1e6, "1000000", "1e+06", "1000000.0"},
        {1e15, "1e+15", "1e+15", "1e15"},
        {1234567890123456.8, "1.2345678901234568e+15", "1.234568e+15", "1234567890123456.8"},
        {0.0001, "0.0001", "0.0001", "0.0001"},
        {-1.5e-5, "-1.5e-05", "-1.5e-05", "-0.000015"},
        {1e-16, "1e-16", "1e-16", "1e-16"},
        {1.4e-45, "1.4e-45", "1e-45", "1.4e-45"},
        {5e-324, "5e-324", "0", "5e-324"},
    };
    char text[SHORT_TEXT_MAX];

    foreach (real, reals) {
        *real_write_double(text, real->number) = '\0';
        assert_string_equal(text, real->as_double);
        *real_write_float(text, (float)real->number) = '\0';
        assert_string_equal(text, real->as_float);
        *real_write_json(text, real->number) = '\0';
        assert_string_equal(text, real->in_json);
    }
}

static bool reads_back(const char *text, double number, bool is_float)
{
    return (is_float ? strtof(text, NULL) : strtod(text, NULL)) == number;
}

/* printf rounds to the nearest. Where that reads back, the text must be just that number. */
static void assert_shortest(double number, bool is_float)
{
    char text[SHORT_TEXT_MAX];
    char printed[SHORT_TEXT_MAX];
    int count = 0;

    if (!isfinite(number) || number == 0)
        return;
    *(is_float ? real_write_float(text, (float)number) : real_write_double(text, number)) = '\0';
    assert_true(reads_back(text, number, is_float));
    const char *first = text + strspn(text, "-0.");
    for (int i = 0, seen = 0; first[i] != '\0' && first[i] != 'e'; i++) {
        seen += first[i] != '.';
        count = first[i] > '0' ? seen : count;
    }
    (void)snprintf(printed, sizeof printed, "%.*e", MAX(count - 2, 0), number);
    if (count > 1 && reads_back(printed, number, is_float))
        fail_msg("%s is longer than %s", text, printed);
    (void)snprintf(printed, sizeof printed, "%.*e", count - 1, number);
    if (reads_back(printed, number, is_float) && strtold(printed, NULL) != strtold(text, NULL))
        fail_msg("%s is further off than %s", text, printed);
}

TEST(reals_have_the_fewest_and_nearest_digits_that_read_back)
{
    for (int exponent = -1074; exponent < 1024; exponent++) {
        assert_shortest(ldexp(1, exponent), false);
        assert_shortest(ldexpf(1, exponent), true);
        assert_shortest(ldexp(1 + random_below(1000), exponent), false);
        assert_shortest(ldexpf((float)(1 + random_below(1000)), exponent), true);
    }
    for (int i = 0; i < 50000; i++) {
        char bytes[sizeof(double) + sizeof(float)];
        foreach (byte, bytes)
            *byte = (char)random_below(256);
        struct reader in = reader_of((struct slice){bytes, sizeof bytes});
        assert_shortest(real_take_double(&in), false);
        assert_shortest(real_take_float(&in), true);
    }
}

TEST(timestamps_fall_on_the_calendars_days)
{
    for (time_t seconds = 1; seconds <= UINT32_MAX; seconds += 86399) {
        uint32_t bytes = GUINT32_TO_BE((uint32_t)seconds);
        struct reader in = reader_of((struct slice){(char *)&bytes, sizeof bytes});
        struct moment moment = moment_take(&in, FIELD_TIMESTAMP, 0);
        char text[SHORT_TEXT_MAX];
        char expected[SHORT_TEXT_MAX];

        *moment_write(text, &moment, FIELD_TIMESTAMP) = '\0';
        (void)strftime(expected, sizeof expected, "%F %T+00", gmtime(&seconds));
        assert_string_equal(text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_has_its_name_and_its_text),
        cmocka_unit_test(the_servers_count_other_columns_in_their_lists),
        cmocka_unit_test(what_the_log_does_not_say_is_never_guessed),
        cmocka_unit_test(truncations_fail_and_mutations_give_utf8_or_fail),
        cmocka_unit_test(differences_apply_to_the_old_document_or_fail),
        cmocka_unit_test(a_document_takes_no_more_stack_and_time_than_a_real_one),
        cmocka_unit_test(reals_are_spelled_as_postgres_and_as_json_spell_them),
        cmocka_unit_test(reals_have_the_fewest_and_nearest_digits_that_read_back),
        cmocka_unit_test(timestamps_fall_on_the_calendars_days),
    };

    return cmocka_run_group_tests(tests, charsets_set_up, charsets_tear_down);
}
