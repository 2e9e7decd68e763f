/* Places in a binlog, sets of GTIDs, a channel's progress, what waits for a commit, and URLs. */
#include "tests/unit/support.h"

#include "connectors/mysql/binlog/unpack.h"
#include "connectors/mysql/source/prepared.h"
#include "connectors/mysql/url.h"

#include <zstd.h>

#define UUID "3e11fa47-71ca-11e1-9e33-c80aa9429562"

static struct coordinates place_of(const char *text)
{
    struct coordinates place;

    assert_true(coordinates_parse(text, &place));
    return place;
}

TEST(coordinates_keep_their_text_and_their_order)
{
    static const char *const ascending[] = {
        "binlog.000001:4",  "binlog.000001:4294967300", "a%20b%3A%40.000002:9", "binlog.999999:10",
        "binlog.1000000:4", "binlog.000001:4@2",        "binlog.000001:4@10"};
    static const char *const others[] = {"",          "0/16B3748",   "binlog:4",    "binlog.1",
                                         "binlog.1:", "binlog.1:-4", "binlog.1:4x", "binlog.1:4@",
                                         "%zz.1:4"};
    struct coordinates place;
    char text[POSITION_SIZE];

    foreach (one, ascending) {
        place = place_of(*one);
        assert_string_equal(coordinates_format(&place, text), *one);
        foreach (other, ascending) {
            struct coordinates second = place_of(*other);
            assert_int_equal(coordinates_compare(&place, &second), (one > other) - (one < other));
        }
    }
    foreach (other, others)
        assert_false(coordinates_parse(*other, &place));
}

/* Sends an event that ends there. Its header says so modulo 4 GiB, or with `is_told` false not at
 * all. The server may have left out events before it. */
static void send_event(struct binlog *binlog, uint64_t end, bool is_told)
{
    static unsigned char bytes[100] = {[4] = BINLOG_XID, [9] = sizeof bytes};
    struct raw_event raw = {.bytes = {(char *)bytes, sizeof bytes}};
    struct binlog_event event;
    struct error error;

    memcpy(bytes + 13, &(uint32_t){GUINT32_TO_LE(is_told ? (uint32_t)end : 0)}, sizeof(uint32_t));
    assert_int_equal(binlog_take(binlog, &raw, &event, &error), 1);
    assert_int_equal(binlog->position.offset, end);
}

TEST(f30_a_position_passes_4_gib_and_a_resume_starts_below)
{
    const uint64_t wrap = 1ULL << 32;
    const uint64_t ends[] = {wrap - 100,      wrap,         wrap + 100, wrap + 700,
                             wrap + wrap / 2, 2 * wrap + 40};
    struct binlog binlog = {.position = place_of("binlog.000001:500")};
    g_auto(progress_t)
        progress = {.origin = "1", .identity = "a", .gtids = gtids_new(true), .is_mariadb = true};
    g_auto(progress_t) resumed;
    struct checkpoint checkpoint;
    struct anchor again = {0};

    send_event(&binlog, 600, true);
    binlog_anchor(&binlog, &progress.anchor);
    foreach (end, ends)
        send_event(&binlog, *end, true);
    send_event(&binlog, 2 * wrap + 140, false);
    binlog_anchor(&binlog, &progress.anchor);
    progress.position = binlog.position;
    progress_format(&progress, &checkpoint);
    assert_string_equal(checkpoint.position, "binlog.000001:8589934732");

    assert_true(progress_parse(&checkpoint, &resumed));
    assert_int_equal(resumed.anchor.offset, 500);
    binlog.position.offset = resumed.anchor.offset;
    send_event(&binlog, 600, true);
    binlog_anchor(&binlog, &again);
    assert_int_equal(again.hash, resumed.anchor.hash);
    foreach (end, ends) {
        send_event(&binlog, *end, true);
        assert_true(coordinates_compare(&binlog.position, &resumed.position) < 0);
    }
    send_event(&binlog, 2 * wrap + 140, false);
    assert_int_equal(coordinates_compare(&binlog.position, &resumed.position), 0);
}

