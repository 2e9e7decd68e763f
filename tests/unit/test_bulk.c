/* The bulk format. */
#include "tests/unit/support.h"

#include "core/model/bulk.h"

TEST(a_row_is_a_line_with_escapes)
{
    g_autoptr(GString) row = row_of("1", NULL, "", "\\N", "\\.", "\b\f\n\r\t\v\x01é");
    g_autoptr(GString) line = g_string_new(NULL);

    bulk_put_row(line, slice_of(row));
    assert_string_equal(line->str, "1\t\\N\t\t\\\\N\t\\\\.\t\\b\\f\\n\\r\\t\\v\x01é\n");
}

TEST(any_rows_come_back)
{
    enum {
        MOST_COLUMNS = 4,
        ROWS = 500
    };

    for (size_t columns = 0; columns <= MOST_COLUMNS; columns++) {
        g_autoptr(GString) rows = g_string_new(NULL);
        g_autoptr(GString) lines = g_string_new(NULL);
        g_autoptr(GString) taken = g_string_new(NULL);

        for (int i = 0; i < ROWS; i++) {
            size_t start = rows->len;

            for (size_t column = 0; column < columns; column++) {
                g_autofree char *text = random_text("\\\\Nnt.\b\f\n\r\t\v\x01é", i % 2 ? 4 : 40);
                g_autoptr(GString) value = row_of(random_below(5) > 0 ? text : NULL);
                bytes_put(rows, value->str, value->len);
            }
            bulk_put_row(lines, (struct slice){rows->str + start, rows->len - start});
        }
        struct reader in = reader_of(slice_of(lines));
        for (int i = 0; i < ROWS; i++) {
            assert_true(reader_has_more(&in));
            bulk_take_row(&in, columns, taken);
        }
        assert_false(reader_has_more(&in) || in.overrun);
        assert_true(g_string_equal(taken, rows));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_is_a_line_with_escapes),
        cmocka_unit_test(any_rows_come_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
