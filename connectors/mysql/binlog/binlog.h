/* A server's binlog as checked events, each with its place. */
#pragma once

#include "connectors/mysql/binlog/dump.h"
#include "connectors/mysql/source/progress.h"

enum binlog_type {
    BINLOG_QUERY = 2,
    BINLOG_STOP = 3,
    BINLOG_ROTATE = 4,
    BINLOG_INTVAR = 5,
    BINLOG_APPEND_BLOCK = 9,
    BINLOG_DELETE_FILE = 11,
    BINLOG_RAND = 13,
    BINLOG_USER_VAR = 14,
    BINLOG_FORMAT = 15,
    BINLOG_XID = 16,
    BINLOG_BEGIN_LOAD = 17,
    BINLOG_EXECUTE_LOAD = 18,
    BINLOG_TABLE_MAP = 19,
    BINLOG_WRITE_V1 = 23, /* each kind of write is followed by its update and its delete */
    BINLOG_INCIDENT = 26,
    BINLOG_HEARTBEAT = 27,
    BINLOG_ROWS_QUERY = 29,
    BINLOG_WRITE = 30,
    BINLOG_GTID = 33,
    BINLOG_ANONYMOUS_GTID = 34,
    BINLOG_PREVIOUS_GTIDS = 35,
    BINLOG_TRANSACTION_CONTEXT = 36,
    BINLOG_VIEW_CHANGE = 37,
    BINLOG_XA_PREPARE = 38,
    BINLOG_PARTIAL_UPDATE = 39,
    BINLOG_PAYLOAD = 40,
    BINLOG_HEARTBEAT_V2 = 41,
    BINLOG_TAGGED_GTID = 42,
    /* MariaDB's. */
    BINLOG_ANNOTATE = 160,
    BINLOG_CHECKPOINT = 161,
    BINLOG_DOMAIN_GTID = 162,
    BINLOG_GTID_LIST = 163,
    BINLOG_START_ENCRYPTION = 164,
    BINLOG_COMPRESSED_QUERY = 165,
    BINLOG_COMPRESSED_WRITE_V1 = 166,
    BINLOG_COMPRESSED_WRITE = 169,
};

enum {
    BINLOG_HEADER_SIZE = 19,
    BINLOG_FIRST_OFFSET = 4,
    BINLOG_IGNORABLE = 0x80 /* among the flags */
};

struct binlog_event {
    enum binlog_type type;
    unsigned flags;
    uint32_t seconds;
    uint32_t server;
    uint32_t size;
    uint32_t end; /* modulo 4 GiB; 0 if the server does not say */
    struct slice body;
};

/* Takes an event apart. Its body is all that follows the header. False if there is no header. */
bool binlog_event_parse(struct slice bytes, struct binlog_event *event);

struct binlog {
    struct dump *dump;
    struct coordinates position; /* the end of the latest event */
    uint64_t heartbeats;

    bool has_checksums;
    bool has_begun;
    struct slice latest;
};

int binlog_open(struct binlog *binlog, struct task *task, const struct config *connection,
                const struct coordinates *from, struct error *error);
void binlog_close(struct binlog *binlog);

typedef struct binlog binlog_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(binlog_t, binlog_close)

/* Returns 1 and the next event that a file holds, but for its format and its rotation; 0 if none
 * has arrived; or -1. The event lasts until the next call. */
int binlog_next(struct binlog *binlog, struct binlog_event *event, struct error *error);
/* The same, but waits for one, which the caller knows to be there. Returns 0, or -1. */
int binlog_await(struct binlog *binlog, struct binlog_event *event, struct error *error);

/* What those two do with each event of the dump. Returns 1 if the caller is to get it; 0; or -1. */
int binlog_take(struct binlog *binlog, const struct raw_event *raw, struct binlog_event *event,
                struct error *error);

/* Makes the latest event the anchor, if it can be one. */
void binlog_anchor(const struct binlog *binlog, struct anchor *anchor);

/* What the event that opens a transaction says. */
struct binlog_start {
    struct gtid gtid;
    int64_t time;       /* of the commit, in microseconds */
    bool is_open;       /* it lasts until a commit, with no BEGIN to say so */
    bool is_xa;         /* it will end in XA PREPARE */
    bool has_no_effect; /* the first half, or the undoing, of an ALTER that is logged in two */
};

/* False if the event opens none. */
bool binlog_event_starts(const struct binlog_event *event, struct binlog_start *start);

static inline bool binlog_event_lists_gtids(const struct binlog_event *event)
{
    return event->type == BINLOG_PREVIOUS_GTIDS || event->type == BINLOG_GTID_LIST;
}

int binlog_fail_as_malformed(const char *what, struct error *error);
/* Makes an error of malformed bytes one that `skip-gap` can get past. */
int binlog_fail_as_damaged(struct error *error);
/* Whether the binlog itself is at fault, and not the way to it. */
bool binlog_is_unreadable(const struct error *error);