enum {
    SOURCES = 3,
    NUMBERS = 24
};

static struct gtid gtid_of(unsigned source, unsigned number)
{
    struct gtid gtid = {.source.uuid = {source / 2}, .number = number};

    g_strlcpy(gtid.source.tag, source % 2 == 1 ? "tag" : "", sizeof gtid.source.tag);
    return gtid;
}

/* `model` gets a bit for each number. */
static struct gtids *random_set(unsigned most, uint32_t model[SOURCES])
{
    struct gtids *set = gtids_new(false);

    for (unsigned left = random_below(most); left > 0; left--) {
        unsigned source = random_below(SOURCES);
        struct gtid gtid = gtid_of(source, 1 + random_below(NUMBERS));
        gtids_add(set, &gtid);
        model[source] |= 1U << gtid.number;
    }
    return set;
}

static char *text_of(const struct gtids *set)
{
    GString *text = g_string_new(NULL);

    gtids_format(set, text);
    return g_string_free(text, FALSE);
}

static void assert_text(const struct gtids *set, const char *expected)
{
    g_autofree char *text = text_of(set);

    assert_string_equal(text, expected);
}

TEST(mysql_sets_behave_as_sets_of_numbers)
{
    for (int round = 0; round < 2000; round++) {
        uint32_t models[2][SOURCES] = {0};
        g_autoptr(gtids_t) large = random_set(200, models[0]);
        g_autoptr(gtids_t) small = random_set(8, models[1]);
        g_autofree char *text = text_of(large);
        g_autoptr(gtids_t) parsed = gtids_parse(false, text);
        bool includes = true;
        for (unsigned source = 0; source < SOURCES; source++) {
            includes &= (models[1][source] & ~models[0][source]) == 0;
            for (unsigned number = 0; number <= NUMBERS + 1; number++) {
                struct gtid gtid = gtid_of(source, number);
                assert_int_equal(gtids_have(parsed, &gtid), models[0][source] >> number & 1);
            }
        }
        assert_int_equal(gtids_include(large, small), includes);
        assert_true(gtids_include(large, parsed) && gtids_include(parsed, large));
    }
}

TEST(sets_are_read_as_the_servers_spell_them)
{
    g_autoptr(gtids_t) mysql = gtids_parse(false, UUID ":7:1-5:6:a_1:3,\n" UUID ":9");
    g_autoptr(gtids_t) mariadb = gtids_parse(true, "0-1-5,4294967295-7-18446744073709551614,0-2-9");
    g_autoptr(gtids_t) rival = gtids_parse(true, "0-3-9");
    g_autoptr(gtids_t) met = gtids_parse(true, "0-2-9,1-1-1");

    assert_text(mysql, UUID ":1-7:9," UUID ":a_1:3");
    assert_true(gtids_include(mariadb, rival));
    assert_false(gtids_include(mariadb, met));
    gtids_strike(mariadb, rival);
    assert_text(mariadb, "0-2-9,4294967295-7-18446744073709551614");
    gtids_strike(mariadb, met);
    assert_text(mariadb, "4294967295-7-18446744073709551614");
    assert_null(gtids_parse(false, "0-1-5"));
    assert_null(gtids_parse(true, UUID ":1"));
}

TEST(any_bytes_can_be_read_as_gtids)
{
    static const enum binlog_type types[] = {BINLOG_GTID, BINLOG_TAGGED_GTID, BINLOG_DOMAIN_GTID};
    struct binlog_start start;

    for (int round = 0; round < 20000; round++) {
        size_t length = random_below(80);
        g_autofree char *bytes = g_malloc(length + 1);
        g_autoptr(gtids_t) set = gtids_new(random_below(2));
        for (size_t i = 0; i < length; i++)
            bytes[i] = (char)(random_below(2) ? 0 : random_below(random_below(2) ? 4 : 256));

        struct binlog_event event = {random_item(types), .body = {bytes, length}};
        assert_true(binlog_event_starts(&event, &start));
        assert_in_range(strlen(start.gtid.source.tag), 0, 32);
        assert_false(gtids_add_listed(set, event.body) && length < 4);
    }
}

