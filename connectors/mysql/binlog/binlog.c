#include "connectors/mysql/binlog/binlog.h"

#include "core/engine/source.h"

#include <xxhash.h>

enum {
    ARTIFICIAL = 0x20,
    MOST_IDLE_HEARTBEATS = 2, /* while an event is known to be there */
};

bool binlog_event_parse(struct slice bytes, struct binlog_event *event)
{
    struct reader in = reader_of(bytes);

    event->seconds = (uint32_t)reader_little_endian(&in, 4);
    event->type = reader_byte(&in);
    event->server = (uint32_t)reader_little_endian(&in, 4);
    event->size = (uint32_t)reader_little_endian(&in, 4);
    event->end = (uint32_t)reader_little_endian(&in, 4);
    event->flags = (unsigned)reader_little_endian(&in, 2);
    event->body = reader_rest(&in);
    return !in.overrun;
}

int binlog_fail_as_damaged(struct error *error)
{
    error->code = ESOURCEGAP;
    error->class = ERROR_FATAL;
    return error_hint(error, "see whether mysqlbinlog can read it there. If it cannot, run FLUSH "
                             "BINARY LOGS on the server; then  echo skip-gap > control  goes on, "
                             "and gives the tables a gap event, at which appliers copy them again");
}

int binlog_fail_as_malformed(const char *what, struct error *error)
{
    error_set(error, EBADMSG, "the binlog has %s", what);
    return error_hint(error, "see whether mysqlbinlog can read it there");
}

bool binlog_is_unreadable(const struct error *error)
{
    return error->code == ESOURCEGAP || error->code == EBADMSG;
}

int binlog_open(struct binlog *binlog, struct task *task, const struct config *connection,
                const struct coordinates *from, struct error *error)
{
    *binlog = (struct binlog){
        dump_open(task, connection, from->file, (uint32_t)from->offset, error), .position = *from};
    return binlog->dump != NULL ? 0 : -1;
}

void binlog_close(struct binlog *binlog)
{
    g_clear_pointer(&binlog->dump, dump_close);
}

static bool strip_checksum(const struct raw_event *raw, struct binlog_event *event)
{
    if (!raw->has_checksum || event->body.length < DUMP_CHECKSUM_SIZE)
        return false;
    event->body.length -= DUMP_CHECKSUM_SIZE;
    return true;
}

/* The server announces each file with a rotation of its own making, the first one too. */
static int enter_file(struct binlog *binlog, const struct binlog_event *event, struct error *error)
{
    struct reader in = reader_of(event->body);
    struct coordinates next = {binlog->position.epoch, .offset = reader_little_endian(&in, 8)};
    struct slice name = reader_rest(&in);
    bool is_first = !binlog->has_begun;

    binlog->has_begun = true;
    memcpy(next.file, name.data, MIN(name.length, sizeof next.file - 1));
    if (is_first)
        return 0;
    if (coordinates_file_number(next.file) != coordinates_file_number(binlog->position.file) + 1) {
        error_set(error, EIO, "the binlog has been reset, or lacks a file: %s follows %s",
                  next.file, binlog->position.file);
        return progress_fail_as_gap(error);
    }
    binlog->position = next;
    return 0;
}

int binlog_take(struct binlog *binlog, const struct raw_event *raw, struct binlog_event *event,
                struct error *error)
{
    struct slice bytes = raw->bytes;

    if (!binlog_event_parse(bytes, event) || event->size != bytes.length)
        return binlog_fail_as_malformed("an event of the wrong size", error);
    if (event->type == BINLOG_HEARTBEAT || event->type == BINLOG_HEARTBEAT_V2) {
        binlog->heartbeats++;
        return 0;
    }
    /* It may come before the format, which says whether there are checksums. */
    if (event->type == BINLOG_ROTATE && (event->flags & ARTIFICIAL)) {
        strip_checksum(raw, event);
        return enter_file(binlog, event, error);
    }
    if (event->type == BINLOG_FORMAT)
        binlog->has_checksums = event->body.length > DUMP_CHECKSUM_SIZE &&
                                bytes.data[bytes.length - DUMP_CHECKSUM_SIZE - 1] == 1;
    if (binlog->has_checksums && !strip_checksum(raw, event))
        return binlog_fail_as_malformed("an event with a wrong checksum", error);
    if (event->type == BINLOG_FORMAT || event->type == BINLOG_ROTATE ||
        event->type == BINLOG_START_ENCRYPTION || (event->flags & ARTIFICIAL))
        return 0;

    /* One transaction can take a file past 4 GiB, where the header's offset wraps. */
    binlog->position.offset +=
        event->end != 0 ? (uint32_t)(event->end - (uint32_t)binlog->position.offset) : event->size;
    binlog->latest = bytes;
    return 1;
}

