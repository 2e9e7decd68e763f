/* Weighing bags of rows that outgrow the memory. */
#include "tests/unit/support.h"

#include "core/verify/balance.h"

enum {
    ROWS = 200000,
    ODD_ONE = 1000, /* every such row differs */
};

struct totals {
    uint64_t keys;
    uint64_t notes;
    int64_t on_source;
    int64_t on_target;
};

static int count(void *data, const struct weight *weights, size_t length,
                 struct error *error G_GNUC_UNUSED)
{
    struct totals *totals = data;

    totals->keys++;
    totals->notes += weights->is_note;
    for (size_t i = 0; i < length; i++) {
        assert_int_equal(weights[i].key, weights->key);
        totals->on_source += MAX(weights[i].count, 0);
        totals->on_target += MAX(-weights[i].count, 0);
    }
    return 0;
}

/* A row's key is its number times `spread`. */
static struct totals weigh(const char *directory, uint64_t spread)
{
    struct balance *balance = balance_new(NULL, directory);
    struct totals totals = {0};
    struct error error;

    for (uint64_t n = 0; n < ROWS; n++)
        assert_ok(balance_add(balance, (struct weight){n * spread, n, .count = 1}, &error) == 0,
                  &error);
    for (uint64_t n = 0; n < ROWS; n++) {
        struct weight weight = {n * spread, n % ODD_ONE == 0 ? ~n : n, .count = -1};
        assert_ok(balance_add(balance, weight, &error) == 0, &error);
    }
    assert_ok(balance_add(balance, (struct weight){.is_note = true}, &error) == 0, &error);
    assert_ok(balance_settle(balance, count, &totals, &error) == 0, &error);
    balance_free(balance);
    assert_int_equal(totals.notes, 1);
    assert_int_equal(totals.on_source, ROWS / ODD_ONE);
    assert_int_equal(totals.on_target, ROWS / ODD_ONE);
    return totals;
}

static void only_the_rows_that_differ_are_left(void **directory)
{
    assert_int_equal(weigh(*directory, 0x9e3779b97f4a7c15).keys, ROWS / ODD_ONE);
}

static void all_rows_may_have_one_key(void **directory)
{
    assert_int_equal(weigh(*directory, 0).keys, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        directory_test(only_the_rows_that_differ_are_left),
        directory_test(all_rows_may_have_one_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