TEST(a_damaged_length_takes_no_memory)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct error error;

    assert_int_equal(unpack_bytes(text_slice("\x84\x7f\xff\xff\xffxyz"), out, &error), -1);
    assert_int_equal(error.code, EBADMSG);
    assert_in_range(out->allocated_len, 0, 1 << 20);
}

static int count_event(void *count, const struct binlog_event *event G_GNUC_UNUSED,
                       struct error *error G_GNUC_UNUSED)
{
    ++*(int *)count;
    return 0;
}

/* The payload has one event without a body. Returns how many are taken, or -1. */
static int unpack_one(bool is_compressed, char type, char size, size_t length)
{
    const char event[BINLOG_HEADER_SIZE] = {[4] = type, [9] = size};
    char payload[128] = {2, 1, (char)!is_compressed, 0};
    char *data = payload + 4;
    struct error error;
    int count = 0;

    if (is_compressed)
        length = ZSTD_compress(data, sizeof payload - 4, event, length, 1);
    else
        memcpy(data, event, length);
    if (unpack_transaction((struct slice){payload, 4 + length}, count_event, &count, &error) == 0)
        return count;
    assert_int_equal(error.code, EBADMSG);
    return -1;
}

TEST(a_payload_holds_whole_events_and_no_other_payload)
{
    const char whole = BINLOG_HEADER_SIZE;

    for (int is_compressed = 0; is_compressed <= 1; is_compressed++) {
        assert_int_equal(unpack_one(is_compressed, BINLOG_XID, whole, whole), 1);
        assert_int_equal(unpack_one(is_compressed, BINLOG_XID, whole, whole - 1), -1);
        assert_int_equal(unpack_one(is_compressed, BINLOG_XID, whole + 1, whole), -1);
        assert_int_equal(unpack_one(is_compressed, BINLOG_XID, 0, whole), -1);
        assert_int_equal(unpack_one(is_compressed, BINLOG_PAYLOAD, whole, whole), -1);
    }
}

static void reload(struct progress *progress)
{
    struct checkpoint checkpoint;

    progress_format(progress, &checkpoint);
    progress_clear(progress);
    assert_true(progress_parse(&checkpoint, progress));
}

static struct progress sample_progress(void)
{
    return (struct progress){.origin = UUID,
                             .identity = "0123456789abcdef",
                             .position = place_of("b.000002:5000000000@2"),
                             .anchor = {4000000000, UINT64_MAX},
                             .generation = 7,
                             .gtids = gtids_parse(false, UUID ":1-5"),
                             .has_gtids = true,
                             .repeats_until = place_of("b.000003:4@2"),
                             .tolerant_until = place_of("b.000002:5000000000@2")};
}

TEST(progress_survives_a_checkpoint)
{
    g_auto(progress_t) progress = sample_progress();

    reload(&progress);
    assert_string_equal(progress.origin, UUID);
    assert_string_equal(progress.identity, "0123456789abcdef");
    assert_int_equal(progress.position.offset, 5000000000);
    assert_int_equal(progress.anchor.offset, 4000000000);
    assert_int_equal(progress.anchor.hash, UINT64_MAX);
    assert_int_equal(progress.generation, 7);
    assert_text(progress.gtids, UUID ":1-5");
    assert_true(progress.has_gtids && progress_may_repeat(&progress));
    assert_false(progress.is_mariadb || progress_is_tolerant(&progress));
    progress_clear(&progress);
    assert_false(progress_parse(&(struct checkpoint){"0/16B3748", "7 1"}, &progress));
}

TEST(gtids_serve_while_the_latest_transaction_has_one_and_none_is_lost)
{
    g_auto(progress_t) progress = sample_progress();
    struct gtid gtid = gtid_of(0, 0);

    progress_add_gtid(&progress, &gtid);
    reload(&progress);
    assert_false(progress.has_gtids);
    for (gtid.number = 1; gtid.number < RESUME_SIZE; gtid.number += 2) {
        progress_add_gtid(&progress, &gtid);
        assert_true(progress.has_gtids);
    }
    for (int checkpoints = 0; checkpoints < 2; checkpoints++) {
        reload(&progress);
        progress_add_gtid(&progress, &gtid);
        assert_false(progress.has_gtids);
    }
}

