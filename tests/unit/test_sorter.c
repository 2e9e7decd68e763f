#include "connectors/kafka/sorter.h"
#include "tests/unit/support.h"

enum {
    TOPICS = 3,
    PARTITIONS = 200 /* so that some share a chain */
};

static struct topic topics[TOPICS];
static unsigned added[TOPICS][PARTITIONS];
static unsigned taken[TOPICS][PARTITIONS];

/* Its key counts the partition's records. Every other one is a tombstone, and the rest are empty.
 */
static bool add_one(struct sorter *sorter)
{
    size_t topic = random_below(TOPICS);
    int partition = (int)random_below(PARTITIONS);
    unsigned number = added[topic][partition];
    struct slice key = {(const char *)&number, sizeof number};
    struct message message = {partition, key, {number % 2 ? NULL : "", 0}, {{"name", key}}, 1};
    bool has_room = sorter_add(sorter, &topics[topic], &message);

    added[topic][partition] += has_room;
    return has_room;
}

static int take(struct publisher *publisher G_GNUC_UNUSED, struct topic *topic,
                const struct message *message, struct error *error G_GNUC_UNUSED)
{
    unsigned number = taken[topic - topics][message->partition]++;
    struct slice key = {(const char *)&number, sizeof number};

    assert_true(slice_equal(message->key, key));
    assert_int_equal(message->value.data == NULL, number % 2);
    assert_int_equal(message->header_count, 1);
    assert_true(slice_equal(message->headers[0].value, key));
    return 0;
}

static int refuse(struct publisher *publisher G_GNUC_UNUSED, struct topic *topic G_GNUC_UNUSED,
                  const struct message *message G_GNUC_UNUSED, struct error *error)
{
    assert_int_equal(error->code, 0);
    return error_set(error, EIO, "refused");
}

TEST(each_partition_keeps_its_records_and_their_order)
{
    struct sorter *sorter = sorter_new();
    struct error error = {0};

    for (int round = 0; round < 3; round++) {
        while (add_one(sorter))
            assert_false(sorter_is_empty(sorter));
        assert_int_equal(sorter_drain(sorter, take, NULL, &error), 0);
        assert_true(sorter_is_empty(sorter));
        assert_memory_equal(added, taken, sizeof added);
    }
    assert_true(add_one(sorter) && add_one(sorter));
    assert_int_equal(sorter_drain(sorter, refuse, NULL, &error), -1);
    assert_true(sorter_is_empty(sorter));
    sorter_free(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_partition_keeps_its_records_and_their_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
