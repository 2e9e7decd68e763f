/* A binlog, from its raw events to the log. Each part is an event, whose size and checksum are
 * taken to be right. */
#include "connectors/mysql/source/transaction.h"
#include "tests/fuzz/capture.h"
#include "tests/fuzz/mysql_server.h"

INTERCEPT(dump_next);
INTERCEPT(task_check);

static const GPtrArray *events;
static guint events_taken;

int fake_dump_next(struct dump *dump G_GNUC_UNUSED, struct raw_event *event,
                   struct error *error G_GNUC_UNUSED)
{
    enum {
        SIZE_PLACE = 9
    };

    if (events_taken == events->len)
        return 0;
    *event = (struct raw_event){part_at(events, events_taken++), true};
    if (event->bytes.length >= BINLOG_HEADER_SIZE)
        memcpy((char *)event->bytes.data + SIZE_PLACE,
               &(uint32_t){GUINT32_TO_LE((uint32_t)event->bytes.length)}, sizeof(uint32_t));
    return 1;
}

int fake_task_check(struct task *task G_GNUC_UNUSED, struct error *error G_GNUC_UNUSED)
{
    return 0;
}

static int read_events(struct assembler *assembler, struct error *error)
{
    struct progress *progress = assembler->tables->progress;
    struct binlog binlog = {.position = progress->position};
    struct binlog_event event;
    int found;

    while ((found = binlog_next(&binlog, &event, error)) > 0) {
        if (binlog_event_lists_gtids(&event))
            gtids_add_listed(progress->gtids, event.body);
        if (assembler_take(assembler, &event, &binlog.position, error) != 0)
            return -1;
        progress->position = binlog.position;
    }
    return found;
}

static void check_resumable(const struct progress *progress)
{
    struct checkpoint checkpoint;
    g_auto(progress_t) resumed;

    progress_format(progress, &checkpoint);
    require(progress_parse(&checkpoint, &resumed), slice_of_text(checkpoint.resume));
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    struct client *server = server_of(variant);
    g_auto(progress_t) progress = {server->is_mariadb, "1", "0123456789abcdef",
                                   .gtids = gtids_new(server->is_mariadb)};
    struct channel_stand_in channel;
    struct error error = {0};

    events = parts;
    events_taken = 0;
    coordinates_parse("binlog.000001:4", &progress.position);
    coordinates_parse(variant & VARIANT_TOLERANT ? "binlog.999999:4" : "binlog.000001:4",
                      &progress.tolerant_until);
    capture_start(&channel, "", false);

    struct table_register tables = {&channel.setup, channel.output, .progress = &progress};
    struct assembler assembler = {&tables, server_charsets(),
                                  .prepared = prepared_open(scratch_directory(), NULL, &error)};
    require(assembler.prepared != NULL &&
                register_open(&tables, server, REGISTER_IS_NEW, &error) == 0,
            slice_of_text(error.message));
    assembler_init(&assembler);
    if (read_events(&assembler, &error) != 0)
        check_error(&error);
    check_resumable(&progress);
    assembler_clear(&assembler);
    prepared_close(assembler.prepared);
    register_clear(&tables);
    capture_end(&channel);
}