struct record {
    uint64_t spool_size; /* before it */
    size_t length;
    uint8_t tag; /* and each of its bytes */
};

static void assert_records(struct spool *spool, const GArray *records)
{
    struct error error;
    struct slice found;
    uint8_t tag;

    for (guint i = 0; i < records->len; i++) {
        const struct record *record = &g_array_index(records, struct record, i);
        g_autofree char *bytes = g_strnfill(record->length, (char)record->tag);
        assert_int_equal(spool_next(spool, &tag, &found, &error), 1);
        assert_int_equal(tag, record->tag);
        assert_true(slice_equal(found, (struct slice){bytes, record->length}));
    }
    assert_int_equal(spool_next(spool, &tag, &found, &error), 0);
}

static void add_or_cut(struct spool *spool, GArray *records)
{
    static const unsigned sizes[] = {2, 100, 100, 300000, 1500000};
    struct error error;

    if (records->len > 0 && random_below(8) == 0) {
        guint kept = random_below(records->len);
        spool_cut(spool, g_array_index(records, struct record, kept).spool_size);
        g_array_set_size(records, kept);
        assert_records(spool, records);
        return;
    }

    struct record record = {spool_size(spool), random_below(random_item(sizes)), random_below(256)};
    g_autofree char *bytes = g_strnfill(record.length, (char)record.tag);
    assert_ok(spool_add(spool, record.tag, (struct slice){bytes, record.length}, &error) == 0,
              &error);
    g_array_append_val(records, record);
}

static void a_spool_gives_back_what_was_not_cut(void **directory)
{
    g_autofree char *path = g_build_filename(*directory, "saved", NULL);
    struct error error;

    for (int round = 0; round < 20; round++) {
        g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(struct record));
        struct spool *spool = spool_new(*directory);
        for (unsigned steps = random_below(60); steps > 0; steps--)
            add_or_cut(spool, records);
        assert_ok(spool_save(spool, path, &error) == 0, &error);
        spool_free(spool);
        spool = spool_load(path, &error);
        assert_ok(spool != NULL, &error);
        assert_records(spool, records);
        spool_free(spool);
    }
}

/* Its one record is empty, and has this tag. */
static void prepare(struct prepared *prepared, const char *xid, const char *place, uint8_t tag)
{
    struct coordinates coordinates = place_of(place);
    struct spool *events = spool_new(NULL);
    struct error error;

    spool_add(events, tag, text_slice(""), &error);
    prepared_add(prepared, xid, &coordinates, events);
    assert_ok(prepared_save(prepared, &error) == 0, &error);
}

/* Returns the tag of the transaction that a channel finds when it resumes at that place, or 0. */
static uint8_t tag_at(const char *directory, const char *xid, const char *place)
{
    struct coordinates position = place_of(place);
    struct error error;
    struct prepared *prepared = prepared_open(directory, &position, &error);
    struct spool *events;
    struct slice record;
    uint8_t tag = 0;

    assert_ok(prepared_take(prepared, xid, &events, &error) == 0, &error);
    if (events != NULL)
        spool_next(events, &tag, &record, &error);
    spool_free(events);
    prepared_close(prepared);
    return tag;
}

static void prepared_transactions_go_with_the_checkpoint_that_was_reached(void **directory)
{
    struct error error;
    struct prepared *prepared = prepared_open(*directory, NULL, &error);

    prepare(prepared, "x", "b.1:100", 1);
    prepare(prepared, "x", "b.1:300", 2);
    prepare(prepared, "../y", "b.1:50", 3);
    prepare(prepared, "../y", "b.1:60", 4);
    prepared_close(prepared);
    assert_int_equal(tag_at(*directory, "x", "b.1:300"), 1);
    assert_int_equal(tag_at(*directory, "x", "b.1:4@2"), 1);
    assert_int_equal(tag_at(*directory, "../y", "b.2:4"), 4);
    assert_int_equal(tag_at(*directory, "z", "b.2:4"), 0);
}