int binlog_next(struct binlog *binlog, struct binlog_event *event, struct error *error)
{
    struct raw_event raw;
    int found;

    while ((found = dump_next(binlog->dump, &raw, error)) > 0) {
        found = binlog_take(binlog, &raw, event, error);
        if (found != 0)
            break;
    }
    return found;
}

int binlog_await(struct binlog *binlog, struct binlog_event *event, struct error *error)
{
    uint64_t heartbeats = binlog->heartbeats;
    int found;

    while ((found = binlog_next(binlog, event, error)) == 0) {
        if (binlog->heartbeats > heartbeats + MOST_IDLE_HEARTBEATS) {
            error_set(error, EIO, "the binlog ends early, in %s", binlog->position.file);
            return progress_fail_as_gap(error);
        }
        if (dump_wait(binlog->dump, 1000, error) < 0)
            return -1;
    }
    return found < 0 ? -1 : task_check(dump_client(binlog->dump)->task, error);
}

void binlog_anchor(const struct binlog *binlog, struct anchor *anchor)
{
    uint64_t start = binlog->position.offset - binlog->latest.length;

    if (start <= UINT32_MAX)
        *anchor =
            (struct anchor){start, XXH3_64bits(binlog->latest.data, binlog->latest.length) | 1};
}

static void read_gtid(struct reader *in, struct binlog_start *start)
{
    const uint64_t time_mask = (1ULL << 55) - 1;

    reader_byte(in);

    struct slice uuid = reader_take(in, sizeof start->gtid.source.uuid);
    memcpy(start->gtid.source.uuid, uuid.data, uuid.length);
    start->gtid.number = reader_little_endian(in, 8);
    reader_take(in, 1 + 8 + 8); /* the logical clock */

    uint64_t time = reader_little_endian(in, 7) & time_mask;
    start->time = time != 0 ? (int64_t)time : start->time;
}

/* After a header of three numbers come the fields, each after its own number. */
static void read_tagged_gtid(struct reader *in, struct binlog_start *start)
{
    enum {
        UUID = 1,
        NUMBER = 2,
        TAG = 3,
        COMMIT_TIME = 6
    };
    struct gtid_source *source = &start->gtid.source;

    for (int i = 0; i < 3; i++)
        reader_flexible(in);
    for (uint64_t field = 0; field < COMMIT_TIME && !in->overrun;) {
        field = reader_flexible(in);

        uint64_t value = reader_flexible(in);
        for (size_t i = 0; field == UUID && i < sizeof source->uuid; i++)
            source->uuid[i] = (unsigned char)(i == 0 ? value : reader_flexible(in));
        if (field == NUMBER)
            start->gtid.number = value >> 1;
        if (field == TAG) {
            struct slice tag = reader_take(in, value);
            memcpy(source->tag, tag.data, MIN(tag.length, sizeof source->tag - 1));
        }
        if (field == COMMIT_TIME)
            start->time = (int64_t)value;
    }
}

static void read_domain_gtid(struct reader *in, struct binlog_start *start)
{
    enum {
        STANDALONE = 1,
        HAS_COMMIT_ID = 2,
        PREPARED_XA = 64,
        COMPLETED_XA = 128,
        START_ALTER = 2,
        ROLLBACK_ALTER = 8
    };

    start->gtid.number = reader_little_endian(in, 8);

    struct slice domain = reader_take(in, 4);
    unsigned flags = reader_byte(in);
    memcpy(start->gtid.source.uuid, domain.data, domain.length);
    start->is_open = !(flags & STANDALONE);
    start->is_xa = flags & PREPARED_XA;
    reader_take(in, flags & HAS_COMMIT_ID ? 8 : 0);
    start->has_no_effect = !(flags & (PREPARED_XA | COMPLETED_XA)) &&
                           (reader_byte(in) & (START_ALTER | ROLLBACK_ALTER));
}

bool binlog_event_starts(const struct binlog_event *event, struct binlog_start *start)
{
    struct reader in = reader_of(event->body);

    if (event->type != BINLOG_GTID && event->type != BINLOG_ANONYMOUS_GTID &&
        event->type != BINLOG_TAGGED_GTID && event->type != BINLOG_DOMAIN_GTID)
        return false;
    *start = (struct binlog_start){.gtid.server = event->server,
                                   .time = event->seconds * G_TIME_SPAN_SECOND};
    if (event->type == BINLOG_DOMAIN_GTID)
        read_domain_gtid(&in, start);
    else if (event->type == BINLOG_TAGGED_GTID)
        read_tagged_gtid(&in, start);
    else
        read_gtid(&in, start);
    return true;
}