static int parse_url(const char *text, struct server_url *url, struct error *error)
{
    static const struct config_key keys[] = {{"url", .type = CONFIG_TEXT}, {0}};
    g_autofree char *line = g_strconcat("url = ", text, NULL);
    g_autoptr(config_ref_t) config = config_parse(line, keys, error);

    return server_url_parse(config, url, error);
}

TEST(a_url_is_taken_apart)
{
    g_auto(server_url_t) url;
    struct error error;

    assert_ok(parse_url("mariadb://u%40x:p%2F%26@[::1]:3307/d%20b?socket=/a%26b", &url, &error) ==
                  0,
              &error);
    assert_string_equal(url.user, "u@x");
    assert_string_equal(url.password, "p/&");
    assert_string_equal(url.host, "::1");
    assert_int_equal(url.port, 3307);
    assert_string_equal(url.database, "d b");
    assert_string_equal(url.socket, "/a&b");
}

TEST(a_url_never_gets_less_tls_than_it_asks_for)
{
    static const struct {
        const char *url;
        enum tls_mode tls;
    } cases[] = {
        {"mysql://h", TLS_PREFERRED},
        {"mysql://h/?ssl_mode=VERIFY_IDENTITY&ssl-ca=/c", TLS_VERIFY_IDENTITY},
        {"mysql://h?ssl-ca=/c&ssl-mode=preferred", TLS_VERIFY_CA},
        {"mysql://h?ssl-cert=/c", TLS_REQUIRED},
        {"mysql://h?ssl-ca=/c&ssl-mode=disabled", TLS_DISABLED},
    };
    struct error error;

    foreach (each, cases) {
        g_auto(server_url_t) url;
        assert_ok(parse_url(each->url, &url, &error) == 0, &error);
        assert_int_equal(url.tls, each->tls);
        assert_int_equal(url.port, 3306);
        assert_null(url.database);
    }
}

TEST(a_bad_url_is_refused_without_its_password)
{
    static const char *const urls[] = {"mysql://u:a@hidden@h/d",
                                       "mysql://u:1/hidden@h/d",
                                       "mysql://u:hidden#@h",
                                       "mysql://u:hidden@h:x",
                                       "mysql://u:hidden%zz@h",
                                       "mysql://u:hidden@h/d/",
                                       "mysql://u:hidden@h?ssl",
                                       "mysql://u:hidden@h?ssl-mode=on",
                                       "mysql://u:hidden@h?plugin-dir=/tmp",
                                       "mysql://u:1?hidden=@h/d"};
    struct error error;

    foreach (text, urls) {
        g_auto(server_url_t) url;
        assert_int_equal(parse_url(*text, &url, &error), -1);
        assert_int_equal(error.code, EINVAL);
        assert_null(strstr(error.message, "hidden"));
        assert_null(strstr(error.hint, "hidden"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coordinates_keep_their_text_and_their_order),
        cmocka_unit_test(f30_a_position_passes_4_gib_and_a_resume_starts_below),
        cmocka_unit_test(mysql_sets_behave_as_sets_of_numbers),
        cmocka_unit_test(sets_are_read_as_the_servers_spell_them),
        cmocka_unit_test(any_bytes_can_be_read_as_gtids),
        cmocka_unit_test(a_damaged_length_takes_no_memory),
        cmocka_unit_test(a_payload_holds_whole_events_and_no_other_payload),
        cmocka_unit_test(progress_survives_a_checkpoint),
        cmocka_unit_test(gtids_serve_while_the_latest_transaction_has_one_and_none_is_lost),
        directory_test(a_spool_gives_back_what_was_not_cut),
        directory_test(prepared_transactions_go_with_the_checkpoint_that_was_reached),
        cmocka_unit_test(a_url_is_taken_apart),
        cmocka_unit_test(a_url_never_gets_less_tls_than_it_asks_for),
        cmocka_unit_test(a_bad_url_is_refused_without_its_password),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
